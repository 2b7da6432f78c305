"""Reads `.env` files."""

import io
import re
from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path

from arios.loading.encoding import decode
from arios.loading.problems import DocumentError

MAX_ENV_FILE_BYTES = 1 << 20

# Other loaders also take `NAME: value`, `declare -x NAME=value` and backticks. A value in a comment is still a value.
_ANY_ASSIGNMENT = r"""(?m)(?<![\w/?&.-])(\w++)(?:=|: +(?=\S+ *$))(?:(["'`])(.*?)\2|(\S+))"""


def possible_values(path: Path) -> list[tuple[str, str]]:
    """Returns each name with every value that some loader, or a person who removes a `#`, would give it."""
    text = _text_of(path)
    others = [(name, quoted or bare) for name, _, quoted, bare in re.findall(_ANY_ASSIGNMENT, text)]
    return list(dict.fromkeys([*_variables(text), *others]))


def variables_of(path: Path, known: Mapping[str, str]) -> dict[str, str]:
    """Returns the file's variables. A line that is no assignment is an error.

    Outside single quotes, `${NAME}` is filled in from the lines above, or else from `known`.
    """
    from dotenv.parser import parse_stream
    from dotenv.variables import parse_variables

    text = _text_of(path)
    variables: dict[str, str] = {}
    visible = ChainMap(variables, dict(known))
    size = 0
    for binding in parse_stream(io.StringIO(text, newline=None)):
        written = binding.original.string
        if binding.error or "=" in (binding.key or ""):
            line = binding.original.line + written.removesuffix(written.lstrip()).count("\n")
            raise DocumentError(f"can't be read at line {line}; write NAME=value there, and close any quote")
        if binding.key is None or binding.value is None:
            continue
        is_literal = written.partition("=")[2].lstrip().startswith("'")
        parts = [binding.value] if is_literal else [part.resolve(visible) for part in parse_variables(binding.value)]
        size += sum(map(len, parts))
        if size > MAX_ENV_FILE_BYTES:
            raise DocumentError(f"grows past {MAX_ENV_FILE_BYTES >> 20} MB when {binding.key} is filled in; shorten it")
        variables[binding.key] = "".join(parts)
    return variables


def _text_of(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_ENV_FILE_BYTES + 1)
    if len(data) > MAX_ENV_FILE_BYTES:
        raise DocumentError(f"is larger than {MAX_ENV_FILE_BYTES >> 20} MB; split it up")
    return decode(data)


def _variables(text: str) -> list[tuple[str, str]]:
    from dotenv.parser import parse_stream

    bindings = parse_stream(io.StringIO(text))
    return [(binding.key, binding.value) for binding in bindings if binding.key and binding.value is not None]
