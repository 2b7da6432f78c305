"""Applying one file's hunks to its bytes."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence

from arios.workspace.patch_parser import FilePatch, Hunk, PatchError

_MOST_CONTEXT_DROPPED = 3
# From strict to lenient. Indentation always counts, since it may be meaning.
_COMPARISONS: tuple[Callable[[bytes], bytes], ...] = (bytes, bytes.rstrip)


def patched(content: bytes, file: FilePatch, path: str, is_exact: bool = False) -> bytes:
    """A model's patch may have its context a little wrong. If an exact one doesn't fit, the file has changed."""
    if is_exact and file.old_path and file.hunks and has_object_id(content, file.object_ids[1]):
        raise PatchError(f"{path} already has the change.")
    if file.binary:
        return _patched_binary(content, file, path)
    *ended, last = content.split(b"\n")
    lines = [line + b"\n" for line in ended] + ([last] if last else [])
    shift = done = 0
    for number, hunk in enumerate(file.hunks, 1):
        removed_or_kept = sum(sign != b"+" for sign, _ in hunk.lines)
        stated = None if hunk.old_start is None else hunk.old_start - bool(removed_or_kept)
        locate = _locate_exactly if is_exact else _locate
        found = locate(lines, hunk, None if stated is None else stated + shift, done)
        if found is None:
            expected = next((text for sign, text in hunk.lines if sign == b"-"), hunk.lines[0][1])
            shown = expected.decode(errors="replace").strip()[:200]
            raise PatchError(
                f"Hunk {number} does not fit {path}: no one place has `{shown}` with the lines around it; "
                "write the patch against the file as it is now."
            )
        start, dropped, body = found
        end = start + sum(sign != b"+" for sign, _ in body)
        replacement = _replacement(lines, start, end, body)
        if _is_already_applied(lines, start, end, body, replacement):
            raise PatchError(f"Hunk {number} is already in {path}; write the patch against the file as it is now.")
        lines[start:end] = replacement
        done = start + len(replacement)
        if stated is not None:
            shift = start - dropped - stated + len(replacement) - (end - start)
    # A line that was the file's last may no longer be.
    return b"".join(line if line.endswith(b"\n") else line + b"\n" for line in lines[:-1]) + b"".join(lines[-1:])


def has_object_id(content: bytes, object_id: str) -> bool:
    """Whether that is git's name for the content, or the start of it."""
    digest = hashlib.new("sha256" if len(object_id) > 40 else "sha1", usedforsecurity=False)
    digest.update(b"blob %d\0" % len(content))
    digest.update(content)
    return digest.hexdigest().startswith(object_id)


_Body = Sequence[tuple[bytes, bytes]]


def _locate_exactly(lines: list[bytes], hunk: Hunk, hint: int | None, done: int) -> tuple[int, int, _Body] | None:
    """The hunk may have moved, but needs all of its context. With less, it could land on a similar line elsewhere."""
    before = [text for sign, text in hunk.lines if sign != b"+"]
    after = [text for sign, text in hunk.lines if sign != b"-"]
    if not before:  # The file was empty.
        return None if lines else (0, 0, hunk.lines)
    if hint is not None and hint >= 0 and _is_at(lines, hint, before, bytes):
        return hint, 0, hunk.lines
    places = _places_of(before, lines, bytes)
    if len(places) != 1 or places[0] < done:
        return None
    # If its result stands at another place, the hunk is in already, and what it fits is a twin.
    inside = range(places[0], places[0] + len(before))
    is_in_already = after and any(start not in inside for start in _places_of(after, lines, bytes))
    return None if is_in_already else (places[0], 0, hunk.lines)


def _locate(lines: list[bytes], hunk: Hunk, hint: int | None, done: int) -> tuple[int, int, _Body] | None:
    """Where the hunk goes, how many leading lines of context that ignores, and the lines that are left."""
    if all(sign == b"+" for sign, _ in hunk.lines):
        return len(lines) if hint is None else max(0, min(hint, len(lines))), 0, hunk.lines
    for dropped, body in _with_less_context(hunk.lines):
        whole = len(body) == len(hunk.lines)
        for simplify in _COMPARISONS:
            wanted = [simplify(text) for sign, text in body if sign != b"+"]
            if whole and hint is not None and hint >= 0 and _is_at(lines, hint, wanted, simplify):
                return hint, 0, body
            places = _places_of(wanted, lines, simplify)
            places = [start for start in places if start >= done] or places
            if len(places) == 1:
                return places[0], dropped, body
            if places and whole and hint is not None:
                return min(places, key=lambda start: abs(start - hint)), 0, body
            if places:
                return None  # With neither a line number nor all of its context, choosing would be a guess.
    return None


