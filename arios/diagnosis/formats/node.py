"""Errors that Node prints with a stack, or as it dies."""

import re

from arios.diagnosis.causes import cause_of
from arios.diagnosis.formats.base import Format, Match, rule
from arios.diagnosis.stacks import JS_FRAME, js_error, uncaught_js_error


class Node(Format):
    tool = "node"

    @rule("    at ", rf"  ++{JS_FRAME}", limit=1000)
    def stack(self, match: Match) -> None:
        before = self.log.behind(60)
        earlier_stacks = [index for index, line in enumerate(before) if re.match(JS_FRAME, line.strip())]
        rest = self.log.take_while(r"  |Emitted 'error' event|\}")
        self._crash([*before[max(earlier_stacks, default=-1) + 1 :], match[0][1:], *rest])

    @rule("Node.js v", r"Node\.js v\d+\.\d+\.\d+$")
    def death_without_a_stack(self, match: Match) -> None:
        before = self.log.behind(12)
        if not any(re.match(JS_FRAME, line.strip()) for line in before) and (carets := _carets(before)):
            self._crash(before[max(0, carets[-1] - 2) :], is_whole=True)

    def _crash(self, lines: list[str], is_whole: bool = False) -> None:
        message, frames = js_error(lines) if is_whole else uncaught_js_error(lines)
        if message:
            self.report(cause_of(message, "runtime_error"), message, frames, basis="printed")


def _carets(lines: list[str]) -> list[int]:
    return [index for index, line in enumerate(lines) if re.fullmatch(r"\s*\^+", line)]
