"""pytest, at any verbosity and traceback style, with or without xdist."""

import re
from dataclasses import dataclass, field

from arios.diagnosis.evidence import MOST_FAILURES
from arios.diagnosis.formats.base import EVERY, PATH, Format, Match, counts_in, rule
from arios.diagnosis.formats.pytest_failure import pytest_error
from arios.diagnosis.paths import Frame, frame
from arios.diagnosis.stacks import python_error
from arios.schema.results import Category, Verdict

_BANNER = r"=+ test session starts =+$"
_COUNT = r"\d+ (?:subtests )?(?:passed|failed|skipped|xfailed|xpassed|errors?|deselected|warnings?|rerun)"
_TOTALS = rf"(?:no tests ran|{_COUNT}(?:, \d+ [a-z ]+)*) in \d+\.\d+(?:s| seconds)(?: \([\w:, ]+\))?(?: =+)?$"
_HEADING = r"_+ (?!_ )(.*\S) _+$"
_SECTION = (
    r"=+ (?:FAILURES|ERRORS|PASSES|XFAILURES|XPASSES|warnings summary|short test summary|slowest|tests cov)|!!!+ "
)
_CAPTURED = r"-+ Captured .* -+$"
_BOUNDARY = rf"{_HEADING}|{_SECTION}|{_BANNER}|(?:=+ )?{_TOTALS}"
_NO_FAILURES = rf"(?!.*\d (?:failed|error))(?:=+ )?{_TOTALS}"
_ONE_LINE = rf"(?=/|[A-Z]:)({PATH}):(\d+): (.*)"
_TEST_ID = r"[^\s:][^:\n]{0,250}::[^\s\[]+(?:\[.*?\])?"
_VERDICTS: dict[str, Verdict] = {
    "PASSED": "passed",
    "XPASS": "passed",
    "FAILED": "failed",
    "ERROR": "failed",
    "SKIPPED": "skipped",
    "XFAIL": "skipped",
}
_VERDICT = "|".join(_VERDICTS)


@dataclass
class _Detail:
    heading: str
    message: str
    frames: list[Frame]


@dataclass
class _Run:
    has_banner: bool = False
    collected: int | None = None
    details: list[_Detail] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # test id to its one-line message
    totals: dict[str, int] | None = None


