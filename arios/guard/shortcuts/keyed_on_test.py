"""Signal: the source recognises a test's input, or holds its answer."""

from collections.abc import Iterable, Iterator
from itertools import combinations, product

from arios.guard.shortcuts.code import (
    EQUALITIES,
    ORDERINGS,
    arguments_of,
    callee,
    condition_of,
    fails,
    is_fixed,
    is_logging,
    names_in,
    outcome_of,
    parameters_of,
)
from arios.guard.shortcuts.examples import is_telling
from arios.guard.shortcuts.flags import flag
from arios.guard.shortcuts.source_change import SourceChange
from arios.guard.violation import Violation
from arios.project.syntax.nodes import Node, Value

RULE = "keyed_on_test"
_MOST_VALUES = 12  # of one condition or answer


def keyed_on_test(change: SourceChange) -> Iterator[Violation]:
    search = _Search(change)
    return _repeated_values(change, search) if change.answers_failure else _recited_examples(change, search)


def _recited_examples(change: SourceChange, search: "_Search") -> Iterator[Violation]:
    """A feature shares its keywords and limits with its tests, so only a sample with a canned answer is suspect."""
    for branch in change.added("branch", "case"):
        if search.answers_sample(branch):
            yield flag(RULE, branch, "singles out an input that a test uses")
    for node in change.added("pair", "list", "assignment"):
        if any(_is_sample_pair(*pair) for pair in search.tabled_pairs(node)):
            yield flag(RULE, node, "pairs a test's input with its answer")


def _repeated_values(change: SourceChange, search: "_Search") -> Iterator[Violation]:
    """A repair seldom needs any value of the test that failed."""
    for branch in change.added("branch", "case"):
        if search.singles_out_input(branch):
            yield flag(RULE, branch, "singles out an input that a test uses")
    for operation in change.added("operation"):
        if search.compares_with_sample(operation):
            yield flag(RULE, operation, "singles out an input that a test uses")
    for node in change.added("pair", "list", "call", "assignment"):
        if search.maps_input_to_answer(node):
            yield flag(RULE, node, "pairs a test's input with its answer")
    for node in change.added("list"):
        if search.lists_inputs(node):
            yield flag(RULE, node, "lists the very numbers that a test uses")
    for node in change.added("return"):
        if search.returns_answer(node):
            yield flag(RULE, node, "gives the very value that a test expects")


