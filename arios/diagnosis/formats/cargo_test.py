"""Rust's test harness, and panics."""

import re

from arios.diagnosis.causes import cause_of
from arios.diagnosis.evidence import MOST_FAILURES
from arios.diagnosis.formats.base import EVERY, Format, Match, counts_in, rule
from arios.diagnosis.paths import Frame, frame, frames_in
from arios.diagnosis.stacks import message_of
from arios.schema.results import Verdict

_PANIC = r"thread '(.*?)'(?: \(\d+\))? panicked at (?:'(.*)', )?([^:\n]+):(\d+):\d+:?$"
_CAPTURED = r"---- (.*) stdout ----$"
_VERDICTS: dict[str, Verdict] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


class CargoTest(Format):
    tool = "cargo"
    precedence = 100

    def reset(self) -> None:
        self._target = ""
        self._announced: int | None = None  # how many tests the run in progress has
        self._has_had_banner = False
        self._panics: dict[str, tuple[str, list[Frame]]] = {}

    @rule(("Running ", "Doc-tests "), r" +(?:Running .*deps[/\\]([\w-]+)-[0-9a-f]{16}|Doc-tests (\S+)$)", limit=EVERY)
    def target(self, match: Match) -> None:
        self._target = match[1] or match[2]

    @rule("\nrunning ", r"running (\d{1,9}) tests?$", limit=EVERY)
    def banner(self, match: Match) -> bool:
        if self.log.previous():
            return False
        self._announced = int(match[1])
        self._has_had_banner = True
        self._panics = {}
        self.evidence.start_run("cargo" if self._target else None)
        return True

    @rule(
        " ... ",
        r"test (\S.*?)(?: - should panic| - compile(?: fail)?)? \.\.\. (?:(ok|FAILED|ignored)(?:,|$))?",
        limit=EVERY,
    )
    def result(self, match: Match) -> None:
        if match[2] and self._announced:
            self.evidence.record(self._id(match[1]), _VERDICTS[match[2]])

    @rule(" panicked at ", _PANIC)
    def panic(self, match: Match) -> None:
        lines = [match[0][1:], *self.log.take_until(r"$|note: |test |FAILED$|ok$|error: ")]
        message, frames = _explanation(lines)
        if self._announced and len(self._panics) < MOST_FAILURES:
            self._panics.setdefault(match[1], (message, frames))
        self.report(cause_of(message, "runtime_error"), message, frames, basis="printed")

    @rule(("failures:", "successes:"), r"(failures|successes):$")
    def captured_output(self, match: Match) -> None:
        self.log.take_while("$")
        if not self._announced and not re.match(_CAPTURED, self.log.peek()):
            return
        while heading := self.log.take(_CAPTURED):
            explanation = _explanation(self.log.take_until(rf"{_CAPTURED}|{match[1]}:$"))
            if len(self._panics) < MOST_FAILURES:
                self._panics[heading[1]] = explanation
        self.log.take(rf"{match[1]}:$")
        while name := self.log.take(r"    (\S.*)"):
            if match[1] == "failures":
                message, frames = self._panics.get(name[1], ("", []))
                doctest = frames_in(r"^(.*\.rs) - .*\(line (\d+)\)", name[1])
                self.evidence.record(self._id(name[1]), "failed")
                self.report_test(self._id(name[1]), message, doctest + frames)

    @rule(
        "test result: ",
        r"test result: (?:ok|FAILED)\. (\d+ passed; \d+ failed; \d+ ignored; \d+ measured)",
        limit=EVERY,
    )
    def totals(self, match: Match) -> None:
        counts = counts_in(match[1])
        # A summary that does not fit the run's own banner was printed by a test.
        if not self._has_had_banner or self._announced == counts.total():
            self._announced = None
            self.report_totals(counts["passed"], counts["failed"], counts["ignored"])

    def _id(self, name: str) -> str:
        name = re.sub(r" ?\(line \d+\)", "", name)
        return f"{self._target} > {name}" if self._target else name


def _explanation(lines: list[str]) -> tuple[str, list[Frame]]:
    text = "\n".join(lines)
    backtrace = frames_in(r"(?m)(?:^ +at|^ *-->|as expected at) (.+):(\d+):\d+$", text)
    panic = re.search(rf"(?m)^{_PANIC}", text)
    if not panic:
        return message_of(lines), backtrace
    words = re.split(r"(?m)^(?:note: run with|stack backtrace:)", text[panic.end() :])[0]
    return message_of([panic[2] or "", *words.split("\n")]), [frame(panic[3], panic[4]), *backtrace]