class Pytest(Format):
    tool = "pytest"
    precedence = 10

    def reset(self) -> None:
        self._run = _Run()

    @rule(" test session starts ", _BANNER, limit=EVERY)
    def banner(self, match: Match) -> None:
        self.finish()
        self._run.has_banner = True
        self.evidence.start_run("pytest")

    @rule("collected ", r"(?:collecting \.\.\. )?collected (\d{1,9}) items?(?:.* / (\d{1,9}) selected)?$")
    def collected(self, match: Match) -> None:
        self._run.collected = int(match[2] or match[1])

    @rule("rootdir: ", r" *rootdir: ([^,\n]+)")
    def root(self, match: Match) -> None:
        self.evidence.paths.enter(match[1])

    @rule("%]", r"(?:\S+\.py )?[.FEsxXRu]+ +\[ *\d+%\]$")
    def progress(self, match: Match) -> None:
        self._continue_run()

    @rule("::", rf"({_TEST_ID})(?: <- \S+)? (?:({_VERDICT})\b|(?=.))(.*)", limit=EVERY)
    def verbose_result(self, match: Match) -> bool:
        word = match[2]
        is_python_test = ".py::" in match[1]
        has_verdict_first = re.match(rf"(?:{_VERDICT}|SUB\w+|\[gw\d+\])[ (\[]", match[1])  # other rules read those
        if has_verdict_first or not (self._run.has_banner or is_python_test):
            return False
        if not word and self._run.has_banner and is_python_test and self._run.totals is None:
            # Under -s, the test's own output comes between its name and its verdict.
            ending = re.search(rf"({_VERDICT})$", match[3])
            if not ending:
                self.log.take_until(rf"(?:{_VERDICT})\b|\S+\.py::|{_BOUNDARY}")
                ending = self.log.take(rf"({_VERDICT})\b")
            word = ending[1] if ending else ""
            if not word:
                return True
        if word:
            self._record(match[1], word)
        return bool(word)

    @rule("[gw", rf"\[gw\d+\](?: \[ *[\d%/ ]+\])? ({_VERDICT}) (.*\S)", limit=EVERY)
    def worker_result(self, match: Match) -> None:
        self._record(match[2], match[1])

    @rule((" FAILURES =", " ERRORS ="), r"=+ (?:FAILURES|ERRORS) =+$")
    def failures(self, match: Match) -> None:
        self._continue_run()
        self._one_line_failures()
        while heading := self.log.take(_HEADING):
            message, frames = pytest_error(self.log.take_until(f"{_BOUNDARY}|{_CAPTURED}"))
            self._add_detail(_Detail(heading[1], message, frames))
            self._skip_captured(has_failures=True)

    @rule(("PASSES =", " XFAILURES =", " warnings summary"), r"=+ (?:X?PASSES|XFAILURES|warnings summary.*) =+$")
    def harmless_section(self, match: Match) -> None:
        self.log.take_until(_BOUNDARY)
        while self.log.take(_HEADING):
            self.log.take_until(f"{_BOUNDARY}|{_CAPTURED}")
            self._skip_captured(has_failures=False)

    @rule(" short test summary info ", r"=+ short test summary info =+$")
    def short_summary(self, match: Match) -> None:
        entry = rf"(?:SUB)?({_VERDICT})(?:\(.*?\)|\[.*?\])* ((?!\[\d+\] ).+?)(?: - (?![^\[]*\](?: - |$))(.*))?$"
        while True:
            self.log.take_until(rf"(?:SUB)?(?:{_VERDICT})\b|{_BOUNDARY}")
            line = self.log.take(rf"(?:SUB)?(?:{_VERDICT})\b.*")
            if not line:
                return
            if result := re.match(entry, line[0]):
                known = re.match(rf"({_TEST_ID})(?: - (.*)|$)", line[0][result.start(2) :])
                test, message = (known[1], known[2]) if known else (result[2], result[3])
                self._record(test, result[1], message or "")

    @rule(("ed in ", "ran in ", "r in ", "s in ", "g in ", "n in "), rf"(=+ )?({_TOTALS})", limit=EVERY)
    def totals(self, match: Match) -> None:
        counts = counts_in(match[2])
        totals = {
            "passed": counts["passed"] + counts["xpassed"],
            "failed": counts["failed"] + counts["error"] + counts["errors"],
            "skipped": counts["skipped"] + counts["xfailed"],
        }
        self.evidence.expected_failures += counts["xfailed"]
        if not self._run.has_banner or not match[1]:
            self._continue_run()
        # One session has one summary. Any other came from the code under test, which must not hide a failure.
        if self._run.totals is None or totals["failed"] >= self._run.totals["failed"]:
            self._run.totals = totals
        self._report_failures()
        self.evidence.end_run("pytest")
        if not any(totals.values()):
            self.report_no_tests("no tests ran")

    @rule(" while loading conftest ", r"\w+ while loading conftest '(.*)'\.$")
    def broken_conftest(self, match: Match) -> None:
        message, frames = pytest_error(self.log.take_until(r"E  ") + self.log.take_while(r"E\b"))
        self.evidence.recognise("pytest")
        self.report_unloadable(message, [*frames, frame(match[1])])

    @rule("ERROR: ", r"ERROR: usage: (?:py\.?test|__main__\.py|python.* -m pytest).*")
    def usage(self, match: Match) -> None:
        error = self.log.take(r".*?: error: (.*)")
        self.report("config_error", error[1] if error else match[0])

    @rule(
        "ERROR: ",
        r"ERROR: ((?:file or directory )?not found: .*|Unknown config option.*|Missing required plugins.*"
        r"|Wrong expression passed.*|while parsing the following warning.*"
        rf"|({PATH})(?<=toml|.ini|.cfg):(?:(\d+):)? .*)",
    )
    def bad_configuration(self, match: Match) -> None:
        line = match[3] or next(iter(re.findall(r"at line (\d+)", match[1])), None)
        category: Category = "missing_dependency" if "required plugins" in match[1] else "config_error"
        self.report(category, match[1], [frame(match[2], line)], basis="counted")

    @rule("INTERNALERROR> ", r"INTERNALERROR> .*")
    def internal_error(self, match: Match) -> None:
        message, frames = python_error([line[15:] for line in self.log.take_while("INTERNALERROR>")])
        self.report_unloadable(message or match[0], frames)

    def finish(self) -> None:
        self._report_failures()
        if self._run.totals is not None:
            self.evidence.count("pytest", **self._run.totals)
        self._run = _Run()

    def _continue_run(self) -> None:
        """Start a new run if this one had its summary. Under -q there is no banner, so that is the only sign."""
        run = self._run
        if run.totals and run.collected and not run.totals["failed"] and sum(run.totals.values()) != run.collected:
            run.totals = None  # a test printed it
        elif run.totals is not None:
            self.finish()

    def _record(self, test: str, word: str, message: str = "") -> None:
        if "::" in test:
            self.evidence.record(test, _VERDICTS[word])
        if _VERDICTS[word] == "failed" and len(self._run.failed) < MOST_FAILURES:
            self._run.failed[test] = self._run.failed.get(test) or message

    def _add_detail(self, detail: _Detail) -> None:
        if len(self._run.details) < MOST_FAILURES:
            self._run.details.append(detail)

    def _one_line_failures(self) -> None:
        """Read the failures of --tb=line, where a test's captured output comes before its line."""
        while True:
            self.log.take_until(rf"{_ONE_LINE}|{_BOUNDARY}")
            if place := self.log.take(_ONE_LINE):
                self._add_detail(_Detail("", place[3], [frame(place[1], place[2])]))
            elif not self.log.take(_NO_FAILURES):
                return

    def _skip_captured(self, has_failures: bool) -> None:
        """Skip captured output, which may hold anything, even whole pytest sessions."""
        while self.log.take(_CAPTURED):
            while True:
                self.log.take_until(f"{_BOUNDARY}|{_CAPTURED}")
                if self.log.take(_BANNER):
                    self.log.take_until(rf"=+ {_TOTALS}")
                    self.log.take(".")
                elif not (has_failures and self.log.take(_NO_FAILURES)):
                    break

    def _report_failures(self) -> None:
        details = self._run.details
        failed = self._run.failed
        self._run.details = []
        self._run.failed = {}
        unexplained = dict(failed)
        # Errors have headings in every style, and must not take the place of a failure that has none.
        named = {_named(_name_in(detail.heading), failed) for detail in details if detail.heading}
        unnamed = (test for test in failed if "::" in test and test not in named)
        for detail in details:
            if collected := re.match(r"ERROR collecting (.*)", detail.heading):
                unexplained.pop(collected[1], None)
                self._report_collection(collected[1], detail.message, detail.frames)
                continue
            name = _name_in(detail.heading)
            test = (_named(name, unexplained) or _named(name, failed) or name) if name else next(unnamed, "")
            if failed and test not in failed and name == detail.heading:
                continue  # the summary does not list it, so a test printed this heading
            unexplained.pop(test, None)
            self.report_test(test, detail.message, [*detail.frames, *_file_of(test)])
        for test, message in unexplained.items():
            if "::" in test:
                self.report_test(test, message, _file_of(test))
            elif not any(detail.heading.startswith("ERROR collecting") for detail in details):
                self._report_collection(test, message or "could not be collected", [])

    def _report_collection(self, path: str, message: str, frames: list[Frame]) -> None:
        self.report_unloadable(message, [*frames, frame(path)] if "." in path[1:] else frames)


def _name_in(heading: str) -> str:
    return re.sub(r"^ERROR at \w+ of |^\[doctest\] ", "", heading)


def _named(name: str, tests: dict[str, str]) -> str | None:
    """Return the id for a heading, which has dots for `::` and no file."""
    dotted = ((test, test.partition("::")[2].replace("::", ".")) for test in tests if "::" in test)
    return next((test for test, own in dotted if name == own or name.startswith(f"{own} ")), None)


def _file_of(test: str) -> list[Frame]:
    return [frame(test.partition("::")[0])] if "::" in test else []
