"""What the formats found in one log, and the judgement of which findings are its failures."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from arios.diagnosis.causes import cause_of
from arios.diagnosis.complaints import is_bare_epilogue, is_epilogue, last_complaint, last_words, placed_passage
from arios.diagnosis.paths import Frame, Origin, Paths, frames_in
from arios.diagnosis.stacks import named_places
from arios.diagnosis.steps import Step
from arios.schema.results import Category, Diagnosis, Failure, TestTotals, Verdict

MOST_FAILURES = 200
LONGEST_MESSAGE = 800
_MOST_DIAGNOSTICS = 20_000
_MOST_FRAMES = 60
_MOST_TESTS = 100_000
_LONGEST_TEST_ID = 300
_RANK = ("skipped", "passed", "failed")  # of the results of one test, the highest counts
_BLOCKING: set[Category] = {"syntax_error", "missing_dependency", "build_error", "config_error", "command_not_found"}

# counted: a test runner calls it a failure. reported: a compiler's or linter's diagnostic.
# printed: a crash, which a test may also have merely printed. guessed: a line that only looks like an error.
Basis = Literal["counted", "reported", "printed", "guessed"]


@dataclass
class Finding:
    tool: str | None
    category: Category
    message: str
    frames: list[Frame] = field(default_factory=list)  # the likeliest place first
    test: str | None = None
    warning: bool = False
    basis: Basis = "reported"
    blocking: bool | None = None  # None: as its category suggests
    incidental: bool = False  # printed while tests ran, and not counted by their runner
    origin: Origin = field(default_factory=Origin)


@dataclass
class _FailedStep:
    step: Step
    findings: list[Finding]
    ending: str


class Evidence:
    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self.findings: list[Finding] = []
        self.warnings_fail = False
        self.expected_failures = 0
        self._kept: Counter[tuple[Basis, bool]] = Counter()
        self._seen: set[tuple[object, ...]] = set()
        self._test_results: dict[str, Verdict] = {}
        self._totals: dict[str, Counter[str]] = {}
        self._runners: list[str] = []
        self._run_start = 0
        self._has_banner = False
        self._step_start = 0
        self._failed_steps: list[_FailedStep] = []
        self._ending = ""

    def add(self, finding: Finding) -> None:
        finding.message = _shortened(finding.message.strip(), LONGEST_MESSAGE)
        finding.test = _shortened(finding.test, _LONGEST_TEST_ID) if finding.test else None
        finding.frames = [frame for frame in finding.frames if self.paths.may_be_source(frame.path)][:_MOST_FRAMES]
        finding.origin = self.paths.origin
        kind = (finding.basis, finding.warning)
        key = (kind, finding.test, finding.message, finding.origin, *finding.frames[:1])
        # Two runs are compared by all of their diagnostics. Further failed tests need no finding, as each has a result.
        is_diagnostic = finding.basis == "reported" or (finding.category == "unknown" and bool(finding.frames))
        room = _MOST_DIAGNOSTICS if is_diagnostic and not finding.warning else MOST_FAILURES
        if self._kept[kind] < room and key not in self._seen:
            self._seen.add(key)
            self._kept[kind] += 1
            self.findings.append(finding)

    def record(self, test: str, verdict: Verdict) -> None:
        test = _shortened(test, _LONGEST_TEST_ID)
        earlier = self._test_results.get(test)
        if earlier or len(self._test_results) < _MOST_TESTS:
            self._test_results[test] = max(verdict, earlier or verdict, key=_RANK.index)

    def recognise(self, runner: str) -> None:
        if runner not in self._runners:
            self._runners.append(runner)

    def start_run(self, runner: str | None) -> None:
        """Note that a runner has started. `runner` is None after a banner that several runners print."""
        if runner:
            self.recognise(runner)
        self._run_start = len(self.findings)
        self._has_banner = True

    def end_run(self, runner: str) -> None:
        """Note that the runner reached its verdict, so that whatever else was printed on the way did not decide it."""
        self.recognise(runner)
        for finding in self.findings[self._run_start :]:
            is_stray = finding.basis in ("printed", "guessed") or self._has_banner
            finding.incidental = finding.basis != "counted" and is_stray
        self._run_start = len(self.findings)
        self._has_banner = False

    def turn_to(self, origin: Origin) -> None:
        """Note that another task's output follows. A verdict in it says nothing about what came before."""
        if origin != self.paths.origin:
            self._run_start = len(self.findings)
            self.paths.origin = origin

    def end_step(self, step: Step, ending: str) -> None:
        """Note the end of a step of a CI job, or of the whole log, with the last lines that it printed."""
        if (step.surely_failed or step.errors) and len(self._failed_steps) < MOST_FAILURES:
            self._failed_steps.append(_FailedStep(step, self.findings[self._step_start :], ending))
        self._step_start = self._run_start = len(self.findings)
        self._has_banner = False
        self._ending = ending
        # A step that fails may repeat what an earlier one printed.
        self._seen.clear()

    def count(self, runner: str, passed: int = 0, failed: int = 0, skipped: int = 0) -> None:
        self.recognise(runner)
        self._totals.setdefault(runner, Counter()).update(passed=passed, failed=failed, skipped=skipped)

    def conclude(self, exit_code: int | None) -> Diagnosis:
        findings = self._explaining(exit_code)
        self.paths.study(frame.path for finding in findings for frame in finding.frames)
        failures = {}
        for finding in sorted(findings, key=lambda finding: finding.warning):
            failure = self._failure(finding)
            failures[failure.test, failure.message, failure.location] = failure
        distinct = list(failures.values())
        return Diagnosis(
            failures=distinct[:MOST_FAILURES],
            unlisted=[failure for failure in distinct[MOST_FAILURES:] if failure.severity == "error"],
            tests=self._tests(),
            expected_failures=self.expected_failures,
            test_results=self._test_results,
            runner=next(iter(self._runners), None),
            blocked=any(map(_blocks, findings)),
            stopped_at=dict(self._stopping_places(findings[:MOST_FAILURES])),
        )

    def _stopping_places(self, findings: list[Finding]) -> Iterator[tuple[str, tuple[str, int]]]:
        """Yield each failed test with the furthest line of its traceback in the outermost file, which is the test's."""
        for finding in findings:
            places = [self.paths.locate([frame], finding.origin) for frame in finding.frames if finding.test]
            known = [(file, line) for file, line in places if file and line]
            if finding.test and known:
                yield finding.test, max(place for place in known if place[0] == known[-1][0])

    def _tests(self) -> TestTotals | None:
        total = sum(self._totals.values(), Counter[str]())
        is_uncounted = len(self._totals) < len(self._runners) and not total
        return TestTotals(**total) if self._totals and not is_uncounted else None

    def _explaining(self, exit_code: int | None) -> list[Finding]:
        """Return the findings that explain the failure. Of a CI job, only the steps that failed count."""
        steps = [failed for failed in self._failed_steps if failed.step.surely_failed] or self._failed_steps
        # A command that ran here is no CI job, even if it prints the log of one.
        if steps and exit_code is None:
            return [finding for failed in steps for finding in self._explaining_step(failed)]
        unnamed = self._unnamed_failures()
        findings = self._decisive([*self.findings, *unnamed], exit_code)
        if unnamed and findings == unnamed:
            # The runner's own report of them is in a style that its format doesn't know.
            guesses = [each for each in self.findings if each.basis == "guessed" and each.category == "test_failure"]
            findings = [*guesses, *unnamed]
        errors = [finding for finding in findings if not finding.warning]
        may_have_failed = bool(errors) or (exit_code is None and not self._totals and not self._runners)
        if may_have_failed and all(map(_is_epilogue, errors)):
            return [*_as_guess(last_complaint(self._ending)), *findings]
        return findings

    def _explaining_step(self, failed: _FailedStep) -> list[Finding]:
        findings = self._decisive(failed.findings, exit_code=1)
        errors = [finding for finding in findings if not finding.warning and not _is_epilogue(finding)]
        if any(finding.basis != "guessed" and not finding.incidental for finding in errors):
            return findings
        marked = [line for line in failed.step.errors if not is_bare_epilogue(line)]
        if marked and not any(finding.frames for finding in errors):
            return [finding for line in marked for finding in _as_guess(line)] + findings
        if errors:
            return findings
        words = last_complaint(failed.ending, has_failed=True) or "\n".join(failed.step.errors)
        words = words or placed_passage(failed.ending) or last_words(failed.ending) or _silence_of(failed.step)
        return [*_as_guess(words), *findings]

    def _unnamed_failures(self) -> list[Finding]:
        if any(finding.basis == "counted" and not self._is_refuted(finding) for finding in self.findings):
            return []
        for runner, totals in self._totals.items():
            if totals["failed"]:
                message = f"{runner} counted {totals['failed']} failed, and the log does not say which"
                return [Finding(runner, "test_failure", message, basis="counted")]
        return []

    def _decisive(self, findings: list[Finding], exit_code: int | None) -> list[Finding]:
        """Return the findings that explain the exit code, preferring the surest kind that holds an error."""
        findings = [finding for finding in findings if not self._is_refuted(finding)]
        if exit_code == 0:
            return [finding for finding in findings if finding.basis == "counted"]
        direct = [finding for finding in findings if not finding.incidental]
        sure = [finding for finding in direct if finding.basis != "guessed"]
        telling = [finding for finding in direct if finding.category != "unknown" or finding.frames]
        # A runner may list the names of its failed tests before it says where and why they failed.
        telling.sort(key=lambda finding: finding.category == "test_failure" and not finding.frames)
        incidental = [finding for finding in findings if finding.basis != "guessed"] if exit_code else []
        for candidates in (sure, telling, incidental, direct):
            if not all(finding.warning for finding in candidates):
                return candidates
        if exit_code:  # a tool may be set to fail on its warnings
            return sure or telling
        return sure if self.warnings_fail else []

    def _is_refuted(self, finding: Finding) -> bool:
        """Say whether the totals show that a test merely printed this report of a failed test."""
        totals = self._totals.get(finding.tool or "")
        return finding.test is not None and totals is not None and totals["passed"] > 0 and not totals["failed"]

    def _failure(self, finding: Finding) -> Failure:
        file, line = self.paths.locate(finding.frames, finding.origin)
        return Failure(
            category=finding.category,
            message=finding.message,
            file=file,
            line=line,
            test=finding.test,
            severity="warning" if finding.warning else "error",
            tool=finding.tool,
        )


def _as_guess(lines: str) -> list[Finding]:
    """Make a finding of lines that no format has read, if there are any."""
    if not lines:
        return []
    places = [*named_places(lines), *frames_in(r"(?m)(?:^|\s)([\w./@-]+\.[a-z]\w{0,7}):(\d+)", lines)]
    return [Finding(None, cause_of(lines, "unknown"), _shortened(lines, LONGEST_MESSAGE), places, basis="guessed")]


def _silence_of(step: Step) -> str:
    return f"`{step.command}` failed and printed nothing" if step.command else "a step failed and printed nothing"


def _is_epilogue(finding: Finding) -> bool:
    return finding.category == "unknown" and finding.basis == "guessed" and is_epilogue(finding.message)


def _blocks(finding: Finding) -> bool:
    if finding.warning:
        return False
    return finding.category in _BLOCKING if finding.blocking is None else finding.blocking


def _shortened(text: str, limit: int) -> str:
    """Cut the text between words, since half of a secret is no longer recognised as one."""
    if len(text) <= limit:
        return text
    kept = text[:limit]
    return kept[: max(map(kept.rfind, " \n\"'["))].rstrip() + "…"
