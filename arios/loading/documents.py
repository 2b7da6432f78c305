"""Reads TOML, YAML and JSON files as people save them."""

import math
import os
import re
import stat
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

from arios.loading import json_syntax, toml_syntax
from arios.loading.encoding import decode
from arios.loading.limits import MAX_BYTES
from arios.loading.problems import DocumentError, KeyPath, Problem, located, refuse, valid_unicode
from arios.loading.values import plain_values
from arios.schema.base import to_camel
from arios.schema.errors import InvalidInput

SUFFIXES = (".toml", ".yaml", ".yml", ".json", ".jsonc")

_ACCIDENTS = {
    r"^```": "it holds a Markdown fence; remove the ``` lines",
    r"^(?:<{7}|={7}|>{7})": "it holds the markers of a merge conflict; resolve that",
    r"[\u00a0\u202f\u200b\u3000]": "it holds a non-breaking or invisible space; replace that with a plain one",
    r"(?:^|[=:,{\[]) *+[\u201c\u2018]": "it holds curly quotes; replace them with straight ones",
}


class _Syntax(Protocol):
    def parse(self, text: str) -> object: ...

    def key_lines(self, text: str) -> Iterator[tuple[KeyPath, int]]: ...


@dataclass(frozen=True)
class Document:
    """Parsed data that can say where each of its keys stands."""

    source: str
    data: object
    key_lines: Callable[[], Iterator[tuple[KeyPath, int]]] | None = None

    @classmethod
    def of(cls, data: object, source: str) -> "Document":
        """For data that another parser made: the same limits, on a copy."""
        try:
            return cls(valid_unicode(source), plain_values(data))
        except DocumentError as error:
            raise _refusal(valid_unicode(source), error) from None

    def problem(self, path: KeyPath, message: str) -> str:
        """`message` after the file, the line and the keys. Steps of `path` that the user didn't write are left out."""
        return located(self.source, message, self.line(path), self.written(path))

    def line(self, path: KeyPath) -> int | None:
        """The line of the key at `path`, or else of the nearest key that holds it."""
        written = self.written(path)
        lines = (self._lines.get(written[:length]) for length in range(len(written), 0, -1))
        return next(filter(None, lines), None)

    def refuse(self, problems: Iterable[Problem]) -> None:
        """Raises if there is any problem, with all of them in the order of their lines."""

        def position(problem: Problem) -> float:
            return math.inf if problem.path is None else self.line(problem.path) or 0

        ordered = sorted(problems, key=position)
        refuse(message if path is None else self.problem(path, message) for path, message in ordered)

    def written(self, path: KeyPath) -> KeyPath:
        """`path` as the user spelt it."""
        written: KeyPath = ()
        value = self.data
        for key in path:
            if isinstance(value, dict) and isinstance(key, str):
                spelling = next((name for name in (key, to_camel(key)) if name in value), None)
                if spelling is not None:
                    written, value = (*written, spelling), value[spelling]
            elif isinstance(value, list) and isinstance(key, int) and key < len(value):
                written, value = (*written, key), value[key]
        return written

    @cached_property
    def _lines(self) -> dict[KeyPath, int]:
        return dict(self.key_lines()) if self.key_lines else {}


def read_text(path: Path, source: str | None = None) -> str:
    """`source` is the file's name in messages."""
    source = source or display_path(path)
    try:
        return decode(_read_bytes(path))
    except DocumentError as error:
        raise _refusal(source, error) from None


def read_document(path: Path, text_scalars: bool = True) -> object:
    """With `text_scalars`, YAML's unquoted values stay as typed, for a model to convert."""
    return open_document(path, text_scalars=text_scalars).data


def open_document(path: Path, source: str | None = None, text_scalars: bool = True) -> Document:
    source = source or display_path(path)
    text = read_text(path, source)
    try:
        syntax = _syntax_of(path)
        data = plain_values(syntax.parse(text), "model" if text_scalars else "typed")
    except DocumentError as error:
        if error.line and error.message.startswith("is not valid") and (cause := _pasting_accident(text, error.line)):
            error.message = f"{error.message.partition(' (')[0]}: {cause}"
        raise _refusal(source, error) from None
    return Document(source, data, lambda: syntax.key_lines(text))


def find_document(folder: Path, stem: str, suffixes: Collection[str] = SUFFIXES) -> Path | None:
    """The one file named `stem` with one of `suffixes`, in either case."""
    found = [path for path in documents_in(folder, suffixes) if path.stem == stem]
    if len(found) > 1:
        names = " and ".join(map(display_path, found))
        raise InvalidInput(f"`{stem}` is ambiguous: {names} both exist; remove or rename all but one")
    return found[0] if found else None


def documents_in(folder: Path, suffixes: Collection[str] = SUFFIXES) -> list[Path]:
    return [path for path in list_folder(folder) if path.suffix.lower() in suffixes]


def list_folder(folder: Path) -> list[Path]:
    """Nothing if there is no such folder."""
    try:
        return sorted(folder.iterdir()) if os.path.isdir(folder) else []
    except OSError as error:
        raise InvalidInput(
            f"{display_path(folder)}: can't be listed ({error.strerror}); check its permissions"
        ) from None


def display_path(path: Path, project: Path | None = None) -> str:
    """Relative to the project, by default the current folder, if it lies there."""
    base = project or Path.cwd()
    return valid_unicode(str(path.relative_to(base) if path.is_relative_to(base) else path))


def _read_bytes(path: Path) -> bytes:
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise DocumentError("is a folder; give a file")
        if not stat.S_ISREG(mode):
            raise DocumentError("is not a regular file; save its contents to a file and give that")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise DocumentError("no such file; check the path") from None
    except OSError as error:
        raise DocumentError(f"can't be read ({error.strerror}); check the path and its permissions") from None
    if len(data) > MAX_BYTES:
        raise DocumentError(f"is larger than the limit of {MAX_BYTES // 2**20} MB; split it up")
    return data


def _syntax_of(path: Path) -> _Syntax:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise DocumentError("its format is unknown; give it the extension .toml, .yaml or .json")
    if suffix in (".yaml", ".yml"):
        from arios.loading import yaml_syntax

        return yaml_syntax
    if suffix == ".toml":
        return toml_syntax
    return json_syntax


def _pasting_accident(text: str, line: int) -> str | None:
    """A cause that is hard to see, on the line where the parser stopped or the last one before it that has text."""
    nearby = "\n".join([each for each in text.split("\n")[:line] if each.strip(" \t")][-2:])
    if not text.strip():
        return "the file is empty; fill it in or remove it"
    return next((cause for pattern, cause in _ACCIDENTS.items() if re.search(pattern, nearby, re.MULTILINE)), None)


def _refusal(source: str, error: DocumentError) -> InvalidInput:
    return InvalidInput(located(source, error.message, error.line, error.path))
