"""A change to source files, as pairs of syntax trees."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from arios.guard.shortcuts.examples import Examples
from arios.project.grammar import Kind
from arios.project.syntax.nodes import Node, Value
from arios.project.syntax.parsing import Outline


class Side:
    """The changed files as they were, or as they are now."""

    def __init__(self, outlines: Iterable[Outline]) -> None:
        self.outlines = list(outlines)
        self.nodes = [node for outline in self.outlines for node in outline.root.walk()]
        self.shapes = Counter(node.shape for node in self.nodes)

    def of_kind(self, *kinds: Kind) -> list[Node]:
        return [node for node in self.nodes if node.kind in kinds]

    def outside_definitions_of(self, other: "Side") -> list[Node]:
        """List the nodes, without those of the definitions that the other side has unchanged."""
        unchanged = set()
        for key, versions in self.definitions.items():
            if [node.shape for node in versions] == [node.shape for node in other.definitions.get(key, [])]:
                unchanged.add(key)
        return [node for node in self.nodes if place(node) not in unchanged]

    @cached_property
    def names(self) -> set[str]:
        return {node.text for node in self.of_kind("name", "member")}

    @cached_property
    def values(self) -> set[Value | None]:
        return {node.value for node in self.of_kind("string", "number")}

    @cached_property
    def definitions(self) -> dict[tuple[str, str], list[Node]]:
        """The named functions and types, by file and scope. Overloads and accessors share a key."""
        found = defaultdict(list)
        for node in self.of_kind("function", "type"):
            if node.name:
                found[place(node)].append(node)
        return dict(found)


@dataclass(frozen=True)
class SourceChange:
    old: Side
    new: Side
    examples: Examples
    complained: Mapping[str, Collection[int]]  # the lines that linters and type checkers named, in the old files
    answers_failure: bool  # whether checks were seen to fail before it

    def is_new(self, node: Node) -> bool:
        """Say whether the change wrote this code, rather than kept or moved it."""
        return node.shape not in self.old.shapes

    def added(self, *kinds: Kind) -> list[Node]:
        return [node for node in self.new.of_kind(*kinds) if self.is_new(node)]

    def gained(self, test: Callable[[Node], bool]) -> Iterator[Node]:
        """Yield a node that passes the test from each definition that has more such nodes than it had."""
        return _surplus(filter(test, self._new_code), filter(test, self._old_code), self.old)

    def lost(self, test: Callable[[Node], bool]) -> Iterator[Node]:
        """Yield an old node that passes the test from each definition that has fewer such nodes now."""
        return _surplus(filter(test, self._old_code), filter(test, self._new_code), self.new)

    @cached_property
    def _old_code(self) -> list[Node]:
        return self.old.outside_definitions_of(self.new)

    @cached_property
    def _new_code(self) -> list[Node]:
        return self.new.outside_definitions_of(self.old)

    @cached_property
    def edited_functions(self) -> list[tuple[Node, Node]]:
        """Each function that was changed, as it was and as it is."""
        pairs: list[tuple[Node, Node]] = []
        for key, versions in self.new.definitions.items():
            earlier = self.old.definitions.get(key, [])
            if len(earlier) == len(versions):
                pairs += zip(earlier, versions, strict=True)
        return [(old, new) for old, new in pairs if old.kind == new.kind == "function" and old.shape != new.shape]

    @cached_property
    def new_functions(self) -> list[Node]:
        return [node for node in self.added("function") if node.name and place(node) not in self.old.definitions]


def place(node: Node) -> tuple[str, str]:
    return node.file.path, node.scope


def _surplus(nodes: Iterable[Node], counterparts: Iterable[Node], other: Side) -> Iterator[Node]:
    """Yield one of the nodes from each definition where they outnumber their counterparts on the other side."""
    found = list(nodes)
    others = Counter(map(place, counterparts))
    if len(found) <= others.total():
        return  # at most, they moved
    extra = Counter(map(place, found)) - others
    # Those that differ most from the other side come first, as they are the ones to point at.
    for node in sorted(found, key=lambda node: _familiarity(node, other)):
        if extra.pop(place(node), 0):
            yield node


def _familiarity(node: Node | None, other: Side) -> int:
    """Count how many levels of the code around a node the other side has too."""
    levels = 0
    while node and node.shape in other.shapes:
        levels += 1
        node = node.parent
    return levels
