"""Vitest's default and verbose reporters."""

# ruff: noqa: RUF001  (the symbols are what the tool prints)
import re

from arios.diagnosis.causes import cause_of
from arios.diagnosis.formats.base import EVERY, Format, Match, counts_in, rule
from arios.diagnosis.paths import frame
from arios.diagnosis.stacks import js_error
from arios.schema.results import Verdict

_FILE = r"(?:\|[^|\n]+\| | [\w@/-]+  )?([^\s>][^>\n]*?\.[cm]?[jt]sx?)"
_FAILED = rf" FAIL  {_FILE}(?: > (.*)| \[ .* \])$"
_BLOCK_END = r"⎯|  ?FAIL  | Test Files "
_VERDICTS: dict[str, Verdict] = {"✓": "passed", "×": "failed", "↓": "skipped", "□": "skipped"}


def _without_notes(name: str) -> str:
    return re.sub(r"(?: \d+ms| \((?:retry|repeat) x\d+\)| \d+ MB heap used| \[skipped\]){1,4}$", "", name)


class Vitest(Format):
    tool = "vitest"
    precedence = 30

    def reset(self) -> None:
        self._is_verbose = False
        self._in_failed_suites = False

    @rule((" RUN  v", " DEV  v"), r" (?:RUN|DEV)  v\d\S* (.*)")
    def banner(self, match: Match) -> None:
        self.evidence.paths.enter(match[1])
        self.evidence.start_run("vitest")

    @rule(("stdout | ", "stderr | "), r"std(?:out|err) \| .*", limit=EVERY)
    def console(self, match: Match) -> None:
        self.log.take_until(r"$| [✓×↓❯] ")

    @rule(("✓", "×", "↓", "□"), rf" {{1,3}}([✓×↓□]) {_FILE} > (.*)", limit=EVERY)
    def verbose_result(self, match: Match) -> None:
        self._is_verbose = True
        self.evidence.record(f"{match[2]} > {_without_notes(match[3])}", _VERDICTS[match[1]])

    @rule(("✓", "❯", "↓"), rf" [✓❯↓] {_FILE} +\(\d+(?: tests?)?[ |\w]*\).*", limit=EVERY)
    def file(self, match: Match) -> None:
        while line := self.log.take(r"   ++([✓×↓□❯→]) (.*)"):
            if line[1] in _VERDICTS and not re.search(r" \(\d+\)(?: \d+ms)?$", line[2]):
                self._record(match[1], _without_notes(line[2]), _VERDICTS[line[1]])
            # The full report goes to the error stream, which a saved log may lack.
            # Vitest 1 marks a failed test as it does a suite, so only the reason below it tells.
            if line[1] == "×" or (line[1] == "❯" and self.log.peek().lstrip().startswith("→")):
                reason = self.log.take(r" ++→ (.*)")
                message = "\n".join([_without_notes(line[2]), reason[1] if reason else ""])
                self.report("test_failure", message, [frame(match[1])], basis="guessed")

    @rule(" FAIL  ", _FAILED, limit=EVERY)
    def failure(self, match: Match) -> None:
        headings = [match]
        while len(headings) < 200 and (same_error := self.log.take(_FAILED)):
            headings.append(same_error)
        message, frames = js_error(self.log.take_until(_BLOCK_END))
        for file, name in (heading.groups() for heading in headings):
            if name is None:
                self.report_unloadable(message, [*frames, frame(file)])
            elif self._in_failed_suites:
                self.report("test_failure", f"{name}: {message}", [*frames, frame(file)], basis="counted")
            else:
                self._record(file, name, "failed")
                self.report_test(f"{file} > {name}", message, [*frames, frame(file)])

    @rule("⎯", r"⎯+ Failed (Suites|Tests) .*")
    def section(self, match: Match) -> None:
        self._in_failed_suites = match[1] == "Suites"

    @rule("⎯", r"⎯+ (Unhandled Rejection|Uncaught Exception|Unhandled Error|Startup Error) ⎯+$")
    def error_outside_tests(self, match: Match) -> None:
        message, frames = js_error(self.log.take_until(_BLOCK_END))
        category = cause_of(message, "config_error" if match[1] == "Startup Error" else "runtime_error")
        self.report(category, message, frames, basis="counted")

    # On a terminal, a running total is drawn too, with one space after the label.
    @rule(" Test Files  ", r" *Test Files  .*", limit=EVERY)
    def totals(self, match: Match) -> None:
        if tests := self.log.take(r" *Tests  (.*)"):
            counts = counts_in(tests[1])
            skipped = sum(counts[word] for word in ("skipped", "todo", "expected fail"))
            self.evidence.expected_failures += counts["expected fail"]
            self.report_totals(counts["passed"], counts["failed"], skipped)

    @rule("No test files found,", r"No test files found, exiting with code (\d)")
    def no_tests(self, match: Match) -> None:
        self.report_totals()
        if match[1] != "0":
            self.report_no_tests(match[0])

    def _record(self, file: str, name: str, verdict: Verdict) -> None:
        """The default reporter lists a test without its suites, and a test must have one id however it ends."""
        self.evidence.record(f"{file} > {name if self._is_verbose else name.rpartition(' > ')[2]}", verdict)