def _is_already_applied(lines: list[bytes], start: int, end: int, body: _Body, replacement: list[bytes]) -> bool:
    """An insertion with context on one side only would fit a second time."""
    signs = b"".join(sign for sign, _ in body)
    if re.fullmatch(rb" +\++", signs):
        return lines[start : start + len(replacement)] == replacement
    return bool(re.fullmatch(rb"\++ +", signs)) and lines[max(end - len(replacement), 0) : end] == replacement


def _places_of(wanted: list[bytes], lines: list[bytes], simplify: Callable[[bytes], bytes]) -> list[int]:
    starts = (start for start, line in enumerate(lines) if simplify(line) == wanted[0])
    return [start for start in starts if _is_at(lines, start, wanted, simplify)]


def _is_at(lines: list[bytes], start: int, wanted: list[bytes], simplify: Callable[[bytes], bytes]) -> bool:
    return start + len(wanted) <= len(lines) and all(
        simplify(lines[start + offset]) == text for offset, text in enumerate(wanted)
    )


def _with_less_context(body: _Body) -> Iterator[tuple[int, _Body]]:
    yield 0, body
    edits = [index for index, (sign, _) in enumerate(body) if sign != b" "]
    if not edits:
        return
    # An insertion keeps a line on each side, or it could be applied twice; a removal is its own anchor.
    spare = 0 if any(sign == b"-" and text.strip() for sign, text in body) else 1
    leading = range(min(max(edits[0] - spare, 0), _MOST_CONTEXT_DROPPED) + 1)
    trailing = range(min(max(len(body) - 1 - edits[-1] - spare, 0), _MOST_CONTEXT_DROPPED) + 1)
    for head, tail in sorted(((head, tail) for head in leading for tail in trailing), key=sum)[1:]:
        shorter = body[head : len(body) - tail]
        if any(sign != b"+" and text.strip() for sign, text in shorter):
            yield head, shorter


def _replacement(lines: list[bytes], start: int, end: int, body: _Body) -> list[bytes]:
    """Context stays as the file has it. If the patch has the file's line endings wrong, added lines get the file's."""
    pairs = list(zip(lines[start:end], (text for sign, text in body if sign != b"+"), strict=True))
    needs_cr = any(line.endswith(b"\r\n") and text[-1:] == b"\n" and text[-2:] != b"\r\n" for line, text in pairs)
    originals = iter(lines[start:end])
    result = []
    for sign, text in body:
        if sign == b"+":
            bare = text.endswith(b"\n") and not text.endswith(b"\r\n")
            result.append(text[:-1] + b"\r\n" if needs_cr and bare else text)
        elif (original := next(originals)) and sign == b" ":
            result.append(original)
    if pairs and result and not pairs[-1][0].endswith(b"\n") and pairs[-1][1].endswith(b"\n"):
        # The patch overlooked that the file has no final newline, so it doesn't mean to add one.
        result = [line if line.endswith(b"\n") else line + b"\r\n"[not needs_cr :] for line in result]
        result[-1] = result[-1].removesuffix(b"\r\n" if needs_cr else b"\n")
    return result


def _patched_binary(content: bytes, file: FilePatch, path: str) -> bytes:
    if file.old_path and not has_object_id(content, file.object_ids[0]):
        raise PatchError(f"{path} is not the file that the binary patch was made from; make the patch again.")
    kind, data = file.binary[0]
    try:
        return data if kind == "literal" else _expand_delta(content, data)
    except IndexError as error:
        raise PatchError(f"The binary patch for {path} is damaged; make the patch again.") from error


def _expand_delta(base: bytes, delta: bytes) -> bytes:
    """Git's pack delta: two sizes, then instructions that each copy from the base or insert new bytes."""
    at = 0
    for _ in range(2):
        while delta[at] & 0x80:
            at += 1
        at += 1
    result = bytearray()
    while at < len(delta):
        instruction, at = delta[at], at + 1
        if instruction & 0x80:
            fields = bytearray(7)
            for bit in range(7):
                if instruction >> bit & 1:
                    fields[bit], at = delta[at], at + 1
            offset = int.from_bytes(fields[:4], "little")
            result += base[offset : offset + (int.from_bytes(fields[4:], "little") or 0x10000)]
        else:
            result += delta[at : at + instruction]
            at += instruction
    return bytes(result)
