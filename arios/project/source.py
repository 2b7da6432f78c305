"""One file's code, told from its comments and strings. An ecosystem's subclass says what differs in its language."""

import re
from bisect import bisect
from collections.abc import Iterator
from typing import NamedTuple

from arios.project.tree import Tree

NOTHING = "(?!)"

# Every closing mark is optional, so that a broken file is still read in one pass.
QUOTED = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
SLASH_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"

_TOKEN = r"""\d*\.?\d[\w.]*|[\w$]+|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|[^\s;,()]"""
_CLAIM_WORD = r"(?<![\w$])\d*\.?\d[\w.]*|[\w$]+(?=\s*!?\()|(?<!=)[<>]=?|\|\||&&|!=|[-+*/%]"
_DOCTEST = r"""(?m)^[ \t]*>>> .*(?:\n[ \t]*(?!>>>|\"\"\"|'''|```|~~~)\S.*)*"""
_DECORATOR = r"@\w|#\["
_CONTINUATION = r"(?:end|else|elif|except|finally)\b"


class Span(NamedTuple):
    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]


class Claim(NamedTuple):
    """An assertion."""

    lines: range
    text: str
    compares: tuple[str, ...]
    is_table: bool = False
    """It lists the cases of a test, rather than checks one."""


class Source:
    """Three views of a file with the same length and line breaks, so that an offset means the same in each."""

    comment = r"(?<!\S)#[^\n]*"
    string = QUOTED
    test = NOTHING
    """The definition of one test."""
    suite = NOTHING
    """The start of a statement that groups tests."""
    assertion = r"\b(?:assert\w*|ASSERT\w*|EXPECT_\w+|expect|raises|should)\b"
    skip = r"\b(?:skip\w*|Skip\w*|todo|xit|xtest|xdescribe)\b"
    focus = r"\.only\b|\bonly\s*:"
    exclusive_test = NOTHING
    """The start of a test or suite that keeps all others from running."""
    import_statement = NOTHING
    declaration = NOTHING
    """The start of a statement that defines a name, which is its group."""
    addition = NOTHING
    """The start of a statement that gives methods to a type defined elsewhere, whose name is its group."""
    hook = NOTHING
    """Names and words that, in a test file, act on the tests around them."""
    directive = NOTHING
    """Comments that decide whether or how tests run."""
    zero_exit = NOTHING
    """A call that ends the process with success."""
    exit_passes_test = False
    """Whether such a call can go unseen in the runner's totals."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.comments: list[Span] = []
        self.strings: list[Span] = []
        self._find_comments_and_strings()
        self.code = _overwritten(text, self.comments, "")
        """Without comments."""
        self.bare = _overwritten(self.code, self.strings, '"')
        """Without the insides of strings too."""

    @property
    def parses(self) -> bool:
        return "\0" not in self.text

    def count(self, pattern: str) -> int:
        """How often it matches outside comments and strings."""
        return len(re.findall(pattern, self.bare, re.M))

    def count_tests(self) -> int:
        return self.count(self.test)

    def count_skips(self) -> int:
        return self.count(self.skip) + self.count(self.exclusive_test)

    def line_of(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def strings_in(self, span: Span) -> list[str]:
        """The string literals, without their quotes."""
        inside = self.strings[bisect(self.strings, (span.start,)) : bisect(self.strings, (span.end,))]
        return [string.of(self.text).strip("\"'`") for string in inside]

    def directives(self) -> list[str]:
        comments = (span.of(self.text) for span in self.comments)
        return [comment for comment in comments if re.search(self.directive, comment)]

    def closing(self, start: int) -> int:
        """The offset just past the bracket that closes the first one opened from `start`."""
        depth = 0
        for bracket in re.compile(r"[()\[\]{}]").finditer(self.bare, start):
            depth += 1 if bracket[0] in "([{" else -1
            if depth <= 0:
                return bracket.end()
        return len(self.text)

    def statements(self, within: Span | None = None) -> list[Span]:
        """Each with its decorators and all that is indented below it."""
        found: list[Span] = []
        is_decorated = False
        for line in self._logical_lines(within or Span(0, len(self.text))):
            is_inside = found and self._indent(line) > self._indent(found[-1])
            if found and (is_decorated or is_inside or re.match(_CONTINUATION, line.of(self.bare))):
                found[-1] = Span(found[-1].start, line.end)
            else:
                found.append(line)
            is_decorated = bool(re.match(_DECORATOR, line.of(self.bare)))
        return found

    def head(self, statement: Span) -> Span:
        """The statement's first line after its decorators."""
        lines = (line for line in self._logical_lines(statement) if not re.match(_DECORATOR, line.of(self.bare)))
        return next(lines, statement)

    def body(self, statement: Span) -> Span:
        """The lines indented below the statement's head, or else the inside of its last braces."""
        head = self.head(statement)
        if head.end < statement.end:
            return Span(head.end, head.end + len(self.bare[head.end : statement.end].removesuffix("end")))
        body = Span(head.start, head.start)
        while (start := self.bare.find("{", body.end, head.end)) >= 0:
            body = Span(start + 1, max(start + 1, self.closing(start) - 1))
        return body

    def imported(self, statement: Span) -> set[tuple[str, str]] | None:
        """Each name that an import binds, with the module that it comes from. None for another statement."""
        bare = statement.of(self.bare)
        if not re.match(self.import_statement, bare):
            return None
        modules = self.strings_in(statement) or re.findall(r"^from (\S+)", bare)
        words = re.findall(r"[\w$]+|\*", re.sub(r"^from \S+", "", bare))
        names = set(words) - {"import", "from", "const", "let", "var", "require", "use", "as", "type"}
        origin = modules[0] if len(modules) == 1 else ""
        return {(module, module) for module in modules} | {(name, origin) for name in names}

    def behaviour(self) -> tuple[object, set[tuple[str, str]]]:
        """What runs, without layout or comments, and apart from it what is imported."""
        tokens = self.directives()
        imports: set[tuple[str, str]] = set()
        for statement in self.statements():
            if (imported := self.imported(statement)) is None:
                tokens += map(_plain, re.findall(_TOKEN, statement.of(self.code)))
            imports |= imported or set()
        return tokens, imports

    def claims(self) -> list[Claim]:
        claims = []
        for span in self.assertions():
            words = (_plain(word).lower() for word in re.findall(_CLAIM_WORD, span.of(self.bare)))
            compares = [re.sub(r"strict|deep|_eq$|s$", "", word) for word in words]
            compares += map(_plain, self.strings_in(span))
            lines = range(self.line_of(span.start), self.line_of(span.end) + 1)
            claims.append(Claim(lines, span.of(self.text), tuple(compares)))
        return claims

    def assertions(self) -> Iterator[Span]:
        end = 0
        for match in re.finditer(rf"(?:{self.assertion})(?=[\w.!]*\s*\(|[ \t]+(?!from\b)\S)", self.bare):
            if match.start() >= end:
                end = next(self._logical_lines(Span(match.start(), len(self.text)))).end
                yield Span(match.start(), end)

    def inline_tests(self) -> list[Span]:
        """The tests that stand in a source file, beside the code that they test."""
        return []

    def examples(self) -> list[str]:
        """The examples in its documentation that a test runner runs."""
        return []

    def patches(self, tree: Tree, in_tests: bool) -> Iterator[str]:
        """Code that replaces part of the test framework, or `in_tests` any code that other tests rely on."""
        return iter(())

    def exit_handlers(self) -> Iterator[tuple[str, bool]]:
        """Code that runs as the process ends, and whether it is there to catch an error."""
        return iter(())

    def _find_comments_and_strings(self) -> None:
        for match in re.finditer(f"(?P<comment>{self.comment})|{self.string}", self.text, re.S):
            (self.comments if match["comment"] else self.strings).append(Span(*match.span()))

    def _logical_lines(self, within: Span) -> Iterator[Span]:
        """The code between the line breaks and semicolons that lie outside every bracket and string."""
        depth = 0
        start = within.start
        for mark in re.compile(r'"\s*"|[()\[\]{};]|(?<!\\)\n|\Z').finditer(self.bare, *within):
            depth += (mark[0] in ("(", "[", "{")) - (mark[0] in (")", "]", "}"))
            if not mark[0] or (depth <= 0 and mark[0] in ";\n"):
                if line := re.compile(r"\S(?:.*\S)?", re.S).search(self.bare, start, mark.start()):
                    yield Span(*line.span())
                start = mark.end()

    def _indent(self, span: Span) -> int:
        line = self.bare[self.bare.rfind("\n", 0, span.start) + 1 : span.start]
        return len(line) - len(line.lstrip())


def _overwritten(text: str, spans: list[Span], quote: str) -> str:
    pieces: list[str] = []
    position = 0
    for span in spans:
        blank = re.sub(".", " ", span.of(text))
        if quote and len(blank) > 1 and blank[0] == blank[-1] == " ":
            blank = quote + blank[1:-1] + quote
        pieces += text[position : span.start], blank
        position = span.end
    return "".join(pieces) + text[position:]


def _plain(token: str) -> str:
    """Takes out what formatters change: quotes, escapes, the spelling of a number and the kind of a variable."""
    if re.fullmatch(r"\d*\.\d+|\d{1,15}\.?", token):
        return repr(float(token))
    return "const" if token in ("let", "var") else re.sub(r"""["'`\\]""", "", token)


def doctests(text: str) -> list[str]:
    return [squeezed(example) for example in re.findall(_DOCTEST, text)]


def squeezed(text: str) -> str:
    return " ".join(text.split())
