"""Takes a change back in a manifest or lock file whose neighbouring entries have changed since.

Its entries are independent of each other, which the lines of a program are not, so each is taken back on its own.
"""

import difflib
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from arios.experiments.culprit.hunks import Difference, differences, place_after
from arios.project.paths import is_lock_file

_LINE = re.compile(rb"[^\n]*\n|[^\n]+")
# A manifest may list several packages in one line.
_STRING_OR_REST_OF_LINE = re.compile(rb'"[^"\n]*"|[^"\n]+\n?|["\n]')
_VERSION = re.compile(rb"(?<![A-Za-z_])v?\d[\w.+-]*")
_ABSENT = object()


def entries_taken_back(path: str, old: bytes, new: bytes, now: bytes) -> bytes:
    """Returns `now` without the change from `old` to `new`. An entry that has changed again stays as it is now."""
    if path.endswith(".json") and (merged := _merged_json(old, new, now)):
        return merged
    entry = _LINE if is_lock_file(path) else _STRING_OR_REST_OF_LINE
    return b"".join(_merged_entries(entry.findall(old), entry.findall(new), entry.findall(now)))


def _merged_json(old: bytes, new: bytes, now: bytes) -> bytes | None:
    """Merges values and not text, which keeps commas and braces right. None if that would change the file's layout."""
    first_indent = re.search(rb"\n([ \t]+)", now)
    indent = first_indent[1].decode() if first_indent else None
    separators = None if b'": ' in now else (",", ":")

    def written(value: object) -> bytes:
        text = json.dumps(value, indent=indent, separators=separators, ensure_ascii=False).encode()
        return text.replace(b"\n", b"\r\n" if b"\r\n" in now else b"\n") + now[len(now.rstrip()) :]

    try:
        if written(json.loads(now)) != now:
            return None
        return written(_merged_value(json.loads(old), json.loads(new), json.loads(now)))
    except (ValueError, RecursionError):
        return None


def _merged_value(old: Any, new: Any, now: Any) -> Any:
    if new == now:
        return old
    if old == new or not all(isinstance(value, dict) for value in (old, new, now)):
        return now
    keys = list(now)
    position = 0
    for key in old:
        if key not in now:
            keys.insert(position, key)
        position = keys.index(key) + 1
    merged = {key: _merged_value(*(value.get(key, _ABSENT) for value in (old, new, now))) for key in keys}
    return {key: value for key, value in merged.items() if value is not _ABSENT}


def _merged_entries(old: Sequence[bytes], new: Sequence[bytes], now: Sequence[bytes]) -> list[bytes]:
    later = list(differences(new, now))
    merged = list(now)
    for old_start, old_end, start, end in reversed(list(_entry_by_entry(old, new))):
        place, is_intact = place_after(later, start, end)
        if is_intact:
            merged[place : place + end - start] = old[old_start:old_end]
    return merged


def _entry_by_entry(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[Difference]:
    """Yields the differences, with one of its own for each entry that only has another version."""
    for old_start, old_end, start, end in differences(old, new):
        old_names = [_VERSION.sub(b"", entry) for entry in old[old_start:old_end]]
        new_names = [_VERSION.sub(b"", entry) for entry in new[start:end]]
        matcher = difflib.SequenceMatcher(None, old_names, new_names)
        for tag, old_from, old_to, new_from, new_to in matcher.get_opcodes():
            first_old = old_start + old_from
            first_new = start + new_from
            if tag == "equal":
                for offset in range(old_to - old_from):
                    yield first_old + offset, first_old + offset + 1, first_new + offset, first_new + offset + 1
            else:
                yield first_old, old_start + old_to, first_new, start + new_to
