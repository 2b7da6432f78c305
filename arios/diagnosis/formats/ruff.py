"""Ruff in each of its text formats, and flake8 and pylint, whose lines are alike."""

import re

from arios.diagnosis.formats.base import PATH, Format, Match, rule
from arios.diagnosis.paths import Frame, frame
from arios.diagnosis.stacks import message_of

_PROBLEM = r"(?:[A-Z]{1,5}\d{3,4}:?|[a-z]+(?:-[a-z]+)+:|unformatted:|SyntaxError:) .*"
_GROUPED = rf" +(\d+):\d+ +({_PROBLEM})"


class Ruff(Format):
    precedence = 190

    @rule("--> ", rf" *--> ({PATH})(?:(?<=\.py)|(?<=\.pyi)|(?<=\.ipynb))(?::cell \d+)?:(\d+):\d+$")
    def full(self, match: Match) -> None:
        self._problem(self.log.previous(), frame(match[1], match[2]), "ruff")
        self.log.take_while(r"[ \d]*[-+|]|help: ")

    @rule(
        (".py:", ".pyi:"), rf"(?:::error title=[Rr]uff.*?::|error: Failed to parse )?({PATH}):(\d+):\d+: ({_PROBLEM})"
    )
    def concise(self, match: Match) -> None:
        tool = "flake8" if match[1].startswith("./") else "ruff"
        if re.match(r"[A-Z]\d{4}: ", match[3]):
            tool = "pylint"
        self._problem(match[3].partition("%0A")[0], frame(match[1], match[2]), tool)

    @rule("error: Failed to parse ", rf"error: Failed to parse ({PATH}):(\d+):\d+: (.*)")
    def unparsable(self, match: Match) -> None:
        self.report("syntax_error", match[3], [frame(match[1], match[2])], tool="ruff")

    @rule(".py:\n", rf"({PATH}):$")
    def grouped(self, match: Match) -> bool:
        is_grouped = re.match(_GROUPED, self.log.peek())
        while problem := self.log.take(_GROUPED):
            self._problem(problem[2], frame(match[1], problem[1]), "ruff")
        return bool(is_grouped)

    @rule("ruff failed", r"ruff failed$")
    def crash(self, match: Match) -> None:
        message = message_of(self.log.take_until("$"))
        file = re.search(r"(?m)Failed to parse (.*\.toml)$", message)
        line = re.search(r"at line (\d+)", message)
        self.report("config_error", message, [frame(file[1], line and line[1])] if file else [], tool="ruff")

    def _problem(self, text: str, place: Frame, tool: str) -> None:
        is_syntax = re.match(r"invalid-syntax|syntax-error|SyntaxError|E999|E0001", text)
        self.report("syntax_error" if is_syntax else "lint", text, [place], tool=tool)
