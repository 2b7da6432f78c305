"""Bytes to text, however the editor saved them."""

import json
import re
from contextlib import suppress

from arios.loading.problems import DocumentError

# Western text has an accent here and there. Runs of high bytes mean another script or damaged UTF-8, and a guess
# at either would silently change commands and paths.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\xc2-\xc5][\x80-\xbf]|\xe2\x80[\x80-\xbf]")
_BINARY = "is a binary file, or holds a NUL character; give a text file"


def decode(data: bytes) -> str:
    """The text without its byte order mark, each line ending in LF."""
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        text = _western_text(data, encoding, error)
    if "\0" in text:
        raise DocumentError(_BINARY)
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    if "\n" not in text:
        return text.replace("\r", "\n")
    return text.replace("\r\n", "\n").replace("\r\n", "\n").removesuffix("\r")


def _western_text(data: bytes, encoding: str, error: UnicodeDecodeError) -> str:
    """Reads Windows-1252, which is a released format, or says why the file is no text."""
    has_mark = encoding in ("utf-8-sig", "utf-16", "utf-32")
    if not has_mark and b"\0" in data:
        raise DocumentError(_BINARY)
    if not has_mark and not _NOT_WESTERN.search(data):
        with suppress(UnicodeDecodeError):
            return data.decode("cp1252")
    line = data.count(b"\n", 0, error.start) + 1
    raise DocumentError(f"is not valid {error.encoding.upper()}, and its encoding is unclear; save it as UTF-8", line)
