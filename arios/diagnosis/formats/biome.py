"""Biome's diagnostics, from its linter, formatter and parser."""

# ruff: noqa: RUF001  (the symbols are what the tool prints)
import re

from arios.diagnosis.formats.base import PATH, Format, Match, rule
from arios.diagnosis.paths import frame
from arios.schema.results import Category

_CATEGORIES: dict[str, Category] = {"parse": "syntax_error", "deserialize": "config_error"}


class Biome(Format):
    tool = "biome"
    precedence = 155

    @rule("━━━", rf"({PATH})(?::(\d+):\d+)? ([a-z][\w/]*)(?:  [A-Z]+ )* ━+$")
    def diagnostic(self, match: Match) -> bool:
        summary = re.match(r"\s*([×✖!⚠iℹ]) (.*)", "\n".join(self.log.ahead(2)))
        if not summary:
            return False
        self.log.take_indented()
        category = _CATEGORIES.get(match[3], "lint")
        message = f"{summary[2].removesuffix(':')} ({match[3]})"
        self.report(category, message, [frame(match[1], match[2])], warning=summary[1] not in "×✖")
        return True
