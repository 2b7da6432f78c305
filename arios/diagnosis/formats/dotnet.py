"""`dotnet test`, xUnit's own runner, and uncaught .NET exceptions."""

import re
from collections.abc import Sequence

from arios.diagnosis.formats.base import EVERY, Format, Match, rule
from arios.diagnosis.paths import Frame, frames_in
from arios.diagnosis.stacks import first_match, indent_of, message_of

_STACK_LINE = r"\s+(?:at |--- End of|\S.*\(\d+,\d+\): at )|--- End of"


class Dotnet(Format):
    tool = "dotnet"
    precedence = 114

    @rule(("Failed ", "  X "), r" *(?:Failed|X) +(\S.*?)(?: \[[<\d][\w .]*\])?$", limit=EVERY)
    def failure(self, match: Match) -> bool:
        if not self.log.take(r" *Error Message:$"):
            return False
        lines = self.log.take_until(r" *(?:Stack Trace:|Standard Output|(?:Failed|Passed|Skipped)[ !])|Test Run ")
        self.log.take(r" *Stack Trace:$")
        self.report_test(match[1], *_error(lines + self.log.take_while(_STACK_LINE)))
        return True

    @rule("error TESTERROR:", r" *.*: error TESTERROR: *$", limit=EVERY)
    def terminal_failure(self, match: Match) -> bool:
        """Since .NET 9, a terminal is shown each failed test as an error of the build."""
        heading = self.log.take(r" +(\S.*?) \([<\d][\w .]*\): Error Message: ?(.*)")
        if heading:
            lines = self.log.take_indented(indent_of(heading[0]) - 1)
            self.report_test(heading[1], *_error([heading[2], *lines]))
        return bool(heading)

    @rule(
        "Test summary: ",
        r"Test summary: total: \d+[,;] failed: (\d{1,9})[,;] succeeded: (\d{1,9})[,;] skipped: (\d{1,9})",
        limit=EVERY,
    )
    def terminal_totals(self, match: Match) -> None:
        self.report_totals(int(match[2]), int(match[1]), int(match[3]))

    @rule(" [FAIL]", r"    (\S.*) \[FAIL\]$", limit=EVERY)
    def xunit_failure(self, match: Match) -> None:
        self.report_test(match[1], *_error(self.log.take_indented(4)))

    @rule(
        "!  - Failed:",
        r"(?:Passed|Failed)!  - Failed: +(\d{1,9}), Passed: +(\d{1,9}), Skipped: +(\d{1,9}), Total:.*",
        limit=EVERY,
    )
    def totals(self, match: Match) -> None:
        self.report_totals(int(match[2]), int(match[1]), int(match[3]))

    @rule("Total tests: ", r"Total tests: \d+(?:$|\. Passed.*)", limit=EVERY)
    def verbose_totals(self, match: Match) -> bool:
        text = " ".join([match[0], *self.log.take_while(r" +(?:Passed|Failed|Skipped): \d+$")])
        counts = {word.lower(): int(count) for word, count in re.findall(r"(Passed|Failed|Skipped): (\d{1,9})", text)}
        # Scripts print these words too.
        if counts and self.log.take(" Total time: |Test Run (?:Failed|Successful)"):
            self.report_totals(counts.get("passed", 0), counts.get("failed", 0), counts.get("skipped", 0))
        return bool(counts)

    @rule("Unhandled exception. ", r"Unhandled exception\. (.*)")
    def crash(self, match: Match) -> None:
        lines = [match[1], *self.log.take_while(rf" ---> |{_STACK_LINE}")]
        self.report("runtime_error", *_error(lines), basis="printed")


def _error(lines: Sequence[str]) -> tuple[str, list[Frame]]:
    stack = first_match(rf" *Stack Trace:|{_STACK_LINE}", lines)
    text = "\n".join(lines[stack:])
    frames = frames_in(r"(?m)\) in (.+):line (\d+)$", text) + frames_in(r"(?m)^ +(\S.*)\((\d+),\d+\): at ", text)
    return message_of(lines[:stack]), frames
