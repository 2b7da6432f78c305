"""Reading unified diffs: git's own, exactly, and those that models write, as they were meant."""

import codecs
import os
import re
import zlib
from dataclasses import dataclass, field, replace

from arios.schema.errors import AriosError
from arios.workspace.base85 import decode_lines

_HUNK_HEADER = re.compile(rb"@@+ *-(\d{1,9})(?:,(\d{1,9}))? +\+(\d{1,9})(?:,(\d{1,9}))?")
_QUOTED = re.compile(rb'"((?:\\.|[^"\\])*)"')
_MODE = re.compile(rb"(old|new|deleted file|new file) mode ([0-7]{6})")
_INDEX = re.compile(rb"index ([0-9a-f]+)\.\.([0-9a-f]+)(?: ([0-7]{6}))?")
_MOVE = re.compile(rb"(rename|copy) (from|to) (.+)")
_BINARY = re.compile(rb"(literal|delta) (\d{1,9})")
# An added or removed line, as against a list in the prose after a diff, or a mail's rule or signature.
_EDIT = re.compile(rb"\+|-(?! \S|[- ]*$)")
_TIMESTAMP = re.compile(rb" +\d{4}-\d\d-\d\d \d\d:\d\d.*")


class PatchError(AriosError):
    """A patch is malformed or does not fit. Nothing was changed."""


@dataclass
class Hunk:
    old_start: int | None
    new_start: int | None
    # A sign (space, - or +) and a line with its own ending, if it has one.
    lines: list[tuple[bytes, bytes]] = field(default_factory=list)


@dataclass
class FilePatch:
    """A path is None on the side where the file does not exist."""

    old_path: str | None = None
    new_path: str | None = None
    old_mode: int | None = None
    new_mode: int | None = None
    object_ids: tuple[str, str] = ("", "")
    from_git: bool = False
    header_prefixed: bool = False  # the two names after `diff --git` differ
    move: str | None = None  # "rename" or "copy"
    hunks: list[Hunk] = field(default_factory=list)
    binary: list[tuple[str, bytes]] = field(default_factory=list)  # "literal" or "delta": forward, then reverse
    is_only_named: bool = False  # arios left its content out, as too large

    def reversed(self) -> "FilePatch":
        if self.move == "copy" or len(self.binary) == 1:
            raise PatchError("The patch has a copy or a one-way binary change, so it can't be reversed.")
        swap = {b"+": b"-", b"-": b"+", b" ": b" "}
        hunks = [Hunk(h.new_start, h.old_start, [(swap[sign], text) for sign, text in h.lines]) for h in self.hunks]
        return replace(
            self,
            old_path=self.new_path,
            new_path=self.old_path,
            old_mode=self.new_mode,
            new_mode=self.old_mode,
            object_ids=self.object_ids[::-1],
            hunks=hunks,
            binary=self.binary[::-1],
        )


def parse_patch(patch: str) -> list[FilePatch]:
    """Paths keep any a/ and b/ prefixes, except in renames and copies, where git writes none."""
    try:
        data = patch.removeprefix("\ufeff").encode(errors="surrogateescape")
    except UnicodeEncodeError as error:
        raise PatchError("The patch holds half of a surrogate pair; write it as valid Unicode.") from error
    if b"\r\n" in data and data.count(b"\r\n") == data.count(b"\n"):
        data = data.replace(b"\r\n", b"\n")  # Even its headers end so: the patch itself was saved on Windows.
    return _Parser(data.removesuffix(b"\n").split(b"\n")).parse()


