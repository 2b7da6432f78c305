"""Turns what programs print into plain text."""

import re

# CSI (colours, cursor moves), then strings such as window titles and links, then the short forms.
ESCAPE = r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|[\]PX^_][^\x07\x1b\n]{0,2048}+(?:\x07|\x1b\\)|[ -/]*+[0-~])"
_ESCAPE = re.compile(ESCAPE)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def without_codes(text: str) -> str:
    """Drops escape sequences and every control character but tab, CR and LF."""
    return _CONTROL.sub("", _ESCAPE.sub("", text))


def plain_text(data: bytes | str) -> str:
    """Valid Unicode without colour or control codes. Of a line redrawn with CR, the last drawing stays."""
    if isinstance(data, bytes):
        text = data.decode(errors="replace")
    else:
        text = data if data.isascii() else data.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = without_codes(text).replace("\r\n", "\n")
    if "\r" not in text:
        return text
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))


def last_line(output: str) -> str:
    """Returns the start of the last line, for a message."""
    return output.strip().rpartition("\n")[2][:300]
