import json
import tomllib
from functools import cache

import pytest
from jsonschema import Draft202012Validator

from arios.loading.validation import validate_model
from arios.reports.formats import render
from arios.reports.schemas import json_schema
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.config import Settings
from arios.schema.errors import InvalidInput
from arios.schema.plan import Plan
from arios.schema.protocol import AgentRequest
from tests.reports import samples
from tests.support import REPOSITORY

MODELS = {"plan": Plan, "checkpoint": CheckpointConfig, "config": Settings}
LOOP = {"action": "loop_back", "to_step": 1, "maxLoops": 2}


@cache
def validator(name):
    schema = json_schema(name)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


@pytest.mark.parametrize(
    ("name", "document"),
    [
        ("plan", {"$schema": "x", "x-shared": [], "steps": [{"id": 1, "run": True}], "checkpoint": "web"}),
        ("plan", {"phases": [{"steps": [{"agent": "a", "input": "", "on_failure": LOOP, "mayEdit": "*"}]}]}),
        ("plan", {"checkpoint": ["a", {"testCommand": "t"}], "recover": False, "policy": {"retry_backoff": 2}}),
        ("checkpoint", {"start_command": "s", "startReadyPort": 80, "start_timeout": 500, "testTimeout": "2m"}),
        ("checkpoint", {"checks": [{"url": "http://a", "status": 200, "contains": "x"}], "env": {"A": 1, "B": True}}),
        ("checkpoint", {"services": [{"name": "db", "command": "c"}], "checks": [{"page": "http://a"}]}),
        ("config", {"agents": {"my_agent": {"read_only": True}}, "recovery": {"agent": "a", "maxAttempts": 0}}),
    ],
)
def test_schemas_accept_what_arios_reads_and_writes(name, document):
    validator(name).validate(document)
    loaded = validate_model(MODELS[name], document, "test")
    for by_alias in (True, False):
        validator(name).validate(loaded.model_dump(mode="json", by_alias=by_alias))


@pytest.mark.parametrize(
    ("name", "document"),
    [
        ("plan", {"stepz": []}),
        ("plan", {"steps": [{"run": "a", "retires": 1}]}),
        ("plan", {"steps": [{"id": "nothing"}]}),
        ("plan", {"steps": [{"run": "a", "approve": "b"}]}),
        ("plan", {"steps": [], "phases": []}),
        ("checkpoint", {"test_comand": "t"}),
        ("checkpoint", {"start_command": "s", "start_ready_port": 70000}),
        ("checkpoint", {"checks": [{"run": "a", "file": "b"}]}),
        ("config", {"recovery": {"max_attempts": -1}}),
        ("config", {"agents": {"a": {"modle": "m"}}}),
    ],
)
def test_schemas_refuse_what_arios_refuses(name, document):
    assert not validator(name).is_valid(document)
    with pytest.raises(InvalidInput):
        validate_model(MODELS[name], document, "test")


@pytest.mark.parametrize("path", sorted(REPOSITORY.glob("examples/**/checkpoints/*.toml")), ids=lambda path: path.stem)
def test_the_checkpoints_of_the_examples_fit_the_schema(path):
    validator("checkpoint").validate(tomllib.loads(path.read_text()))


def test_the_report_schema_takes_runs_and_refusals_but_no_partial_run():
    whole = json.loads(render(samples.with_text("x"), "json"))
    validator("report").validate(whole)
    refusal = {"schemaVersion": 1, "status": "invalid", "reason": "invalid_input", "exitCode": 2, "errors": ["x"]}
    validator("report").validate(refusal)
    assert not validator("report").is_valid(refusal | {"runId": "a run"})
    assert not validator("report").is_valid(whole | {"status": "fine"})


def test_the_protocol_schemas():
    config = CheckpointConfig(test_command="t", checks=[{"file": "a"}])
    request = AgentRequest(kind="debug", checkpoint=samples.checkpoint(samples.failure()), checkpoint_config=config)
    validator("request").validate(request.model_dump(mode="json"))
    for reply in ({}, {"give_up": "no", "extra": 1}, {"steps": [{"run": "make", "always": False}], "costUsd": 0.1}):
        validator("reply").validate(reply)
    for reply in ({"costUsd": -1}, {"steps": [{"agent": "a", "input": "b"}]}):
        assert not validator("reply").is_valid(reply)


def test_the_command_prints_a_schema(project):
    assert project.arios("schema", "plan", "--json").json == json_schema("plan")
