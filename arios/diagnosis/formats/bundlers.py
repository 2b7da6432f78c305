"""Vite, with Rollup or Rolldown beneath it, esbuild, webpack and Next.js."""

import re

from arios.diagnosis.causes import cause_of
from arios.diagnosis.formats.base import PATH, Format, Match, rule
from arios.diagnosis.paths import frame, frames_in
from arios.diagnosis.stacks import js_error, message_of
from arios.schema.results import Category

_PARSER_WORDS = r"Unexpected (?:token|\"|end)|Expected [\"'`]|Expression expected|Unterminated|invalid JS syntax"


class Bundlers(Format):
    precedence = 170

    @rule("error during build", r"error during build:$")
    def vite(self, match: Match) -> None:
        is_config = any(line.startswith("failed to load config") for line in self.log.behind(2))
        lines = self.log.take_until(r" +at .*[\d)]$|npm (?:error|ERR)| ELIFECYCLE")
        stack = self.log.take_while(r" +(?:at |errors: |\})")
        text = re.sub(r"\A *Build failed with \d+ errors?:", "", "\n".join(lines))
        for error in re.split(r"\n(?= *\[[A-Z_]+\] )", text):
            message, frames = js_error(error.split("\n") + stack)
            if message:
                category = cause_of(message, "config_error" if is_config else _unless_syntax(message))
                self.report(category, message, frames, tool="vite", blocking=True)

    @rule("[ERROR] ", r"[✘X] \[ERROR\] (.*)")
    def esbuild(self, match: Match) -> None:
        frames = frames_in(rf"(?m)^ +({PATH}):(\d+):\d+:$", "\n".join(self.log.take_indented()))[:1]
        self.report(cause_of(match[1], _unless_syntax(match[1])), match[1], frames, tool="esbuild", blocking=True)

    @rule(("ERROR in ", "ERROR["), r"ERROR(?:\[\w+\])? in (\S+\.\w+)(?:[ :(](\d+)[:,].*)?$")
    def webpack(self, match: Match) -> None:
        message = message_of(self.log.take_until("$| +at |resolve "))
        category = cause_of(message, _unless_syntax(message))
        self.report(category, message, [frame(match[1], match[2])], tool="webpack", blocking=True)

    @rule("./", rf"(\./{PATH})(?::(\d+):\d+)?$")
    def next_js(self, match: Match) -> bool:
        if not re.match(r"Type error: |Module not found: |Error: |Parsing ecmascript|Ecmascript file", self.log.peek()):
            return False
        message, frames = js_error(self.log.take_until("$"))
        category = cause_of(message, "type_error" if message.startswith("Type error") else _unless_syntax(message))
        self.report(category, message, [frame(match[1], match[2]), *frames], tool="next", blocking=True)
        return True


def _unless_syntax(message: str) -> Category:
    return "syntax_error" if re.search(_PARSER_WORDS, message) else "build_error"
