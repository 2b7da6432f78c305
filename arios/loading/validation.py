"""Data to models, with pydantic's errors put in the user's terms."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from arios.loading.documents import Document
from arios.loading.problems import KeyPath, Problem, nearest, shorten
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.config import Settings
from arios.schema.plan import Plan

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

M = TypeVar("M", bound=BaseModel)

_SHORTHAND = ("steps", "checkpoint", "recover")
_MOST_ERRORS_TO_READ = 10_000
_MOST_ERRORS_TO_WORD = 500
_EXPECTED = {
    "string": "text; put it in quotes",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "list": "a list (in TOML, [[double brackets]] or [a, b])",
    "dict": "a table of keys and values",
    "model": "a table of keys and values",
}
# What other tools call our keys, where spelling alone would not lead to them.
_SYNONYMS = {
    "command": "run",
    "cmd": "run",
    "script": "run",
    "name": "id",
    "prompt": "input",
    "args": "arguments",
    "path": "file",
    "tasks": "steps",
    "rollback": "undo",
    "environment": "env",
    "working_directory": "cwd",
    **{stage: f"{stage}_command" for stage in ("setup", "build", "lint", "start", "test")},
}


def validate_model(model: type[M], data: object, source: str) -> M:
    return validate_document(model, Document(source, data))


def validate_document(model: type[M], document: Document) -> M:
    validated, problems = try_document(model, document)
    document.refuse(problems)
    assert validated is not None
    return validated


def try_document(model: type[M], document: Document) -> tuple[M | None, list[Problem]]:
    """Returns either the model or its problems."""
    data = document.data
    if isinstance(data, dict) and model.model_config.get("extra") == "forbid":
        # `$schema` is for editors, and `x-` keys hold YAML anchors.
        data = {key: value for key, value in data.items() if key != "$schema" and not str(key).startswith("x-")}
    try:
        return model.model_validate(data), []
    except ValidationError as error:
        return None, list(islice(_problems(model, _first_errors(model, data, error)), _MOST_ERRORS_TO_WORD))


def known_keys(model: type[BaseModel]) -> dict[str, str]:
    """Each spelling of each key, to the field's name."""
    return {spelling: name for name, field in model.model_fields.items() for spelling in (name, field.alias or name)}


def _first_errors(model: type[BaseModel], data: object, error: ValidationError) -> list["ErrorDetails"]:
    """Listing a million errors takes gigabytes, so a flood is found again in the start of the data."""
    if error.error_count() > _MOST_ERRORS_TO_READ:
        try:
            model.model_validate(_beginning(data))
        except ValidationError as fewer:
            error = fewer
    return error.errors(include_url=False)


def _beginning(value: object) -> object:
    if isinstance(value, dict):
        return {key: _beginning(item) for key, item in islice(value.items(), 50)}
    return [_beginning(item) for item in value[:50]] if isinstance(value, list) else value


def _problems(model: type[BaseModel], errors: list["ErrorDetails"]) -> Iterator[Problem]:
    for error in errors:
        path = error["loc"]
        if error["type"] == "extra_forbidden":
            yield Problem(path, _unknown_key(str(path[-1]), _model_at(model, path[:-1])))
        elif error["type"] == "missing":
            yield Problem(path[:-1], f"`{path[-1]}` is missing; add it")
        else:
            yield Problem(path, _wrong_value(error))


def _unknown_key(key: str, model: type[BaseModel]) -> str:
    spellings = known_keys(model)
    if key in spellings:
        other = next(spelling for spelling, name in spellings.items() if name == spellings[key] and spelling != key)
        return f"duplicate key: `{key}` and `{other}` are the same; keep one of the two"
    names = [*model.model_fields, *(_SHORTHAND if model is Plan else ())]
    match = _SYNONYMS[key] if _SYNONYMS.get(key) in names else nearest(key, names)
    if model in (Plan, Settings) and key in known_keys(CheckpointConfig):
        home = "under `checkpoint`" if model is Plan else "to checkpoints/default.toml"
        return f"unknown key `{key}`; it belongs to a checkpoint, so move it {home}"
    if not match:
        return f"unknown key `{shorten(key)}`; remove it, or use one of {', '.join(names)}"
    if key[1:] != key[1:].lower() and "_" not in key and match in model.model_fields:
        match = model.model_fields[match].alias or match
    return f"unknown key `{shorten(key)}`; did you mean `{match}`?"


def _wrong_value(error: "ErrorDetails") -> str:
    value = error["input"]
    kind, _, fault = error["type"].partition("_")
    if value is None and error["loc"]:
        return "is null; give it a value or remove it"
    if error["type"] in ("value_error", "assertion_error"):
        return shorten(error["msg"].removeprefix("Value error, "), 400)
    if kind in _EXPECTED and fault in ("type", "parsing", "from_float"):
        return f"found {_describe(value)}, but expected {_EXPECTED[kind]}"
    _, has_rule, rule = error["msg"].partition(" should ")
    message = f"found {_describe(value)}, but it should {rule}" if has_rule else error["msg"]
    if error["type"] == "literal_error" and isinstance(value, str):
        match = nearest(value, error.get("ctx", {}).get("expected", "").split("'")[1::2])
        return f"{message}; did you mean `{match}`?" if match else message
    return message


def _describe(value: object) -> str:
    if isinstance(value, dict | list):
        return "a table" if isinstance(value, dict) else "a list"
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    return f'"{shorten(value)}"' if isinstance(value, str) else shorten(str(value))


def _model_at(model: type[BaseModel], path: KeyPath) -> type[BaseModel]:
    is_users_name = False
    for key in path:
        name = known_keys(model).get(str(key))
        if name and not is_users_name:
            annotation = model.model_fields[name].annotation
            model, is_users_name = next(_models_in(annotation), model), get_origin(annotation) is dict
        else:
            is_users_name = False
    return model


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
