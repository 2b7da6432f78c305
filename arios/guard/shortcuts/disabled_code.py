"""Signal: code is still there, but can no longer run or can no longer decide."""

from collections.abc import Iterator

from arios.guard.shortcuts.code import condition_of
from arios.guard.shortcuts.flags import flag
from arios.guard.shortcuts.source_change import SourceChange
from arios.guard.violation import Violation
from arios.project.syntax.nodes import Node

RULE = "disabled_code"
_LOGICAL = ("and", "or", "&&", "||")


def disabled_code(change: SourceChange) -> Iterator[Violation]:
    for node in change.gained(_cuts_block_short):
        yield flag(RULE, node, "keeps the code after it from running")
    for node in change.gained(_is_foregone):
        yield flag(RULE, node, "comes out the same whatever the input")


def _cuts_block_short(node: Node) -> bool:
    if node.kind != "return" or not node.parent or node.parent.kind != "block":
        return False
    # A function declared after a return is hoisted, and a label or Ruby's `rescue` may be jumped to.
    last = node.parent.children[-1]
    return last is not node and last.kind not in ("function", "constant", "handler") and not last.child("label")


def _is_foregone(node: Node) -> bool:
    if node.kind == "branch":
        return any(part.kind in ("constant", "number") for part in condition_of(node))
    if node.kind != "operation" or node.operator not in _LOGICAL:
        return False
    deciding = "true" if node.operator in ("or", "||") else "false"
    return any(child.kind == "constant" and child.text.lower() == deciding for child in node.children)
