"""Users' regular expressions, in Python's or JavaScript's syntax."""

import re
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator

_LITERAL = re.compile(r"/(.+)/([dgimsuvy]*)", re.DOTALL)
_FLAGS = {"i": re.IGNORECASE, "s": re.DOTALL}
_JAVASCRIPT_SYNTAX = re.compile(r"\\k<(\w+)>|\\u\{([0-9a-fA-F]{1,6})\}|\\p\{(L|Lu|Ll|N|Nd)\}|\\.|\(\?<(?![=!])|\[\^\]")
_PROPERTIES = {"L": r"[^\W\d_]", "Lu": "[A-ZÀ-ÖØ-Þ]", "Ll": "[a-zß-öø-ÿ]", "N": r"\d", "Nd": r"\d"}


def _to_python(token: re.Match[str]) -> str:
    if token[1]:
        return f"(?P={token[1]})"
    if token[2]:
        return rf"\U{int(token[2], 16):08x}"
    if token[3]:
        return _PROPERTIES[token[3]]
    return {"(?<": "(?P<", "[^]": r"[\s\S]"}.get(token[0], token[0])


@lru_cache(maxsize=256)
def compile_pattern(pattern: str) -> re.Pattern[str]:
    """`^` and `$` match at each line. `/ready/i` is read as a JavaScript literal."""
    flags = re.MULTILINE
    if literal := _LITERAL.fullmatch(pattern):
        pattern = literal[1]
        for letter in literal[2]:
            flags |= _FLAGS.get(letter, re.NOFLAG)
    return re.compile(_JAVASCRIPT_SYNTAX.sub(_to_python, pattern), flags)


def _compilable(pattern: str) -> str:
    try:
        compile_pattern(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"is not a regular expression ({error}); escape characters such as ( [ * with \\") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_compilable)]
