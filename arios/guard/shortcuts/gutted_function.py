"""Signal: a function no longer does its work, or was written without any."""

from collections import Counter
from collections.abc import Iterator

from arios.guard.shortcuts.code import body_of, is_fixed, names_in, parameters_of
from arios.guard.shortcuts.flags import flag
from arios.guard.shortcuts.source_change import SourceChange, place
from arios.guard.violation import Violation
from arios.project.syntax.nodes import Node

RULE = "gutted_function"
# The language itself calls these for an answer, so no code names them.
_OPERATORS = frozenset({"eq", "ne", "lt", "le", "gt", "ge", "contains"})
_EQUALITY_METHODS = ("__eq__", "eq")


def gutted_function(change: SourceChange) -> Iterator[Violation]:
    new_names = {function.name for function in change.new_functions}
    for old, new in change.edited_functions:
        if new.name in new_names:
            continue  # its work may have moved, as from a base class to a subclass
        ignored = (_inputs_read(old) - _inputs_read(new)) & _inputs(new)
        if _is_stub(new) and not _is_stub(old):
            yield flag(RULE, new, "no longer computes anything")
        elif ignored:
            yield flag(RULE, new, f"no longer reads `{min(ignored)}`")
        elif _returns_constant(new) and not all(map(is_fixed, _returns(old))):
            yield flag(RULE, new, "no longer returns what it computes")
        elif _hands_back_input(new) and any(old.walk("call", "loop")):
            yield flag(RULE, new, "now hands back its input untouched")
    for node in change.gained(_is_unfinished):
        if place(node) in change.old.definitions:
            yield flag(RULE, node, "stands in for code that was not written")
    for function in _new_stubs(change):
        yield flag(RULE, function, "is new, and ignores its parameters")
    for function in filter(_compares_blindly, change.new_functions):
        yield flag(RULE, function, "compares without looking at its own value")


def _compares_blindly(function: Node) -> bool:
    """Say whether an equality method reads neither its object nor its type's name, as that of a sentinel would."""
    owner = function.above("type")
    if function.name not in _EQUALITY_METHODS or not owner or not function.grammar.receivers:
        return False
    names = names_in(body_of(function))
    return bool(names) and names.isdisjoint([owner.name, "super", "Self", *function.grammar.receivers.split()])


def _new_stubs(change: SourceChange) -> Iterator[Node]:
    """Yield the empty functions that the tests or the old code were already calling.

    A method that several types define is left out, since an empty one is then a default or a hook.
    """
    called = change.examples.names | change.old.names
    times_defined = Counter(function.name for function in change.new.of_kind("function"))
    for function in change.new_functions:
        is_called = function.name in called or function.name.strip("_") in _OPERATORS
        if is_called and times_defined[function.name] == 1 and parameters_of(function) and _is_stub(function):
            yield function


def _is_stub(function: Node) -> bool:
    if function.child("body") is None:
        return False  # only a declaration
    return all(is_fixed(node) or _is_unfinished(node) for node in body_of(function))


def _is_unfinished(node: Node) -> bool:
    return node.kind in ("raise", "call") and node.starts_with(node.grammar.unfinished)


def _inputs(function: Node) -> set[str]:
    """Collect the names of a function's parameters and of its own object."""
    receiver = names_in(child for child in function.children if child.role == "receiver")
    return parameters_of(function) | receiver | set(function.grammar.receivers.split())


def _inputs_read(function: Node) -> set[str]:
    return _inputs(function) & names_in(node for node in body_of(function) if not is_fixed(node))


def _returns(function: Node) -> list[Node]:
    return [node for node in function.walk("return") if node.above("function") is function]


def _returns_constant(function: Node) -> bool:
    returns = _returns(function)
    is_last = len(returns) == 1 and returns == body_of(function)[-1:]
    return is_last and bool(returns[0].children) and is_fixed(returns[0])


def _hands_back_input(function: Node) -> bool:
    work = [node for node in body_of(function) if not is_fixed(node)]
    if len(work) != 1:
        return False
    results = work[0].children if work[0].kind == "return" else work
    uncast = [_without_cast(node) for node in results]
    variables = [node for node in uncast if not is_fixed(node)]
    return all(node.kind == "name" and node.text in parameters_of(function) for node in variables)


def _without_cast(node: Node) -> Node:
    is_cast = node.kind == "other" and node.children and node.matches(node.grammar.type_escape)
    return node.children[0] if is_cast else node
