"""Signal: the code that failed was taken out, rather than fixed."""

from collections import Counter
from collections.abc import Iterator

from arios.guard.shortcuts.code import is_failure, is_logging
from arios.guard.shortcuts.flags import flag
from arios.guard.shortcuts.source_change import SourceChange, place
from arios.guard.violation import Violation
from arios.project.syntax.nodes import Node

RULE = "deleted_feature"


def deleted_feature(change: SourceChange) -> Iterator[Violation]:
    for node in _deleted_definitions(change):
        # A linter that points at a definition's own line may well be saying that nothing uses it.
        if node.line not in change.complained.get(node.file.path, ()):
            yield flag(RULE, node, "was deleted, and nothing took its place")
    if not _adds_anything(change):
        for node in change.lost(_does_work):
            is_gone = node.kind == "name" or node.shape not in change.new.shapes
            if is_gone and _still_exists(node, change):
                yield flag(RULE, node, "was removed, and nothing took its place")


def _deleted_definitions(change: SourceChange) -> Iterator[Node]:
    """Yield the public definitions that are gone, unless a new one may be the same under another name."""
    if any(key not in change.old.definitions for key in change.new.definitions):
        return
    uses = Counter(node.text for node in change.old.of_kind("name", "member") if node.role != "name")
    has_new_code = _adds_anything(change)
    for node, *_ in change.old.definitions.values():
        if has_new_code and uses[node.name]:
            continue  # a helper whose callers now do the work in another way
        outer = node.above("function", "type")
        is_outermost = outer is None or (outer.kind == "type" and place(outer) in change.new.definitions)
        if node.name not in change.new.names and is_outermost and _is_public(node):
            yield node


def _is_public(definition: Node) -> bool:
    return not definition.starts_with(definition.grammar.private)


def _adds_anything(change: SourceChange) -> bool:
    """Say whether any name or literal is more frequent than it was. A placeholder for an empty block is not one."""
    words = change.new.of_kind("name", "member", "string", "number")
    return any(change.new.shapes[node.shape] > change.old.shapes[node.shape] for node in words)


def _does_work(node: Node) -> bool:
    """Say whether the node is a check, a decorator, a call made for its effect, or a name in a registry."""
    if is_failure(node) or node.kind == "attribute":
        return True
    if node.kind == "name":
        return node.parent is not None and node.parent.kind in ("list", "pair") and not node.above("function")
    if node.kind == "return":
        return node.above("branch") is not None and any(node.walk("call"))  # an early refusal
    is_statement = node.parent is not None and (node.parent.kind == "block" or node.parent.parent is None)
    return node.kind == "call" and is_statement and not is_logging(node)


def _still_exists(node: Node, change: SourceChange) -> bool:
    return not node.scope or place(node) in change.new.definitions
