"""`expects`: whether a line of a step's output starts with its marker."""

import re

from arios.process.text import plain_text

# Quote marks, headings, bullets, list numbers, table bars and ticks. An unticked box is not among them.
_LINE_DECORATION = re.compile(r"(?:[\s>#|✅✓✔☑\ufe0f]|[-+](?=\s)|\d+[.)](?=\s)|\[x\])*+")
_EMPHASIS = re.compile(r"[*`]++|(?<!\w)_++|(?<!_)_++(?!\w)")
_SPACE_AROUND_COLON = re.compile(r" ?: ?")


def _words(line: str) -> str:
    line = _EMPHASIS.sub("", line.casefold())
    decoration = _LINE_DECORATION.match(line)
    return _SPACE_AROUND_COLON.sub(": ", " ".join(line[decoration.end() if decoration else 0 :].split())).strip()


def has_marker(output: bytes, marker: str) -> bool:
    wanted = _words(marker)
    lines = plain_text(output).splitlines()
    if not wanted:  # the marker is itself made of Markdown characters
        return any(line.strip().startswith(marker.strip()) for line in lines)
    starts_line = re.compile(re.escape(wanted) + (r"(?![\w]|[-'.]\w)" if wanted[-1].isalnum() else ""))
    clue = max(re.findall(r"[^\W_]+", wanted), key=len, default="")
    return any(starts_line.match(_words(line)) for line in lines if clue in line.casefold())
