"""ESLint's stylish report, which `next lint` and Stylelint imitate, and its crashes."""

import re

from arios.diagnosis.causes import cause_of
from arios.diagnosis.formats.base import Format, Match, rule
from arios.diagnosis.paths import frame
from arios.diagnosis.stacks import js_error
from arios.schema.results import Category

_PROBLEM = r" *(\d+):\d+ +(error|warning|Error:|Warning:|✖|⚠) +(.*)"


class Eslint(Format):
    tool = "eslint"
    precedence = 150

    @rule(("  error  ", "  warning  ", "  Error: ", "  Warning: ", "  ✖  ", "  ⚠  "), _PROBLEM)
    def file(self, match: Match) -> None:
        path = self.log.previous()
        problem: Match | None = match
        while problem:
            # A message of several lines has its rule at the end of the last.
            text = " ".join([problem[3], *self.log.take_while(r"(?! *\d+:\d+ )(?!✖)\S.*  \S+$")])
            words, _, name = text.rstrip().rpartition("  ")
            message = f"{words.strip()} ({name})" if words else name
            category: Category = "syntax_error" if message.startswith("Parsing error") else "lint"
            tool = "stylelint" if problem[2] in "✖⚠" else self.tool
            self.report(category, message, [frame(path, problem[1])], tool=tool, warning=problem[2][0] in "wW⚠")
            problem = self.log.take(_PROBLEM)

    @rule("ESLint found too many", r"ESLint found too many warnings")
    def too_many_warnings(self, match: Match) -> None:
        self.evidence.warnings_fail = True

    @rule("Oops! Something went wrong", r"Oops! Something went wrong!")
    def crash(self, match: Match) -> None:
        self.log.take_while("$|ESLint: ")
        message, frames = js_error(self.log.take_until("$") + self.log.take_while(r"$|    at "))
        is_absent = re.search(r"couldn't find the (?:plugin|config \")", message)
        self.report("missing_dependency" if is_absent else cause_of(message, "config_error"), message, frames)
