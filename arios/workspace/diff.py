"""Writing the difference between two snapshots as a patch that `git apply` takes and that is always valid UTF-8."""

import base64
import hashlib
import os
import re
import stat
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from arios.process.supervisor import Supervisor
from arios.workspace.git import Git
from arios.workspace.snapshot import Entry
from arios.workspace.store import Store

# A larger file is only named in a patch, which must fit in memory wherever it goes.
LARGEST_IN_PATCH = 32 << 20
NAMED_ONLY = "\nBinary files "
"""Starts the line that stands for a larger file, which makes the patch one that can't be applied."""
_NEEDS_ESCAPE = re.compile(rb"[^ !#-\[\]-~]")
_ESCAPES = {b"\t": rb"\t", b"\n": rb"\n", b'"': rb"\"", b"\\": rb"\\"}
_BINARY_LINE_BYTES = 52


class Difference(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None

    @property
    def is_too_large(self) -> bool:
        if self.old and self.new and self.old.digest == self.new.digest:
            return False
        return any(entry and entry.size > LARGEST_IN_PATCH for entry in (self.old, self.new))


class PatchWriter:
    def __init__(self, supervisor: Supervisor, store: Store, object_format: str) -> None:
        self._supervisor = supervisor
        self._store = store
        self._object_format = object_format

    def pieces(self, differences: Sequence[Difference]) -> Iterator[str]:
        parts = [part for difference in differences for part in _by_kind(difference)]
        with self._store.scratch() as scratch:
            hunks = self._text_hunks(parts, scratch)
        for number, part in enumerate(parts):
            self._supervisor.check()
            yield from self._file(part, hunks.get(number))

    def _content(self, entry: Entry | None) -> bytes:
        return self._store.read(entry.digest, entry.size) if entry else b""

    def _text_hunks(self, parts: Sequence[Difference], scratch: Path) -> dict[int, str]:
        """By position, for the edited text files. Git compares them all at once, under names that need no quoting."""
        for number, part in enumerate(parts):
            if part.old and part.new and part.old.digest != part.new.digest and not part.is_too_large:
                sides = {"a": self._content(part.old), "b": self._content(part.new)}
                for side, content in sides.items() if all(map(_is_text, sides.values())) else ():
                    (scratch / side).mkdir(exist_ok=True)
                    (scratch / side / str(number)).write_bytes(content)
        if not (scratch / "a").exists():
            return {}
        isolated = {"GIT_DIR": os.devnull, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}
        isolated |= {"GIT_CONFIG_COUNT": "0", "GIT_CONFIG_PARAMETERS": "", "GIT_ATTR_NOSYSTEM": "1"}
        git = Git(self._supervisor, scratch, isolated, (f"core.attributesFile={os.devnull}",))
        outcome = git.attempt("diff", "--no-index", "--no-prefix", "--no-renames", "--text", "a", "b")
        if outcome.exit_code != 1 or not outcome.output:
            raise git.failure("diff", outcome)
        # Git may cut the function name after a hunk's header in the middle of a character.
        fields = re.split(r"(?m)^diff --git a/(\d+) .*\n(?:[^@].*\n)*", outcome.output.decode(errors="ignore"))
        return dict(zip(map(int, fields[1::2]), fields[2::2], strict=True))

    def _file(self, part: Difference, hunks: str | None) -> Iterator[str]:
        path, old, new = part
        old_mode, new_mode = _git_mode(old), _git_mode(new)
        same_content = old and new and old.digest == new.digest
        if same_content and old_mode == new_mode:
            return  # Of a file's permissions, git knows only whether it is executable.
        yield f"diff --git {_quoted('a/' + path)} {_quoted('b/' + path)}\n"
        if not (old and new):
            yield f"new file mode {new_mode}\n" if new else f"deleted file mode {old_mode}\n"
        elif old_mode != new_mode:
            yield f"old mode {old_mode}\nnew mode {new_mode}\n"
        if same_content:
            return
        index = f"index {self._object_id(old)}..{self._object_id(new)}"
        yield f"{index} {old_mode}\n" if old_mode == new_mode else f"{index}\n"
        old_name = _quoted("a/" + path) if old else "/dev/null"
        new_name = _quoted("b/" + path) if new else "/dev/null"
        if part.is_too_large:
            yield f"{NAMED_ONLY.lstrip()}{old_name} and {new_name} differ\n"
            return
        if not (old and new) and _is_text(content := self._content(old or new)):
            hunks = _whole_file(content.decode(), "+" if new else "-")
        if hunks is None:
            yield "GIT binary patch\n"
            yield from _binary_hunk(self._content(new))
            yield from _binary_hunk(self._content(old))
        elif hunks:
            for marker, name in (("---", old_name), ("+++", new_name)):
                yield f"{marker} {name}\t\n" if " " in name else f"{marker} {name}\n"
            yield hunks

    def _object_id(self, entry: Entry | None) -> str:
        digest = hashlib.new(self._object_format, usedforsecurity=False)
        if entry is None:
            return "00" * digest.digest_size
        digest.update(b"blob %d\0" % entry.size)
        for chunk in self._store.chunks(entry.digest, entry.size):
            digest.update(chunk)
        return digest.hexdigest()


def _by_kind(difference: Difference) -> Iterable[Difference]:
    """Git tells of a file that became a symlink, or the reverse, as a deletion and a creation."""
    path, old, new = difference
    if old and new and stat.S_IFMT(old.mode) != stat.S_IFMT(new.mode):
        return Difference(path, old, None), Difference(path, None, new)
    return (difference,)


def _git_mode(entry: Entry | None) -> str | None:
    if entry is None:
        return None
    return "120000" if stat.S_ISLNK(entry.mode) else "100755" if entry.mode & stat.S_IXUSR else "100644"


def _is_text(content: bytes) -> bool:
    try:
        return "\0" not in content.decode()
    except UnicodeDecodeError:
        return False


def _quoted(name: str) -> str:
    raw = os.fsencode(name)
    escaped = _NEEDS_ESCAPE.sub(lambda found: _ESCAPES.get(found[0], b"\\%03o" % found[0][0]), raw)
    # Git can't split the header of an unquoted name in which a folder ends with a space.
    return name if escaped == raw and " /" not in name else f'"{escaped.decode()}"'


def _whole_file(text: str, sign: str) -> str:
    if not text:
        return ""
    body = text.removesuffix("\n")
    count = body.count("\n") + 1
    span = "1" if count == 1 else f"1,{count}"
    header = f"@@ -0,0 +{span} @@\n" if sign == "+" else f"@@ -{span} +0,0 @@\n"
    ending = "\n\\ No newline at end of file\n" if body == text else "\n"
    return header + sign + body.replace("\n", "\n" + sign) + ending


def _binary_hunk(content: bytes) -> Iterator[str]:
    yield f"literal {len(content)}\n"
    packed = zlib.compress(content, 1)
    for start in range(0, len(packed), _BINARY_LINE_BYTES):
        line = packed[start : start + _BINARY_LINE_BYTES]
        length = chr(ord("A") + len(line) - 1 if len(line) <= 26 else ord("a") + len(line) - 27)
        yield f"{length}{base64.b85encode(line, pad=True).decode()}\n"
    yield "\n"
