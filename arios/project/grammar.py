"""How to read a language's syntax tree: which nodes play which part, and which idioms mean what."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from arios.project.source import NOTHING

Kind = Literal[
    "function",
    "parameters",
    "type",  # a class, interface, struct or other named type, or a block of its methods
    "annotation",
    "block",
    "branch",  # an `if`, as a statement or as an expression
    "case",  # one arm of a switch or a match
    "loop",
    "return",
    "raise",
    "handler",
    "call",
    "assignment",
    "operation",
    "list",
    "pair",
    "string",
    "number",
    "constant",  # true, false, null, and a statement that does nothing
    "name",
    "member",  # the name of a field or method
    "import",
    "attribute",  # a decorator or a Rust attribute
    "comment",
    "wrapper",  # only groups its children, which take its place
    "other",
]


class Grammar(NamedTuple):
    """A tree-sitter grammar in neutral terms. The patterns are matched at the start of a node's text."""

    package: str  # imported on first use
    kinds: Mapping[Kind, str]  # the grammar's node types, with spaces between them
    loader: str = "language"  # the package's function that gives the grammar
    loaders: Mapping[str, str] = {}  # others, by the suffix of the file
    # Field names for the children of a node type, in order, where the grammar gives none.
    fields: Mapping[str, tuple[str, ...]] = {}
    receivers: str = ""  # the names by which a method knows its object
    plain_calls: str = ""  # functions and methods that only wrap or convert their argument
    logging: str = NOTHING  # a call that only prints
    no_effect: str = NOTHING  # a statement that only marks a variable as used; it must match in full
    failure: str = NOTHING  # a call or a return that reports an error
    unfinished: str = NOTHING  # a statement that stands for code yet to be written
    catch_all: str = NOTHING  # a handler, branch or case that takes errors of every kind
    discard: str = NOTHING  # a call or an assignment that drops an error
    loose_type: str = NOTHING  # a type that anything fits; it must match in full
    type_escape: str = NOTHING  # an expression that the type checker has to believe; it must match in full
    test_probe: str = NOTHING  # code that finds out whether tests are running, or that only tests should use
    private: str = NOTHING  # a definition that other packages can't use
