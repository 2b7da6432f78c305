"""Maven with Surefire, Gradle, JUnit 4's own runner, and the stack traces of the JVM."""

import re

from arios.diagnosis.causes import Categories, category_in, cause_of
from arios.diagnosis.evidence import Basis
from arios.diagnosis.formats.base import EVERY, Format, Match, rule
from arios.diagnosis.stacks import JVM_FRAME, jvm_error, last_match, message_of

_LEVEL = r"(?:\[(?:INFO|WARNING|ERROR)\] )?"
_EXCEPTION = r'\s*(?:Exception in thread ".*" )?(?:[a-z]\w*\.)+[A-Z][\w$]*(?::|$)'
_REST_OF_TRACE = rf"{JVM_FRAME}|\s*(?:Caused by: |Suppressed: |\.\.\. \d)"
_TOLD_ABOVE = r"non-zero exit value|Command execution failed|test failures|failing tests|Compilation (?:fail|error)"
_CATEGORIES: Categories = (
    ("missing_dependency", r"[Cc]ould not (?:be resolved|resolve|find artifact)"),
    ("lint", r"(?i)checkstyle|spotless|spotbugs|ktlint|detekt|\bpmd\b|\blint"),
    ("config_error", r"no POM|Non-(?:parseable|resolvable)|Unknown lifecycle|Task '.*' not found|evaluating"),
)


class Jvm(Format):
    precedence = 120

    def reset(self) -> None:
        self._has_results = False

    @rule("<<< ", rf"{_LEVEL}(?!Tests run: )(\S.*?) +(?:-- )?Time elapsed: .*<<< (?:FAILURE|ERROR)!$", limit=EVERY)
    def surefire_failure(self, match: Match) -> None:
        lines = self.log.take_until(rf"{JVM_FRAME}|\[(?:INFO|WARNING|ERROR)\] |.*<<< |Running |Results ?:")
        message, frames = jvm_error(lines + self.log.take_while(_REST_OF_TRACE))
        self.report_test(match[1], message, frames, tool="maven")

    @rule("Results", rf"{_LEVEL}Results ?:$", limit=EVERY)
    def surefire_results(self, match: Match) -> None:
        self._has_results = True

    @rule(
        "Tests run: ",
        rf"{_LEVEL}Tests run: (\d{{1,9}}), Failures: (\d{{1,9}}), Errors: (\d{{1,9}}), Skipped: (\d{{1,9}})"
        r"(?:, Flakes: \d+)?$",
        limit=EVERY,
    )
    def surefire_totals(self, match: Match) -> None:
        # A quiet Maven prints no heading, and totals only if tests fail, so a repair would seem to have lost them.
        if self._has_results:
            ran, failures, errors, skipped = map(int, match.groups())
            self.report_totals(ran - failures - errors - skipped, failures + errors, skipped, tool="maven")
        self._has_results = False

    @rule("[ERROR] ", r"\[ERROR\] ((?:Failed to execute goal|Plugin \S+ or one of|The goal you|Unknown lifecycle).*)")
    def maven_error(self, match: Match) -> None:
        self._build_failed("maven", re.sub(r" -> \[Help \d+\]$", "", match[1]))

    @rule(" FAILED", r"(?!> Task )([\w.$]+ > .*) FAILED$", limit=EVERY)
    def gradle_failure(self, match: Match) -> None:
        message, frames = jvm_error(self.log.take_while(r"\s+\S"))
        self.report_test(match[1], message, frames, tool="gradle")

    @rule(") ", r"\d+\) (\w+(?:\[.*\])?)\(((?:\w+\.)*[A-Z][\w$]*)\)$", limit=EVERY)
    def junit_4_failure(self, match: Match) -> bool:
        if not re.match(_EXCEPTION, self.log.peek()):
            return False
        lines = self.log.take_until(rf"{JVM_FRAME}|\d+\) |FAILURES!!!")
        message, frames = jvm_error(lines + self.log.take_while(_REST_OF_TRACE))
        self.report_test(f"{match[2]}.{match[1]}", message, frames, tool="junit")
        return True

    @rule("* What went wrong:", r"\* What went wrong:$")
    def gradle_error(self, match: Match) -> None:
        lines = self.log.take_until(r"\* \w|BUILD FAILED")
        self._build_failed("gradle", message_of(line for line in lines if not line.startswith("> Task ")))

    @rule(("\tat ", "  at "), JVM_FRAME, limit=1000)
    def stack(self, match: Match) -> None:
        before = self.log.behind(10)
        heading = before[last_match(_EXCEPTION, before) :]
        message, frames = jvm_error([*heading, match[0][1:], *self.log.take_while(_REST_OF_TRACE)])
        # Programs log many exceptions that they survive.
        is_uncaught = message.startswith("Exception in thread")
        if message:
            basis: Basis = "printed" if is_uncaught else "guessed"
            self.report(cause_of(message, "runtime_error"), message, frames, tool="java", basis=basis)

    def _build_failed(self, tool: str, message: str) -> None:
        # A compiler or a linter that blocks the build has named the place.
        is_placed = any(finding.blocking for finding in self.evidence.findings[-1:])
        if is_placed or re.search(_TOLD_ABOVE, message):
            self.report("unknown", message, tool=tool, basis="guessed")
        elif message:
            self.report(cause_of(message, category_in(_CATEGORIES, message, "build_error")), message, tool=tool)
