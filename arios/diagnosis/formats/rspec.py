"""RSpec's progress and documentation formatters."""

import re
from itertools import pairwise, takewhile

from arios.diagnosis.formats.base import EVERY, Format, Match, Outline, counts_in, rule
from arios.diagnosis.formats.ruby import ruby_category, ruby_error
from arios.diagnosis.stacks import indent_of

_ENTRY = r"  \d+\) (.*)"
_AFTER_LISTING = ("Pending: (", "Failures:", "Finished in ")
_NOT_PASSED = r" \((?:FAILED - \d+|PENDING: .*)\)$"


class Rspec(Format):
    tool = "rspec"
    precedence = 112

    @rule("Pending: (", r"Pending: \(Failures listed here are expected", limit=EVERY)
    def pending(self, match: Match) -> None:
        self.log.take_while("$")
        while entry := self.log.take(_ENTRY):
            self.log.take_indented(2)
            self.evidence.record(_test_id(entry[1]), "skipped")

    @rule("\nFailures:", r"Failures:$", limit=EVERY)
    def failures(self, match: Match) -> None:
        self.log.take_while("$")
        while entry := self.log.take(_ENTRY):
            # A message of several lines need not keep the indentation.
            lines = self.log.take_until(rf"{_ENTRY}|Finished in \d|Top \d+ slowest")
            test = _test_id(entry[1])
            # An example without a description is named after its expectation, so its name changes once it gets there.
            if not entry[1].endswith(" "):
                self.evidence.record(test, "failed")
            self.report_test(test, *ruby_error(lines))

    @rule(
        ("An error occurred ", "While loading "), r"(?:An error occurred (?:while loading|in an? `)|While loading ).*"
    )
    def error_outside_examples(self, match: Match) -> None:
        self.log.take_while(r" +rspec \S+$")  # its guesses at a mistyped file name
        lines = self.log.take_until(r"# \S+:\d|Finished in \d|No examples found|An error occurred ")
        # The quoted line of source comes first, and the exception after it.
        raised = [line for line in lines if not line.startswith("Failure/Error: ")]
        message, frames = ruby_error(raised + self.log.take_while("# "))
        message = message or match[0]
        self.report(ruby_category(message), message, frames, basis="counted", blocking="loading" in match[0])

    @rule("Finished in ", r"Finished in .*\(files took .* to load\)$", limit=EVERY)
    def totals(self, match: Match) -> None:
        summary = self.log.take(r"(\d{1,9}) examples?, (\d{1,9}) failures?(.*)")
        if not summary:
            return
        examples = int(summary[1])
        failed = int(summary[2])
        others = counts_in(summary[3])
        skipped = others["pending"]
        listed = _listed_examples(self.log.recall())
        # What the examples print can look like a part of the listing. The count tells. It also takes in an example
        # that ended the process, which is never listed, and so is seen to be missing.
        is_whole_listing = len(listed) in (examples, examples - 1)
        for example in listed:
            if is_whole_listing and not re.search(_NOT_PASSED, example):
                self.evidence.record(_test_id(example), "passed")
        errors = others["error"] + others["errors"]
        self.report_totals(examples - failed - skipped, failed + errors, skipped)


def _listed_examples(lines: list[str]) -> list[str]:
    """Return the full description of each example in the documentation formatter's outline."""
    listing = list(takewhile(lambda line: not line.startswith(_AFTER_LISTING), lines))
    # An outermost group follows a blank line. Other lines without indentation are the examples' own output.
    outline = [line for before, line in pairwise(["", *listing]) if line.strip() and (indent_of(line) or not before)]
    examples = []
    titles = Outline()
    for line, following in pairwise([*outline, ""]):
        indent = indent_of(line)
        titles.leave(indent)
        titles[indent] = line.strip()
        if indent and indent_of(following) <= indent:
            examples.append(" ".join(titles.values()))
    return examples


def _test_id(description: str) -> str:
    """Join `Cart` and `#total` without a space. RSpec does so only for a class, which the outline doesn't show."""
    return re.sub(r" (?=#|\.|::)", "", description.strip())