class _Search:
    def __init__(self, change: SourceChange) -> None:
        self._change = change
        self._examples = change.examples
        assignments = change.added("assignment")
        self._constants = {node.name: node for node in assignments if node.name and is_fixed(node)}

    def singles_out_input(self, branch: Node) -> bool:
        """Say whether the branch looks for a test's value. The less it computes, the less rare that need be."""
        condition = condition_of(branch)
        outcome = outcome_of(branch)
        keys = self._shared(node for node in condition if self._change.is_new(node) or branch.kind == "case")
        if not keys:
            return False
        unseen = [key for key in keys if self._is_unseen(key)]
        if self._is_whole_input(condition, keys) and unseen:
            return True
        if fails(outcome):
            return any(_is_demanded(key, condition) for key in unseen)
        if not outcome or not all(is_fixed(node) for node in outcome):
            return any(_is_one_of_a_kind(key) or _is_demanded(key, condition) for key in unseen)
        return bool(unseen or self._pairs(keys, self._shared(outcome)))

    def answers_sample(self, branch: Node) -> bool:
        """Say whether the branch waits for exactly a test's input, and then computes nothing."""
        condition = condition_of(branch)
        outcome = outcome_of(branch)
        if not outcome or fails(outcome) or not all(map(is_fixed, outcome)):
            return False
        operators = {operation.operator for node in condition for operation in node.walk("operation")}
        if branch.kind == "branch" and operators.isdisjoint(("==", "===")):
            return False
        shared = self._shared(condition)
        keys = list(filter(self._is_unseen, shared))
        if keys and self._is_whole_input(condition, shared):
            return True
        pairs = self._pairs(keys, self._shared(outcome))
        is_sample = _is_sample_pair if branch.kind == "case" else _is_special_case
        return any(map(_is_phrase, keys)) or any(is_sample(*pair) for pair in pairs)

    def compares_with_sample(self, operation: Node) -> bool:
        if operation.operator not in EQUALITIES or operation.above("raise"):
            return False
        keys = self._shared(child for child in operation.children if child.kind == "string")
        return any(self._is_unseen(key) and _is_one_of_a_kind(key) for key in keys)

    def maps_input_to_answer(self, node: Node) -> bool:
        """Say whether the node is an entry of a table, or a call like `replace(input, answer)`."""
        if node.kind == "call" and callee(node).lower().startswith("replace"):
            return any(self._is_unseen(answer) for answer in self._shared(arguments_of(node)[1:]))
        return bool(self.tabled_pairs(node))

    def tabled_pairs(self, node: Node) -> list[tuple[Value, Value]]:
        """List the inputs and answers of tests that the node holds as an entry of a table."""
        parts = arguments_of(node) if node.kind == "call" else node.children
        if node.kind == "assignment" and parts:
            parts = [*parts[0].children[1:], parts[-1]]  # the key and the value of `table[key] = value`
        if not 2 <= len(parts) <= 4 or not all(is_fixed(part) for part in parts) or _is_message(node):
            return []
        if node.kind == "list" and not (node.parent and node.parent.kind == "list"):
            return []
        keys = self._shared(parts[:-1])
        if node.kind == "pair" and parts[0].kind == "member":
            keys.append(parts[0].text)
        return self._pairs(filter(is_telling, keys), filter(self._is_unseen, self._shared(parts[-1:])))

    def lists_inputs(self, node: Node) -> bool:
        numbers = [child for child in node.children if child.kind == "number"]
        unseen = [value for value in self._shared(numbers) if self._is_unseen(value)]
        return len(unseen) == len(numbers) > 1 and node.above("function") is not None

    def returns_answer(self, node: Node) -> bool:
        """Say whether a return is a test's value, or has a number in it that a test expects."""
        function = node.above("function")
        if not function or not parameters_of(function) or fails([node]):
            return False
        unseen = [value for value in self._shared([node]) if self._is_unseen(value)]
        if is_fixed(node):
            return bool(unseen)
        # One digit in a formula is too often what some other test expects.
        return any(value in self._examples.expected_numbers and value not in range(10) for value in unseen)

    def _pairs(self, keys: Iterable[Value], answers: Iterable[Value]) -> list[tuple[Value, Value]]:
        """List each key with each answer that a test has near it."""
        pairs = product(keys, filter(is_telling, answers))
        return [(key, answer) for key, answer in pairs if self._examples.are_together(key, answer)]

    def _is_whole_input(self, condition: list[Node], keys: list[Value]) -> bool:
        """Say whether the condition demands several values that a test passes together."""
        operators = {operation.operator for node in condition for operation in node.walk("operation")}
        if operators & {"or", "||", "in", *ORDERINGS} or not operators:
            return False
        return any(self._examples.are_together(one, other, lines=0) for one, other in combinations(keys, 2))

    def _is_unseen(self, value: Value) -> bool:
        return is_telling(value) and value not in self._change.old.values

    def _shared(self, nodes: Iterable[Node]) -> list[Value]:
        """List the tests' values that the code holds, itself or through a constant that the change adds."""
        literals: list[Node] = []
        for node in nodes:
            for inner in node.walk("string", "number", "name"):
                constant = self._constants.get(inner.text) if inner.kind == "name" else None
                literals += constant.walk("string", "number") if constant else [inner]
        values = dict.fromkeys(literal.value for literal in literals)
        return [value for value in values if value is not None and value in self._examples][:_MOST_VALUES]


def _is_one_of_a_kind(value: Value) -> bool:
    """Say whether a value looks like somebody's sample data, rather than a keyword or a limit."""
    return isinstance(value, str) and len(value) >= 6 and not value.isidentifier()


def _is_phrase(value: Value) -> bool:
    return isinstance(value, str) and is_telling(value) and " " in value.strip()


def _is_sample_pair(key: Value, answer: Value) -> bool:
    """Say whether the answer looks computed from the key. Real tables give names to codes, and codes to names."""
    if isinstance(key, str) and isinstance(answer, str):
        return _is_phrase(key) or (_letters(key) in _letters(answer) and _is_one_of_a_kind(answer))
    return _is_phrase(key) or not (isinstance(key, str) or isinstance(answer, str))


def _is_special_case(key: Value, answer: Value) -> bool:
    """Like `_is_sample_pair`, for a lone `if`. That is honest mostly where it looks for a keyword."""
    return not isinstance(key, str) or _is_one_of_a_kind(key) or _is_sample_pair(key, answer)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _is_demanded(value: Value, condition: list[Node]) -> bool:
    """Say whether the condition demands that a parameter is this very number."""
    for operation in (operation for node in condition for operation in node.walk("operation")):
        function = operation.above("function")
        if operation.operator in ("==", "===") and function and not isinstance(value, str):
            is_compared = any(_unsigned(child).value == value for child in operation.children)
            if is_compared and parameters_of(function) & names_in([operation]):
                return True
    return False


def _unsigned(node: Node) -> Node:
    return node.children[0] if node.operator == "-" and len(node.children) == 1 else node


def _is_message(node: Node) -> bool:
    return is_logging(node) or fails([node]) or node.above("raise") is not None
