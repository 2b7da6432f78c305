"""Mocha's spec reporter, and the summary that its other reporters share."""

import re

from arios.diagnosis.formats.base import Format, Match, rule
from arios.diagnosis.stacks import indent_of, js_error
from arios.schema.results import Verdict

_HOOK = r'"(?:before|after) (?:all|each)" hook'
_RESULT = r"([✔✓√-]|\d+\)) (.*?)(?: \(\d+ms\)|: \d+ms)?$"
_NOT_A_TITLE = r"at .*[\d)]$|.*[,{\[]$|[\w'\"]+: \S+$|[}\]]"


class Mocha(Format):
    tool = "mocha"
    precedence = 70

    @rule(" passing (", r"  (\d{1,9}) passing \(\d+\w{1,2}\)$")
    def totals(self, match: Match) -> None:
        listing = _listed_tests(self.log.recall())
        pending, failing = (self.log.take(rf"  (\d{{1,9}}) {word}$") for word in ("pending", "failing"))
        skipped, failed = (int(count[1]) if count else 0 for count in (pending, failing))
        # A test's own output can look like a pending test; the count tells.
        trusts_dashes = sum(verdict == "skipped" for _, verdict in listing) <= skipped
        for test, verdict in listing:
            if verdict == "passed" or trusts_dashes:
                self.evidence.record(test, verdict)
        self.report_totals(int(match[1]), failed, skipped)
        for number in range(1, failed + 1):
            self.log.take_while(" *$")
            if not (heading := self.log.take(rf"  {number}\) (.*)")):
                break
            self._read_failure(heading[1])
        self.log.recall()

    @rule("No test files found", r"Error: (No test files found.*)")
    def no_tests(self, match: Match) -> None:
        self.evidence.count("mocha")
        self.report_no_tests(match[1])

    def _read_failure(self, first_title: str) -> None:
        titles = [first_title]
        while len(titles) < 20 and (title := self.log.take(rf" {{{5 + 2 * len(titles)}}}(\S.*)")):
            titles.append(title[1])
        lines = self.log.take_until(r"  \d+\) |  \d+ passing | +at .*[\d)]$|> \S+@|npm (?:error|ERR)")
        # supertest joins two stacks with a row of dashes.
        message, frames = js_error(lines + self.log.take_while(r" +at | *Caused by: | +----$"))
        test = " > ".join(titles).removesuffix(":")
        if not re.search(_HOOK, test):
            self.evidence.record(test, "failed")
        self.report_test(test, message, frames)


def _listed_tests(lines: list[str]) -> list[tuple[str, Verdict]]:
    """Return the passed and pending tests of the spec reporter's outline, amid whatever the tests printed."""
    tests: list[tuple[str, Verdict]] = []
    suites: dict[int, str] = {}
    for previous, line in zip(["", *lines], lines, strict=False):
        indent = indent_of(line)
        text = line.strip()
        if indent % 2 or not text or not 2 <= indent <= max(suites, default=0) + 2:
            continue
        outer = {depth: name for depth, name in suites.items() if depth < indent}
        if result := re.match(_RESULT, text):
            if not result[1].endswith(")"):
                tests.append((" > ".join([*outer.values(), result[2]]), "skipped" if result[1] == "-" else "passed"))
            continue
        may_open_suite = indent > 2 or not previous or re.match(f"  {_RESULT}", previous)
        if may_open_suite and not re.match(_NOT_A_TITLE, text):
            suites = {**outer, indent: text}
    return tests
