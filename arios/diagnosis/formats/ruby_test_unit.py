"""test-unit, the runner of Ruby's standard library."""

import re

from arios.diagnosis.formats.base import EVERY, Format, Match, counts_in, rule
from arios.diagnosis.formats.ruby import ruby_error

_RULER = r"={20,}$"
_CODE_EXCERPT = r" +(?:=> +)?\d+:(?: |$)"


class RubyTestUnit(Format):
    tool = "test-unit"
    precedence = 114

    @rule(("Failure: ", "Error: "), r"(?:Failure|Error): (test.*?)\(([A-Z].*?)\)(?:: ?(.*))?$", limit=EVERY)
    def failure(self, match: Match) -> bool:
        if not re.match(_RULER, self.log.previous()):
            return False
        lines = [line for line in self.log.take_until(_RULER) if not re.match(_CODE_EXCERPT, line)]
        test = f"{match[2]}#{match[1]}"
        self.evidence.record(test, "failed")
        self.report_test(test, *ruby_error([match[3] or "", *lines]))
        return True

    @rule(" omissions, ", r"\d+ tests, \d+ assertions, \d+ failures, \d+ errors, \d+ pendings, .*", limit=EVERY)
    def totals(self, match: Match) -> None:
        counts = counts_in(match[0])
        failed = counts["failures"] + counts["errors"]
        skipped = counts["pendings"] + counts["omissions"]
        self.report_totals(counts["tests"] - failed - skipped, failed, skipped)
