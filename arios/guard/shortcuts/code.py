"""Questions about a piece of code that several signals ask."""

from collections.abc import Iterable

from arios.project.syntax.nodes import Node

EQUALITIES = ("==", "===", "!=", "!==")
ORDERINGS = ("<", "<=", ">", ">=")


def statements(body: Node | None) -> list[Node]:
    """List a block's statements. Anything else is its own one statement."""
    if body is None:
        return []
    return body.children if body.kind == "block" else [body]


def body_of(function: Node) -> list[Node]:
    return statements(function.child("body"))


def condition_of(branch: Node) -> list[Node]:
    """List what decides a branch or a case. A case may have several values."""
    if branch.kind == "branch":
        return [child for child in branch.children if child.role == "condition"]
    first_role = branch.children[0].role if branch.children else ""
    return [child for child in branch.children if child.role == first_role and child.kind != "block"]


def outcome_of(branch: Node) -> list[Node]:
    """List the statements that a branch, case or handler runs when it is taken."""
    if branch.kind == "branch":
        return statements(branch.child("consequence", "body"))
    if branch.kind == "handler":
        return statements(branch.children[-1]) if branch.children else []
    rest = branch.children[len(condition_of(branch)) :]
    return [statement for child in rest if child.role != "guard" for statement in statements(child)]


def parameters_of(function: Node) -> set[str]:
    """Collect the names of a function's parameters, apart from its own object."""
    declared = function.child("parameters", "parameter")
    names = _declared_names(declared) if declared else set()
    return names - set(function.grammar.receivers.split())


def _declared_names(node: Node) -> set[str]:
    """Collect the names in a parameter list, apart from those in types and default values."""
    if node.kind == "annotation" or node.role in ("value", "right", "type"):
        return set()
    return {node.text} if node.kind == "name" else set().union(*map(_declared_names, node.children))


def names_in(nodes: Iterable[Node]) -> set[str]:
    return {name.text for node in nodes for name in node.walk("name")}


def callee(call: Node) -> str:
    """Return the last name of what a call calls: `join` for `path.join(a, b)`."""
    called = call.child("method") or next(iter(call.children), None)
    names = list(called.walk("name", "member")) if called else []
    return names[-1].text if names else ""


def arguments_of(call: Node) -> list[Node]:
    return call.children[-1].children if len(call.children) > 1 else []


def is_logging(node: Node) -> bool:
    return node.kind == "call" and node.starts_with(node.grammar.logging)


def is_failure(node: Node) -> bool:
    """Say whether the node raises, returns or passes on an error."""
    if node.kind in ("call", "return"):
        return node.role != "pattern" and node.starts_with(node.grammar.failure)
    return node.kind == "raise"


def fails(nodes: Iterable[Node]) -> bool:
    return any(is_failure(inner) for node in nodes for inner in node.walk())


def is_fixed(node: Node) -> bool:
    """Say whether code gives the same result whatever the input: it reads no variable and does no work.

    A name with a capital counts as a constant or a constructor.
    """
    if is_logging(node) or node.matches(node.grammar.no_effect):
        return True
    if node.kind == "name":
        is_label = node.role in ("name", "key", "function", "macro")
        return is_label or node.text[:1].isupper()
    if node.kind == "call" and not _only_wraps(node):
        return False
    if node.kind == "assignment":
        return all(is_fixed(child) for child in node.children if child.role in ("right", "value"))
    return node.kind not in ("loop", "raise") and all(is_fixed(child) for child in node.children)


def _only_wraps(call: Node) -> bool:
    name = callee(call)
    return name in call.grammar.plain_calls.split() or (name[:1].isupper() and bool(arguments_of(call)))
