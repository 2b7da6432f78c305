"""Source as plain tokens. Faults are placed by these alone, with nothing that the debugger knows."""

import io
import keyword
import re
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Literal

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

Role = Literal["variable", "member", "import", "number", "other"]
_SCRIPT_IMPORT = re.compile(r"require\(|^\s*(?:module\.)?exports\b")


@dataclass(frozen=True)
class Token:
    file: Path
    start: int
    """In bytes."""
    line: int
    text: str
    role: Role

    def replace(self, text: str) -> None:
        data = self.file.read_bytes()
        self.file.write_bytes(data[: self.start] + text.encode() + data[self.start + len(self.text.encode()) :])


def tokens_of(files: list[Path]) -> list[Token]:
    return [token for file in files for token in (_python(file) if file.suffix == ".py" else _script(file))]


def _python(file: Path) -> Iterator[Token]:
    starts = [0, *accumulate(map(len, file.read_bytes().splitlines(keepends=True)))]
    previous, first = "", ""
    for token in tokenize.tokenize(io.BytesIO(file.read_bytes()).readline):
        if token.type == tokenize.NEWLINE:
            first = ""
        elif token.type in (tokenize.NAME, tokenize.OP, tokenize.NUMBER):
            first = first or token.string
            role: Role = "number" if token.type == tokenize.NUMBER else "other"
            if token.type == tokenize.NAME and not keyword.iskeyword(token.string):
                is_member = previous == "." or (previous == "def" and token.line[0].isspace())
                role = "import" if first in ("import", "from") else "member" if is_member else "variable"
            line, column = token.start
            yield Token(file, starts[line - 1] + len(token.line[:column].encode()), line, token.string, role)
            previous = token.string


def _script(file: Path) -> Iterator[Token]:
    data = file.read_bytes()
    lines = data.decode().split("\n")
    root = Parser(Language(tree_sitter_typescript.language_typescript())).parse(data).root_node
    for node in _leaves(root):
        line, text = data.count(b"\n", 0, node.start_byte), data[node.start_byte : node.end_byte].decode()
        role: Role = "number" if node.type == "number" else "other"
        if node.type.endswith(("identifier", "identifier_pattern")):
            role = (
                "import" if _SCRIPT_IMPORT.search(lines[line]) else "member" if "property" in node.type else "variable"
            )
        elif node.type == "string_fragment" and "require(" in lines[line]:
            role = "import"
        if node.type != "comment" and (role != "other" or not node.is_named):
            yield Token(file, node.start_byte, line + 1, text, role)


def _leaves(node: Node) -> Iterator[Node]:
    if not node.children:
        yield node
    for child in node.children:
        yield from _leaves(child)
