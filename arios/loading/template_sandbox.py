"""Jinja, held to what a prompt needs: no files, no macros, and bounded loops and output."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sized
from functools import lru_cache, partial
from itertools import count, groupby
from typing import Any

import jinja2
from jinja2 import meta, nodes
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from arios.loading.limits import MAX_CHARACTERS
from arios.loading.problems import shorten
from arios.loading.template_names import TemplateError, TemplateNames, identifier
from arios.process.limited_computation import ComputationFailed, compute_within_limits

MAX_LOOPS = 100_000
MAX_SECONDS = 3
MAX_MEGABYTES = 512

_TABLES = ("step_outputs", "vars")
_TABLE_KEY = re.compile(r"(?<![\w.])(step_outputs|vars)\.(\w++(?:-\w++)*+)(?!\()")
_HYPHENATED = re.compile(r"(?<![\w.])(?<!\w-)\w++(?:-\w++)*+")
# `${#items[@]}`, Markdown's `{#anchor}` and Svelte's `{#if ready}` would open a comment that swallows what follows.
_NOT_A_COMMENT = re.compile(r"(?<=\$)\{(?=#)|\{(?=#(?![\s{+-])[^{}\n]*+(?<![^{]#)\})")
_LITERAL_BRACE = "{\ufdd0"
_TEXT_TOKENS = {"data", "string", "comment"}
_FORBIDDEN = (nodes.Macro, nodes.CallBlock, nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends, nodes.Block)
_TOO_LARGE = f"its result would pass {MAX_CHARACTERS // 2**20} MB"
_ROUNDS = "loop rounds"


class _Table(Mapping[str, object]):
    """Reads values only on demand. Left to Jinja, a missing key such as "items" would give the method of that name."""

    def __init__(self, values: Mapping[str, object]) -> None:
        self._values = values

    def __getitem__(self, key: str) -> object:
        if key in self._values:
            return self._values[key]
        spellings = (name for name in self._values if identifier(name) == identifier(str(key)))
        return next((self._values[name] for name in spellings), _UNSET)

    def __contains__(self, key: object) -> bool:
        return key in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(dict(self._values))


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "+"})

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        sizes = [len(side) if isinstance(side, Sized) else abs(side) for side in (left, right)]
        if operator == "**" and (sizes[0] > 10**9 or sizes[1] > 100):
            raise OverflowError(_TOO_LARGE)
        if operator == "*" and sizes[0] * sizes[1] > (MAX_CHARACTERS if _has_length(left, right) else 10**100):
            raise OverflowError(_TOO_LARGE)
        return _bounded(context, super().call_binop(context, operator, left, right))

    def unsafe_undefined(self, obj: Any, attribute: str) -> jinja2.Undefined:
        raise jinja2.exceptions.SecurityError(f"the attribute `{attribute}` is out of bounds")


def _has_length(*values: object) -> bool:
    return any(isinstance(value, Sized) for value in values)


@jinja2.pass_context
def _counted(context: Context, items: Iterable[object]) -> Iterator[object]:
    for item in items:
        if next(context[_ROUNDS]) >= MAX_LOOPS:
            raise OverflowError(f"it loops more than {MAX_LOOPS:,} times")
        yield item


@jinja2.pass_context
def _bounded(context: Context, value: object) -> object:
    if isinstance(value, Sized) and len(value) > MAX_CHARACTERS:
        raise OverflowError(_TOO_LARGE)
    return value


_UNSET = jinja2.ChainableUndefined()
_JINJA = _Sandbox(
    undefined=jinja2.ChainableUndefined,
    keep_trailing_newline=True,
    optimized=False,
    # Asking for the context keeps Jinja from working out expressions while it compiles, where nothing bounds them.
    finalize=jinja2.pass_context(lambda _, value: "" if value is None else value),
)
_JINJA.globals = {"range": _JINJA.globals["range"]}
_JINJA.filters |= {"counted": _counted, "bounded": _bounded}


def render(template: str, values: Mapping[str, object]) -> str:
    compiled, names = _compile(template), names_in(template)
    context: dict[str, object] = {_ROUNDS: count()}
    variables = values.get("vars")
    for table in (variables, values):
        if isinstance(table, Mapping):
            context |= {identifier(name): table[name] for name in table if identifier(name) in names.bare}
    for name in _TABLES:
        if isinstance(table := context.get(name, {}), Mapping):
            context[name] = _Table(table)
    try:
        # Filters and the methods of strings have too many ways to run away for a check of each.
        return compute_within_limits(partial(_generate, compiled, context), MAX_SECONDS, MAX_MEGABYTES)
    except ComputationFailed as error:
        cause = shorten(str(error), 200)
        raise TemplateError(f"the template `{shorten(template)}` can't be rendered: {cause}; correct it") from None


def _generate(template: jinja2.Template, context: Mapping[str, object]) -> str:
    pieces = []
    length = 0
    for piece in template.generate(context):
        pieces.append(piece)
        length += len(piece)
        if length > MAX_CHARACTERS:
            raise OverflowError(_TOO_LARGE)
    return "".join(pieces)


@lru_cache(maxsize=256)
def names_in(template: str) -> TemplateNames:
    tree = _parse(template)
    keys: dict[str, list[str]] = {table: [] for table in _TABLES}
    for node in tree.find_all(nodes.Getitem):
        if isinstance(node.node, nodes.Name) and node.node.name in keys and isinstance(node.arg, nodes.Const):
            keys[node.node.name].append(str(node.arg.value))
    # `find_undeclared_variables` would work out constant expressions, here where nothing bounds them.
    tracker = meta.TrackingCodeGenerator(_JINJA)
    tracker.optimizer = None
    try:
        tracker.visit(tree)
    except (jinja2.TemplateSyntaxError, RecursionError) as error:
        raise _unreadable(error) from None
    # A name that is set in only one branch counts as undeclared for Jinja.
    bare = tracker.undeclared_identifiers
    bare -= {node.name for node in tree.find_all(nodes.Name) if node.ctx == "store"} - bare.intersection(_TABLES)
    return TemplateNames(tuple(sorted(bare)), *(tuple(dict.fromkeys(keys[table])) for table in _TABLES))


@lru_cache(maxsize=256)
def _compile(template: str) -> jinja2.Template:
    tree = _parse(template)
    for loop in tree.find_all(nodes.For):
        loop.iter = _filtered(loop.iter, "counted")
    for assignment in tree.find_all(nodes.Assign):
        assignment.node = _filtered(assignment.node, "bounded")
    try:
        return _JINJA.from_string(tree.set_environment(_JINJA))  # type: ignore[arg-type]
    except (jinja2.TemplateSyntaxError, RecursionError, SyntaxError) as error:
        raise _unreadable(error) from None


def _filtered(expression: nodes.Node, name: str) -> nodes.Filter:
    return nodes.Filter(expression, name, [], [], None, None, lineno=expression.lineno)


def _parse(template: str) -> nodes.Template:
    try:
        tree = _JINJA.parse(_with_our_names(_NOT_A_COMMENT.sub(_LITERAL_BRACE, template)))
        if any(tree.find(kind) for kind in _FORBIDDEN) or any(loop.recursive for loop in tree.find_all(nodes.For)):
            raise TemplateError("templates have no macros, blocks, includes or recursion; write the text out")
    except (jinja2.TemplateSyntaxError, RecursionError, ValueError) as error:
        raise _unreadable(error) from None
    _restore_braces(tree)
    # Jinja would work out the argument of `autoescape` while it compiles.
    for modifier in tree.find_all(nodes.EvalContextModifier):
        for option in modifier.options:
            option.value = _filtered(option.value, "bounded")
    return tree.set_environment(_JINJA)  # type: ignore[return-value]


def _restore_braces(tree: nodes.Template) -> None:
    for text in tree.find_all(nodes.TemplateData):
        text.data = text.data.replace(_LITERAL_BRACE, "{")
    for constant in tree.find_all(nodes.Const):
        if isinstance(constant.value, str):
            constant.value = constant.value.replace(_LITERAL_BRACE, "{")


def _with_our_names(template: str) -> str:
    """Jinja reads `run-tests` as a subtraction, so step ids are rewritten wherever they stand in code."""
    pieces = []
    for is_text, tokens in groupby(_JINJA.lex(template), lambda token: token[1] in _TEXT_TOKENS):
        piece = "".join(token[2] for token in tokens)
        if not is_text:
            parts = _TABLE_KEY.split(piece)
            parts[0::3] = [_HYPHENATED.sub(_as_name, code) for code in parts[0::3]]
            parts[2::3] = [f'["{key}"]' for key in parts[2::3]]
            piece = "".join(parts)
        pieces.append(piece)
    return "".join(pieces)


def _as_name(match: re.Match[str]) -> str:
    is_arithmetic = re.fullmatch(r"\d+(?:e\d*)?", match[0].rpartition("-")[2])
    return match[0] if is_arithmetic else identifier(match[0])


def _unreadable(error: Exception) -> TemplateError:
    cause = (
        f"line {error.lineno}: {shorten(str(error.message), 200)}"
        if isinstance(error, jinja2.TemplateSyntaxError)
        else "too complex"
    )
    return TemplateError(
        f"the template can't be read ({cause}); correct it, or put plain text in {{% raw %}}...{{% endraw %}}"
    )
