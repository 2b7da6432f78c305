"""Bytes to text, however the editor saved them."""

import codecs
import re

from arios.loading.problems import DocumentError

# UTF-32 first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
# Western text has an accent here and there. Runs of high bytes mean another script or damaged UTF-8, and a guess
# at either would silently change commands and paths.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\xc2-\xc5][\x80-\xbf]|\xe2\x80[\x80-\xbf]")


def decode(data: bytes) -> str:
    """The text without its byte order mark, each line ending in LF."""
    encoding = _declared_encoding(data)
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        text = _decode_legacy(data, error, is_declared=encoding is not None)
    if "\0" in text:
        raise DocumentError("is a binary file, or holds a NUL character; give a text file")
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    if "\n" not in text:
        return text.replace("\r", "\n")
    return text.replace("\r\n", "\n").replace("\r\n", "\n").removesuffix("\r")


def _declared_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    even, odd = data[0:4096:2], data[1:4096:2]
    if odd.count(0) > len(odd) / 3 and even.count(0) < len(even) / 10:
        return "utf-16-le"
    if even.count(0) > len(even) / 3 and odd.count(0) < len(odd) / 10:
        return "utf-16-be"
    return None


def _decode_legacy(data: bytes, error: UnicodeDecodeError, is_declared: bool) -> str:
    if not is_declared and b"\0" in data:
        return data.decode("latin-1")
    if not is_declared and not _NOT_WESTERN.search(data):
        try:
            return data.decode("cp1252")
        except UnicodeDecodeError:
            pass
    line = data.count(b"\n", 0, error.start) + 1
    raise DocumentError(f"is not valid {error.encoding.upper()}, and its encoding is unclear; save it as UTF-8", line)
