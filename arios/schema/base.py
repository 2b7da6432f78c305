"""The two model bases and the value types that the models share."""

import math
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    WithJsonSchema,
    WrapValidator,
)


def to_camel(name: str) -> str:
    """Returns the camelCase of a snake_case name. pydantic's own takes four patterns, for each field at each start."""
    first, *others = name.split("_")
    return first + "".join(map(str.title, others))


class Model(BaseModel):
    """Something that users write. Keys may be snake_case or camelCase; unknown ones are refused."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=to_camel,
        validate_by_name=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        # Building a validator costs milliseconds, and most commands use few of the models. Those that every run uses
        # both alone and inside another model turn this off, since only a finished validator is shared.
        defer_build=True,
    )


class Record(Model):
    """Something that arios writes, in camelCase. Unknown keys are skipped, so newer documents still load."""

    model_config = ConfigDict(extra="ignore", serialize_by_alias=True, json_schema_serialization_defaults_required=True)


_UNIT_SECONDS = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0}
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?|\.\d+) ?(ms|s|m|h) ?")
_LONGEST_SECONDS = 365 * 24 * 3600


def parse_duration(value: object, bare_unit: str = "s") -> float:
    """Seconds in "500ms", "1h30m" or a bare number of `bare_unit`."""
    text = str(value).strip().lower()
    try:
        seconds = float(text) * _UNIT_SECONDS[bare_unit]
    except ValueError:
        is_duration = 0 < len(text) < 64 and not _DURATION_PART.sub("", text)
        parts = _DURATION_PART.findall(text) if is_duration else [("nan", "s")]
        seconds = sum(float(amount) * _UNIT_SECONDS[unit] for amount, unit in parts)
    if math.isnan(seconds) or not 0 <= seconds <= _LONGEST_SECONDS:
        raise ValueError(f'{text[:40]!r} is not a duration up to a year; write one like "500ms", "30s", "2m" or "1h"')
    return seconds


class BareMilliseconds(float):
    """Seconds that the user wrote as a number of milliseconds, and may have meant as seconds."""


def _noting_bare_number(value: Any, validate: Callable[[Any], float]) -> float:
    seconds = validate(value)
    return seconds if str(value).strip()[-1].isalpha() else BareMilliseconds(seconds)


def format_duration(seconds: float) -> str:
    """The text that `parse_duration` reads back as `seconds`."""
    for unit in ("h", "m"):
        if seconds and seconds % _UNIT_SECONDS[unit] == 0:
            return f"{int(seconds // _UNIT_SECONDS[unit])}{unit}"
    return f"{seconds:f}".rstrip("0").rstrip(".") + "s"


def now() -> str:
    return timestamp(time.time_ns())


def timestamp(nanoseconds: int) -> str:
    return datetime.fromtimestamp(nanoseconds / 1e9, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


# Default factories. pydantic asks each for its signature, which is slow to find for `list` and `dict` themselves.
def new_list() -> list[Any]:
    return []


def new_dict() -> dict[Any, Any]:
    return {}


def as_list(value: Any) -> Any:
    """Lets users write one value where a list is allowed."""
    return value if isinstance(value, list | tuple) else [value]


def _refuse_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number, not true or false")
    return value


def _bool_as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("holds a NUL character, which no program can be given; remove it")
    return text


def _shell_text(value: Any) -> Any:
    if not isinstance(value, str):
        return _bool_as_text(value)
    if not _without_nul(value).strip():
        raise ValueError("is empty; give a command or remove the key")
    return value


def _environment(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    for name, text in value.items():
        if not str(name) or "=" in str(name) or "\0" in f"{name}{text}":
            raise ValueError(f"{name!r} can't be an environment variable; remove any '=' from the name and any NUL")
    return {name: _bool_as_text(text) for name, text in value.items()}


_DURATION_SCHEMA = WithJsonSchema({"type": ["string", "number"], "examples": ["500ms", "30s", "2m", "1h"]})
# Written out, since from a type pydantic would derive it for each such field at each start.
_TEXTS_SCHEMA = WithJsonSchema(
    {"anyOf": [{"type": "string"}, {"items": {"type": "string"}, "type": "array"}]}, mode="validation"
)
_AS_TEXT = PlainSerializer(format_duration, return_type=str)

# All three hold seconds. They are written back as text, so a stored value never changes unit.
Duration = Annotated[float, BeforeValidator(lambda value: parse_duration(value)), _AS_TEXT, _DURATION_SCHEMA]
Timeout = Annotated[Duration, Field(gt=0)]
NodeTimeout = Annotated[
    float,
    Field(gt=0),
    BeforeValidator(lambda value: parse_duration(value, "ms")),
    WrapValidator(_noting_bare_number),
    _AS_TEXT,
    _DURATION_SCHEMA,
]

Integer = Annotated[int, BeforeValidator(_refuse_bool)]
Count = Annotated[int, Field(ge=0), BeforeValidator(_refuse_bool)]
Integers = Annotated[list[Integer], BeforeValidator(as_list, json_schema_input_type=int | list[int])]
Texts = Annotated[list[str], BeforeValidator(as_list), _TEXTS_SCHEMA]
Folder = Annotated[str, AfterValidator(_without_nul)]
Folders = Annotated[list[Folder], BeforeValidator(as_list), _TEXTS_SCHEMA]
ShellCommand = Annotated[str, BeforeValidator(_shell_text)]
Environment = Annotated[
    dict[str, str], BeforeValidator(_environment, json_schema_input_type=dict[str, str | float | bool])
]
