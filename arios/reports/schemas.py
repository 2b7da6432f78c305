"""JSON Schemas of what arios reads and writes, derived from its models."""

from typing import Any

from pydantic import BaseModel
from pydantic.alias_generators import to_snake
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from arios.schema.checkpoint import CheckpointConfig
from arios.schema.config import Settings
from arios.schema.errors import InvalidInput
from arios.schema.merged import MergedReport
from arios.schema.plan import Plan
from arios.schema.protocol import AgentReply, AgentRequest
from arios.schema.report import Report

Schema = dict[str, Any]

_ALWAYS_REPORTED = ["schemaVersion", "status", "reason", "exitCode", "errors"]
_SHORTHAND = ("steps", "checkpoint", "recover")
_KINDS = {"Step": ("run", "agent", "tool", "approve"), "Check": ("run", "file", "url", "page")}
_NOT_IN_A_REPLY = ("agent", "approve", "onFailure", "always", "keepRunning")
# Text that people write unquoted in YAML, as in `id: 1`, `send: true` and `run: true`.
_BARE_NUMBERS = ("id", "toStep", "name", "send", "expects", "contains")
_BARE_BOOLEANS = ("run", "undo", "send")


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def generate_inner(self, schema: Any) -> Schema:
        generated = super().generate_inner(schema)
        # pydantic leaves its own names on a bound that follows a validator.
        for own, standard in ("ge", "minimum"), ("le", "maximum"), ("gt", "exclusiveMinimum"):
            if own in generated:
                generated[standard] = generated.pop(own)
        return generated


def json_schema(name: str) -> Schema:
    match name:
        case "report":
            return _report()
        case "plan":
            return _plan()
        case "checkpoint":
            return _input_file(CheckpointConfig)
        case "config":
            return _input_file(Settings)
        case "request":
            return _request()
        case "reply":
            return _reply()
    raise InvalidInput(f"there is no schema {name!r}; choose report, plan, checkpoint, config, request or reply")


def _generate(model: type[BaseModel], mode: JsonSchemaMode) -> Schema:
    return {"$schema": _Generator.schema_dialect, **model.model_json_schema(mode=mode, schema_generator=_Generator)}


def _report() -> Schema:
    of_a_run = [field.alias for field in Report.model_fields.values()]
    return _generate(MergedReport, "serialization") | {
        "title": "Report",
        "description": "A run, a command that was refused before it ran, or, with `jobs`, many runs merged.",
        "required": _ALWAYS_REPORTED,
        "if": {"required": ["runId"], "properties": {"runId": {"type": "string"}}},
        "then": {"required": of_a_run},
    }


def _plan() -> Schema:
    schema = _input_file(Plan)
    schema["properties"] |= {key: schema["$defs"]["Phase"]["properties"][key] for key in _SHORTHAND}
    schema["dependentSchemas"] = {key: {"not": {"required": ["phases"]}} for key in _SHORTHAND}
    return schema


def _request() -> Schema:
    schema = _generate(AgentRequest, "serialization")
    for name in ("CheckpointConfig", "Check"):
        table = schema["$defs"][name]
        table["properties"] = _in_both_spellings(table["properties"])
    return schema


def _reply() -> Schema:
    schema = _generate(AgentReply, "validation")
    keys = sorted({spelling for key in _NOT_IN_A_REPLY for spelling in (key, to_snake(key))})
    set_anyway = [{"required": [key], "properties": {key: {"not": {"enum": [None, False]}}}} for key in keys]
    schema["$defs"]["Step"]["not"] = {"anyOf": set_anyway}
    return _as_written(schema)


def _input_file(model: type[BaseModel]) -> Schema:
    schema = _as_written(_generate(model, "validation"))
    schema["properties"]["$schema"] = {"type": "string", "description": "For editors; arios skips it."}
    schema["patternProperties"] = {"^x-": {"description": "Free for YAML anchors; arios skips it."}}
    return schema


def _as_written(schema: Schema) -> Schema:
    """Widens a schema to the ways in which people may write it."""
    for table in (schema, *schema.get("$defs", {}).values()):
        fields = {key: _with_bare_values(key, field) for key, field in table["properties"].items()}
        table["properties"] = _in_both_spellings(fields)
        if kinds := _KINDS.get(table["title"]):
            given = {"type": ["string", "boolean"], "minLength": 1}
            # Under `then`, type generators leave the rule alone rather than making a union of it.
            table["if"] = {"type": "object"}
            table["then"] = {"oneOf": [{"required": [kind], "properties": {kind: given}} for kind in kinds]}
    return schema


def _in_both_spellings(fields: Schema) -> Schema:
    return {spelling: field for key, field in fields.items() for spelling in (to_snake(key), key)}


def _with_bare_values(key: str, field: Schema) -> Schema:
    if "examples" in field and field.get("default"):  # a duration, whose bare number may mean milliseconds
        return field | {"default": f"{field['default']:g}s"}
    bare = [{"type": kind} for kind, keys in (("number", _BARE_NUMBERS), ("boolean", _BARE_BOOLEANS)) if key in keys]
    if not bare:
        return field
    annotations = {name: value for name, value in field.items() if name != "type"}
    return annotations | {"anyOf": [*(field.get("anyOf") or [{"type": field["type"]}]), *bare]}
