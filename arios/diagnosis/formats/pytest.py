"""pytest, at any verbosity and traceback style, with or without xdist."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from arios.diagnosis.causes import cause_of
from arios.diagnosis.evidence import MOST_FAILURES, Evidence
from arios.diagnosis.formats.base import PATH, Format, Match, counts_in, rule
from arios.diagnosis.log import Log
from arios.diagnosis.paths import Frame, frame
from arios.diagnosis.stacks import PYTHON_FRAME, chained, message_of, python_error
from arios.schema.results import Verdict

_BANNER = r"=+ test session starts =+$"
_COUNT = r"\d+ (?:subtests )?(?:passed|failed|skipped|xfailed|xpassed|errors?|deselected|warnings?|rerun)"
_TOTALS = rf"(?:no tests ran|{_COUNT}(?:, \d+ [a-z ]+)*) in \d+\.\d+(?:s| seconds)(?: \([\w:, ]+\))?(?: =+)?$"
_HEADING = r"_+ (?!_ )(.*\S) _+$"
_SECTION = (
    r"=+ (?:FAILURES|ERRORS|PASSES|XFAILURES|XPASSES|warnings summary|short test summary|slowest|tests cov)|!!!+ "
)
_CAPTURED = r"-+ Captured .* -+$"
_BOUNDARY = rf"{_HEADING}|{_SECTION}|{_BANNER}|(?:=+ )?{_TOTALS}"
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


def pytest_error(lines: Sequence[str]) -> tuple[str, list[Frame]]:
    """The message and frames of one failure, as pytest prints it and as it writes it into JUnit XML."""
    frames: list[Frame] = []
    errors: list[list[str]] = []
    in_error = False
    for line in lines:
        is_error = line.startswith("E  ") or line == "E"
        if is_error and (place := re.match(PYTHON_FRAME, line[1:])):
            frames.append(frame(place[1], place[2]))
        elif is_error:
            errors += [] if in_error else [[]]
            errors[-1].append(line[1:])
        elif place := re.match(rf"(?:file )?((?!>){PATH})(?::|, line )(\d+)(?::|$)", line):
            frames.append(frame(place[1], place[2]))
        in_error = is_error and bool(errors) and (in_error or not place) if line.startswith("E ") else is_error
    if not errors:
        message, native_frames = python_error(lines)
        if doctest := re.search(
            r"(?ms)^(?:Expected|UNEXPECTED EXCEPTION).*?(?=^Traceback|^\S+:\d+: |\Z)", "\n".join(lines)
        ):
            return message_of(doctest[0].split("\n")), frames[::-1]
        return message, native_frames or frames[::-1]
    return chained(_exception_text(errors[-1]), _exception_text(errors[0])), frames[::-1]


def _exception_text(lines: list[str]) -> str:
    """A syntax error quotes the code before it names itself."""
    named = [index for index, line in enumerate(lines) if re.match(r" +(?:Syntax|Indentation|Tab)Error: ", line)]
    return message_of(line for line in lines[named[0] if named else 0 :] if "Use -v to get more diff" not in line)


@dataclass
class _Detail:
    heading: str
    message: str
    frames: list[Frame]


@dataclass
class _Run:
    has_banner: bool = False
    details: list[_Detail] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # test id to its one-line message
    totals: dict[str, int] | None = None


class Pytest(Format):
    tool = "pytest"

    def __init__(self, log: Log, evidence: Evidence) -> None:
        super().__init__(log, evidence)
        self._run = _Run()

    @rule(" test session starts ", _BANNER)
    def banner(self, match: Match) -> None:
        self.finish()
        self._run.has_banner = True
        self.evidence.start_run("pytest")

    @rule("rootdir: ", r" *rootdir: ([^,\n]+)")
    def root(self, match: Match) -> None:
        self.evidence.paths.enter(match[1])

    @rule("%]", r"(?:\S+ )?[.FEsxXRu]+ +\[ *\d+%\]$")
    def progress(self, match: Match) -> None:
        self._continue_run()

    @rule("::", rf"({_TEST_ID})(?: <- \S+)? (?:({_VERDICT})\b|(?=.))(.*)")
    def verbose_result(self, match: Match) -> bool:
        word = match[2]
        if re.match(rf"(?:{_VERDICT}|SUB\w+|\[gw\d+\])[ (\[]", match[1]):
            return False
        if not word and self._run.has_banner and ".py::" in match[1] and self._run.totals is None:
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

    @rule("[gw", rf"\[gw\d+\](?: \[ *[\d%/ ]+\])? ({_VERDICT}) (.*\S)")
    def worker_result(self, match: Match) -> None:
        self._record(match[2], match[1])

    @rule((" FAILURES =", " ERRORS ="), r"=+ (?:FAILURES|ERRORS) =+$")
    def failures(self, match: Match) -> None:
        self._continue_run()
        self._one_line_failures(self.log.take_until(_BOUNDARY))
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

    @rule(("s =", "ed in ", "ran in ", "error", "warning", "rerun in "), rf"(=+ )?({_TOTALS})")
    def totals(self, match: Match) -> None:
        counts = counts_in(match[2])
        totals = {
            "passed": counts.get("passed", 0) + counts.get("xpassed", 0),
            "failed": counts.get("failed", 0) + counts.get("error", 0) + counts.get("errors", 0),
            "skipped": counts.get("skipped", 0) + counts.get("xfailed", 0),
        }
        if not self._run.has_banner or not match[1]:
            self._continue_run()
        # One session has one summary. Any other came from the code under test, which must not hide a failure.
        if self._run.totals is None or totals["failed"] >= self._run.totals["failed"]:
            self._run.totals = totals
        self._report_failures()
        self.evidence.end_run("pytest")

    @rule(" while loading conftest ", r"\w+ while loading conftest '(.*)'\.$")
    def broken_conftest(self, match: Match) -> None:
        message, frames = pytest_error(self.log.take_until(r"E  ") + self.log.take_while(r"E\b"))
        self.evidence.recognise("pytest")
        self.report(cause_of(message, "runtime_error"), message, [*frames, frame(match[1])], blocking=True)

    @rule("ERROR: ", r"ERROR: usage: (?:py\.?test|__main__\.py|python.* -m pytest).*")
    def usage(self, match: Match) -> None:
        error = self.log.take(r".*?: error: (.*)")
        self.report("config_error", error[1] if error else match[0])

    @rule(
        "ERROR: ",
        r"ERROR: ((?:file or directory )?not found: .*|Unknown config option.*|Missing required plugins.*"
        rf"|Wrong expression passed.*|while parsing the following warning.*|({PATH})(?<=toml|.ini|.cfg):(?:(\d+):)? .*)",
    )
    def bad_configuration(self, match: Match) -> None:
        line = match[3] or next(iter(re.findall(r"at line (\d+)", match[1])), None)
        category = "missing_dependency" if "required plugins" in match[1] else "config_error"
        self.report(category, match[1], [frame(match[2], line)] if match[2] else [], basis="counted")

    @rule("INTERNALERROR> ", r"INTERNALERROR> .*")
    def internal_error(self, match: Match) -> None:
        message, frames = python_error([line[15:] for line in self.log.take_while("INTERNALERROR>")])
        self.report(cause_of(message, "runtime_error"), message or match[0], frames, basis="counted", blocking=True)

    def finish(self) -> None:
        self._report_failures()
        if self._run.totals is not None:
            self.evidence.count("pytest", **self._run.totals)
        self._run = _Run()

    def _continue_run(self) -> None:
        """Under -q there is no banner, so output after a summary is the only sign of a new run."""
        if self._run.totals is not None:
            self.finish()
        self.evidence.recognise("pytest")

    def _record(self, test: str, word: str, message: str = "") -> None:
        self.evidence.recognise("pytest")
        if "::" in test:
            self.evidence.record(test, _VERDICTS[word])
        if _VERDICTS[word] == "failed" and len(self._run.failed) < MOST_FAILURES:
            self._run.failed[test] = self._run.failed.get(test) or message

    def _add_detail(self, detail: _Detail) -> None:
        if len(self._run.details) < MOST_FAILURES:
            self._run.details.append(detail)

    def _one_line_failures(self, lines: list[str]) -> None:
        for line in lines:
            if place := re.match(rf"({PATH}):(\d+): (.*)", line):
                self._add_detail(_Detail("", place[3], [frame(place[1], place[2])]))

    def _skip_captured(self, has_failures: bool) -> None:
        """Captured output may hold anything, even whole pytest sessions."""
        while self.log.take(_CAPTURED):
            while True:
                self.log.take_until(f"{_BOUNDARY}|{_CAPTURED}")
                if self.log.take(_BANNER):
                    self.log.take_until(rf"=+ {_TOTALS}")
                    self.log.take(".")
                elif not (has_failures and self.log.take(rf"(?!.*\d (?:failed|error))(?:=+ )?{_TOTALS}")):
                    break

    def _report_failures(self) -> None:
        details, failed = self._run.details, self._run.failed
        self._run.details, self._run.failed = [], {}
        unexplained = dict(failed)
        for detail in details:
            if collected := re.match(r"ERROR collecting (.*)", detail.heading):
                unexplained.pop(collected[1], None)
                self._report_collection(collected[1], detail.message, detail.frames)
                continue
            name = re.sub(r"^ERROR at \w+ of |^\[doctest\] ", "", detail.heading)
            test = _named(name, unexplained) or _named(name, failed) or name
            unexplained.pop(test, None)
            self.report_test(test, detail.message, [*detail.frames, *_file_of(test)])
        for test, message in unexplained.items():
            if "::" in test:
                self.report_test(test, message, _file_of(test))
            elif not any(detail.heading.startswith("ERROR collecting") for detail in details):
                self._report_collection(test, message or "could not be collected", [])

    def _report_collection(self, path: str, message: str, frames: list[Frame]) -> None:
        category = cause_of(message, "config_error" if "import file mismatch" in message else "runtime_error")
        places = [*frames, frame(path)] if "." in path[1:] else frames
        self.report(category, message, places, basis="counted", blocking=True)


def _named(name: str, tests: dict[str, str]) -> str | None:
    """The id for a heading, which has dots for `::` and no file. Under --tb=line there are no headings, only order."""
    dotted = ((test, test.partition("::")[2].replace("::", ".")) for test in tests if "::" in test)
    return next((test for test, own in dotted if not name or name == own or name.startswith(f"{own} ")), None)


def _file_of(test: str) -> list[Frame]:
    return [frame(test.partition("::")[0])] if "::" in test else []
