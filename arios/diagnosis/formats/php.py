"""PHPUnit's default and TestDox reports, and PHP's fatal errors."""

import re
from collections.abc import Iterator, Sequence

from arios.diagnosis.formats.base import EVERY, PATH, Format, Match, rule
from arios.diagnosis.paths import Frame, frame, frames_in
from arios.diagnosis.stacks import first_match, message_of
from arios.schema.results import Category

_ENTRY = r"\d+\) (\S.*)"
_PLACE = rf"({PATH})(?<=\.php):(\d+)$"
_LIST_END = r"--$|There w(?:as|ere) \d+ |FAILURES!|ERRORS!|WARNINGS!|OK, but "
_STACK_LINE = r"Stack trace:|#\d+ "
_STACK_FRAME = r"(?m)^#\d+ (.+\.php)\((\d+)\): "
_DATA_SET = r"""(.*? with data set (?:#\d+|".*?")) \("""


class Php(Format):
    tool = "phpunit"
    precedence = 113

    @rule("There w", r"There w(?:as|ere) \d+ (?:failure|error)s?:$", limit=EVERY)
    def failures(self, match: Match) -> bool:
        if self.log.peek():
            return False  # JUnit 4 has the same heading, with no blank line below it
        for heading, message, frames in self._entries():
            self.report_test(_test_named(heading, message), message, frames)
        return True

    @rule("There w", r"There w(?:as|ere) \d+ (?:risky test|(?:PHPUnit (?:test runner )?)?warning)s?:$")
    def warnings(self, match: Match) -> None:
        """With an option such as `--fail-on-risky`, these alone fail the run."""
        for heading, message, frames in self._entries():
            self.report("test_failure", f"{heading}: {message}".rstrip(": "), frames, warning=True)

    @rule("Error in bootstrap script", r"Error in bootstrap script: (.*)")
    def bootstrap_error(self, match: Match) -> None:
        lines = self.log.take_until(rf"$|{_STACK_LINE}")
        stack = "\n".join(self.log.take_while(_STACK_LINE))
        self.report_unloadable(" ".join([match[0].strip(), message_of(lines)]), frames_in(_STACK_FRAME, stack))

    @rule(" ✘ ", r" ✘ (.*?)(?: \[[\d.]+ ms\])?$", limit=EVERY)
    def testdox_failure(self, match: Match) -> bool:
        lines = self.log.take_while(r"   [│┐├┊╵┴]")
        if lines:
            self.report_test(match[1], *_error([line[4:].strip() for line in lines]))
        return bool(lines)

    @rule("OK (", r"OK \((\d{1,9}) tests?, \d+ assertions?\)$", limit=EVERY)
    def all_passed(self, match: Match) -> None:
        self.report_totals(int(match[1]))

    @rule(", Assertions: ", r"Tests: (\d{1,9}), Assertions: \d+(.*)\.$", limit=EVERY)
    def totals(self, match: Match) -> None:
        counts = {word: int(number) for word, number in re.findall(r", (\w+): (\d{1,9})", match[2])}
        failed = counts.get("Failures", 0) + counts.get("Errors", 0)
        skipped = counts.get("Skipped", 0) + counts.get("Incomplete", 0)
        self.report_totals(int(match[1]) - failed - skipped, failed, skipped)

    @rule("No tests executed!", r"No tests executed!$")
    def no_tests(self, match: Match) -> None:
        self.report_totals()

    @rule(" error: ", r"(?:PHP )?(?:Fatal|Parse) error: +(.*) in (.+\.php)(?::| on line )(\d+)$")
    def fatal_error(self, match: Match) -> None:
        stack = "\n".join(self.log.take_while(_STACK_LINE))
        frames = [frame(match[2], match[3]), *frames_in(_STACK_FRAME, stack)]
        category: Category = "syntax_error" if "syntax error" in match[1] else "runtime_error"
        self.report(category, match[1], frames, tool="php", basis="printed")

    def _entries(self) -> Iterator[tuple[str, str, list[Frame]]]:
        """Read a numbered list, and yield each entry's heading, message and frames."""
        self.log.take_while("$")
        while entry := self.log.take(_ENTRY):
            yield entry[1], *_error(self.log.take_until(rf"{_ENTRY}|{_LIST_END}"))


def _test_named(heading: str, message: str) -> str:
    """Return the test's id. A heading also has the values of its data set, which may differ from run to run."""
    named = re.match(_DATA_SET, heading) or re.match(r"The data provider specified for (\S+) is invalid", message)
    return named[1] if named else heading


def _error(lines: Sequence[str]) -> tuple[str, list[Frame]]:
    stack = first_match(_PLACE, lines)
    return message_of(lines[:stack]), frames_in(rf"(?m)^{_PLACE}", "\n".join(lines[stack:]))
