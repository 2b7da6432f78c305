"""The functions, types and constants of a source file, and the names that its lines use."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from arios.agents.sources import Source
from arios.project.ecosystem import language_of
from arios.project.syntax.nodes import Node
from arios.project.syntax.parsing import Reader, TooLarge

_LONGEST_TEST = 80  # lines; a longer function is a suite, or wraps a module
_STATEMENT_LINES = 12


@dataclass(eq=False)
class Definition:
    source: Source
    node: Node
    lines: range
    """Line numbers. A type with methods has only those of its heading."""
    uses: set[str]
    methods: list["Definition"] = field(default_factory=list)
    likelihood: float = 0.0
    """How likely the failure is to run it, going by names alone."""

    @property
    def is_function(self) -> bool:
        return self.node.kind == "function"

    @property
    def type_name(self) -> str:
        """The name of the type that it is, or is a part of."""
        node = self.node if self.node.kind == "type" else self.node.above("type")
        return node.name if node else ""

    @property
    def has_run(self) -> bool:
        return self.is_function and not self.source.called.isdisjoint(self.lines)

    @property
    def is_constant(self) -> bool:
        return self.node.kind in ("assignment", "pair")


def parsed(reader: Reader, source: Source) -> Node | None:
    language = language_of(source.path.name)
    if not language or not language.grammar:
        return None
    try:
        return reader.parse(source.path.name, source.text, language.grammar).root
    except TooLarge:
        return None


def definitions_in(node: Node, source: Source) -> Iterator[Definition]:
    """Yield the named definitions below a node. A type, or a function that wraps a module, gives its parts too."""
    decorator_line = None
    for child in node.children:
        first = decorator_line or child.line
        decorator_line = first if child.kind == "attribute" else None
        if child.kind in ("function", "type", "assignment", "pair") and child.name:
            yield from _with_parts(child, first, source)
        elif child.kind == "function" and not source.is_test:
            # A callback, such as a route's handler, can only be found by a trace or by its words.
            yield from _with_parts(child, first, source)
        else:
            yield from definitions_in(child, source)


def _with_parts(node: Node, first: int, source: Source) -> Iterator[Definition]:
    if node.kind != "function":
        parts = list(definitions_in(node, source))
    elif node.last_line - node.line > _LONGEST_TEST:
        parts = [part for part in definitions_in(node, source) if len(part.lines) > 3]
    else:
        parts = []
    if node.kind == "type" and parts:
        last = max(node.line, parts[0].lines.start - 1)
        bases = {name for child in node.children if child.role != "body" for name in names_in(child)}
        yield Definition(source, node, range(first, last + 1), bases, parts)
    elif not any(part.is_function and part.node.parent is node for part in parts) or node.kind == "function":
        # `name = function` is one definition, which the function stands for.
        yield Definition(source, node, range(first, node.last_line + 1), names_in(node))
    yield from parts


def names_in(node: Node) -> set[str]:
    return {name.text for name in node.walk("name", "member")}


def names_at(root: Node, line: int) -> set[str]:
    """Return the names in the statement that holds the line, which may go on over several."""
    for node in root.walk("call", "raise", "branch"):
        if node.line <= line <= node.last_line < node.line + _STATEMENT_LINES:
            return names_in(node)
    return set()


def function_around(root: Node, line: int) -> Node | None:
    """Return the outermost function of a test's size that holds the line, or else the innermost."""
    around = [node for node in root.walk("function") if node.line <= line <= node.last_line]
    while len(around) > 1 and _holds_other_tests(around[0]):
        around.pop(0)
    return around[0] if around else None


def _holds_other_tests(outer: Node) -> bool:
    is_long = outer.last_line - outer.line > _LONGEST_TEST
    return is_long or (not outer.name and sum(node.above("function") is outer for node in outer.walk("function")) > 1)
