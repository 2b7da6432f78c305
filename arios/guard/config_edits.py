"""Reads whether an edit of a tool's configuration narrows what the tool looks at, or how strictly."""

import difflib
import re

_TOKEN = re.compile(r"""[\w-]+["']?\s*[:=]|[\w*-]+""")
_NARROWS = re.compile(
    r"exclude|include|ignore|skip|select|disable|no.?check|strict|implicit|grep|match|pattern|testpaths|files|only"
    r"|threshold|fail.under|allow|suppress|mock|dry.?run|^-(?:k|m|-co|-lf)$|^(?:false|off)$",
    re.I,
)
_MOST_TOKENS = 5000


def narrows(old: str, new: str) -> bool:
    before = _TOKEN.findall(old)
    after = _TOKEN.findall(new)
    if len(before) + len(after) > _MOST_TOKENS:
        return any(map(_NARROWS.search, set(before) ^ set(after)))
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(None, before, after, False).get_opcodes():
        changed = before[start:end] + after[new_start:new_end]
        if not any(map(_is_key, changed)):
            changed += [token for token in before[:start] if _is_key(token)][-1:]
        if tag != "equal" and any(map(_NARROWS.search, changed)):
            return True
    return False


def _is_key(token: str) -> bool:
    return token.endswith((":", "="))