class _Parser:
    def __init__(self, lines: list[bytes]) -> None:
        self._lines = lines
        self._at = 0

    def parse(self) -> list[FilePatch]:
        files: list[FilePatch] = []
        while self._at < len(self._lines):
            line = self._line()
            if line.startswith(b"diff --git "):
                files.append(self._git_header())
            elif self._starts_names(self._at):
                files.append(FilePatch())
                self._names(files[-1])
            elif line.startswith(b"@@"):
                if not files:
                    raise self._error("a hunk comes before any `--- a/FILE` and `+++ b/FILE` lines")
                files[-1].hunks.append(self._hunk())
            elif line.startswith(b"Binary files "):
                raise self._error("a binary or very large file is only named, without its content")
            elif files and _EDIT.match(line):
                raise self._error("this change is outside any hunk; start each line of a hunk with a space, + or -")
            else:
                self._at += 1
        if not files:
            raise PatchError("The patch changes no file; give a unified diff, as `git diff` prints it.")
        return files

    def _line(self, at: int | None = None) -> bytes:
        at = self._at if at is None else at
        return self._lines[at] if at < len(self._lines) else b""

    def _error(self, problem: str) -> PatchError:
        return PatchError(f"Line {self._at + 1} of the patch: {problem}.")

    def _starts_names(self, at: int) -> bool:
        return self._line(at).startswith(b"--- ") and self._line(at + 1).startswith(b"+++ ")

    def _starts_section(self, at: int) -> bool:
        names = self._starts_names(at) and self._line(at + 2).startswith(b"@@")
        return names or self._line(at).startswith((b"@@", b"diff "))

    def _names(self, file: FilePatch) -> None:
        if not file.move:
            file.old_path, file.new_path = _name(self._line()[4:]), _name(self._line(self._at + 1)[4:])
        self._at += 2

    def _git_header(self) -> FilePatch:
        file = FilePatch(*_header_names(self._line().removeprefix(b"diff --git ")), from_git=True)
        file.header_prefixed = file.old_path != file.new_path
        self._at += 1
        while True:
            line = self._line()
            if found := _MODE.match(line):
                if found[1] in (b"old", b"deleted file"):
                    file.old_mode = int(found[2], 8)
                else:
                    file.new_mode = int(found[2], 8)
                file.old_path = None if found[1] == b"new file" else file.old_path
                file.new_path = None if found[1] == b"deleted file" else file.new_path
            elif found := _INDEX.match(line):
                file.object_ids = (found[1].decode(), found[2].decode())
                if found[3]:
                    file.old_mode = file.new_mode = int(found[3], 8)
            elif found := _MOVE.match(line):
                file.move = found[1].decode()
                if found[2] == b"from":
                    file.old_path = _name(found[3])
                else:
                    file.new_path = _name(found[3])
            elif not line.startswith((b"similarity ", b"dissimilarity ", b"index ")):
                break
            self._at += 1
        if self._starts_names(self._at):
            self._names(file)
        elif line == b"GIT binary patch":
            self._at += 1
            while found := _BINARY.fullmatch(self._line()):
                file.binary.append((found[1].decode(), self._binary_hunk(int(found[2]))))
            if not file.binary:
                raise self._error("the binary data is missing")
        return file

    def _binary_hunk(self, size: int) -> bytes:
        self._at += 1
        start = self._at
        while self._line():
            self._at += 1
        try:
            inflater = zlib.decompressobj()
            data = inflater.decompress(decode_lines(self._lines[start : self._at]), size + 1)
        except (ValueError, zlib.error) as error:
            raise self._error("the binary data is damaged") from error
        if len(data) != size or not inflater.eof:
            raise self._error("the binary data is cut short")
        self._at += 1
        return data

    def _hunk(self) -> Hunk:
        header = _HUNK_HEADER.match(self._line())
        hunk = Hunk(int(header[1]), int(header[3])) if header else Hunk(None, None)
        self._at += 1
        end = self._counted_end(int(header[2] or 1), int(header[4] or 1)) if header else None
        for line in self._lines[self._at : (end := end or self._apparent_end())]:
            if line[:1] in (b" ", b"+", b"-"):
                hunk.lines.append((line[:1], line[1:] + b"\n"))
            elif not line.startswith(b"\\"):
                hunk.lines.append((b" ", line + b"\n"))
            elif hunk.lines:
                sign, text = hunk.lines[-1]
                hunk.lines[-1] = (sign, text.removesuffix(b"\n"))
        if not hunk.lines:
            raise self._error("the hunk is empty; start each of its lines with a space, + or -")
        self._at = end
        return hunk

    def _counted_end(self, old: int, new: int) -> int | None:
        """Where the header says that the hunk ends, if the lines bear that out."""
        at = self._at
        while old > 0 or new > 0 or self._line(at).startswith(b"\\"):
            sign = self._line(at)[:1]
            if at >= len(self._lines) or sign not in b" +-\\" or self._starts_section(at):
                return None
            old -= sign in (b"", b" ", b"-")
            new -= sign in (b"", b" ", b"+")
            at += 1
        after = at
        while after < len(self._lines) and not self._lines[after]:
            after += 1
        following = self._line(after)
        goes_on = following[:1] in (b" ", b"+", b"-") and following != b"-- " and not self._starts_section(after)
        return None if old or new or goes_on else at

    def _apparent_end(self) -> int:
        """A line without a sign is context that lost its space, if edits follow it."""
        end, unbroken = self._at, True
        for at in range(self._at, len(self._lines)):
            line = self._lines[at]
            if self._starts_section(at) or line.startswith((b"```", b"Binary files ")):
                break
            unbroken = line[:1] in b" +-\\" and (unbroken or bool(_EDIT.match(line)))
            if unbroken and line:
                end = at + 1
        return end


def _name(text: bytes) -> str | None:
    if quoted := _QUOTED.match(text):
        try:
            return os.fsdecode(codecs.decode(quoted[1], "unicode_escape").encode("latin-1"))
        except UnicodeError as error:
            raise PatchError(f"The patch has a badly quoted file name: {text.decode(errors='replace')}") from error
    name, tab, _ = text.partition(b"\t")
    if not tab:
        name = _TIMESTAMP.split(name)[0].removesuffix(b"\r")
    return None if name.strip() == b"/dev/null" else os.fsdecode(name)


def _header_names(text: bytes) -> tuple[str | None, str | None]:
    """Unless it is a rename, which has lines of its own, the two names are equally long."""
    middle = len(text) // 2
    if text[middle : middle + 1] != b" ":
        middle = text.rfind(b" ")
    return _name(text[:middle]), _name(text[middle + 1 :])
