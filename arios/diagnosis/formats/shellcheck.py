"""ShellCheck's default report."""

import re

from arios.diagnosis.formats.base import Format, Match, rule
from arios.diagnosis.paths import frame

_COMMENT = r"\s*\^[-^]* (SC\d+)(?: \(\w+\))?: (.*)"


class ShellCheck(Format):
    tool = "shellcheck"
    precedence = 186

    @rule(" line ", r"In (.+) line (\d+):$")
    def line(self, match: Match) -> bool:
        if not any(re.match(_COMMENT, line) for line in self.log.ahead(2)):
            return False
        self.log.take("")  # the line of the script
        # Whatever it prints fails the run, even a matter of style.
        while comment := self.log.take(_COMMENT):
            self.report("lint", f"{comment[1]}: {comment[2]}", [frame(match[1], match[2])])
        return True
