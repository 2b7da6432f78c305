"""GoogleTest, run directly or shown by CTest."""

import re

from arios.diagnosis.formats.base import EVERY, Format, Match, rule
from arios.diagnosis.paths import frames_in
from arios.diagnosis.stacks import first_match, last_match, message_of

_FAILURE = r"(.+?)(?::(\d+))?: Failure$"


class GoogleTest(Format):
    """It reports no totals, since CTest shows only the output of the programs that failed."""

    tool = "gtest"
    precedence = 115

    @rule("[  FAILED  ] ", r"\[  FAILED  \] ([\w/]+\.[\w/]+)(?:, where .*)? \(\d+ ms\)$", limit=EVERY)
    def failure(self, match: Match) -> None:
        lines = self.log.behind(100)
        own = lines[last_match(r"\[ (?:RUN     | FAILED ) \] ", lines) + 1 :]
        said = own[first_match(_FAILURE, own) :]
        message = message_of(line for line in said if not re.match(_FAILURE, line))
        self.report_test(match[1], message, frames_in(f"(?m)^{_FAILURE}", "\n".join(said)))
