"""Records what a release promises. Run it as `python -m tests.compatibility.record surface|state FOLDER`.

`surface` adds to surface.json and never removes. `state` makes a project in FOLDER, runs it to every kind of end, and
packs it as the stored state of today's format. Neither replaces what an earlier release recorded.
"""

import inspect
import json
import os
import subprocess
import sys
from pathlib import Path

import click
from pydantic import BaseModel

import arios
from arios.cli.main import arios as command_line
from arios.journal.store import MIGRATIONS
from arios.reports.schemas import json_schema
from arios.schema.exit_codes import EXIT_CODES
from arios.schema.task_events import ALL_EVENT_TYPES
from tests.support import Project, wait_until

HERE = Path(__file__).parent
SURFACE = HERE / "surface.json"


def surface():
    """Each promise as a line of text."""
    schemas = ("report", "plan", "checkpoint", "config", "request", "reply")
    return {
        *_commands(command_line, "arios"),
        *(line for name in arios.__all__ for line in _python(name, getattr(arios, name))),
        *(line for name in schemas for line in _schema(name, json_schema(name), "")),
        *(f"exit {status} {code}" for status, code in EXIT_CODES.items()),
        *(f"event {name}.{field}" for name, event in ALL_EVENT_TYPES.items() for field in event.model_fields),
    }


def _commands(command, path):
    yield path
    arguments = [parameter for parameter in command.params if isinstance(parameter, click.Argument)]
    yield from (f"{path} argument {number} {argument.name}" for number, argument in enumerate(arguments, 1))
    for option in (parameter for parameter in command.params if isinstance(parameter, click.Option)):
        yield from (f"{path} {flag}{'' if option.is_flag else ' VALUE'}" for flag in option.opts)
        yield from (f"{path} {option.opts[0]} {choice}" for choice in getattr(option.type, "choices", ()))
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from _commands(command.get_command(None, name), f"{path} {name}")


def _python(name, value):
    yield f"python {name}"
    if inspect.isclass(value) and issubclass(value, BaseModel):
        yield from (f"python {name}.{field}" for field in value.model_fields)
    elif inspect.isclass(value):
        for method, function in inspect.getmembers(value, inspect.isfunction):
            if method == "__init__" or not method.startswith("_"):
                yield from _python(f"{name}.{method}", function)
    else:
        for number, parameter in enumerate(inspect.signature(value).parameters.values()):
            place = "keyword" if parameter.kind >= parameter.KEYWORD_ONLY else number
            yield f"python {name}({place}: {parameter.name}{'' if parameter.default is parameter.empty else '?'})"


def _schema(name, node, owner):
    if isinstance(node, list):
        for item in node:
            yield from _schema(name, item, owner)
    elif isinstance(node, dict):
        yield from (f"schema {name} {owner} = {value}" for value in node.get("enum", ()))
        for key, value in node.items():
            if key == "properties":
                for field, child in value.items():
                    yield f"schema {name} {owner}.{field}"
                    yield from _schema(name, child, f"{owner}.{field}")
            elif key == "$defs":
                for title, child in value.items():
                    yield from _schema(name, child, title)
            else:
                yield from _schema(name, value, owner)


def record_surface():
    earlier = json.loads(SURFACE.read_text()) if SURFACE.exists() else []
    SURFACE.write_text(json.dumps(sorted({*earlier, *surface()}), indent=0) + "\n")


def record_state(folder):
    target = HERE / f"format-{len(MIGRATIONS)}"
    target.mkdir()
    project = Project(folder / "app")
    project.git("init", "-q", "-b", "main", "--template=")
    project.write("value", "bad\n")
    project.write("notes", "committed\n")
    project.checkpoint(test_command="grep -qx good value")
    project.checkpoint("other", test_command="test -f other")
    project.commit()
    project.write("notes", "uncommitted\n")
    write = {"tool": "filesystem", "operation": "write_file", "arguments": {"path": "made", "content": "x"}}
    looping = {"run": "echo no; false", "retries": 1, "on_failure": {"action": "retry", "max_loops": 1}}
    rollback = {"rollback_on_failure": True}
    project.plan(write, {"run": "true", "undo": "true"}, looping, name="red.json", policy=rollback)
    project.plan("echo 1.0", {"approve": "Go?"}, 'cat "$ARIOS_OUTPUTS/s1"', name="blocked.json")

    project.arios("verify")
    project.arios("recover", "--agent-command", "echo worse > value; echo a guess")
    project.arios("recover", "--agent-command", """echo good > value; echo '{"costUsd": 0.25}'""")
    project.write("value", "bad\n")
    project.arios("execute", "red.json", "A task")
    project.arios("execute", "blocked.json")
    killed = project.start("recover", "other", "--agent-command", "echo half > notes; touch junk; sleep 300")
    wait_until((project.path / "junk").exists)
    killed.kill()
    killed.communicate()

    runs = project.arios("runs", "list", "--json").json
    reports = [project.arios("report", run["runId"], "--json").json for run in runs]
    expected = {"runs": runs, "reports": reports, "knowledge": project.arios("knowledge", "export").json}
    (target / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    subprocess.run(["tar", "-czf", target / "project.tar.gz", "--exclude=./.arios", "."], cwd=project.path, check=True)


if __name__ == "__main__":
    os.environ.pop("ARIOS_STATE_DIR", None)
    record_surface() if sys.argv[1] == "surface" else record_state(Path(sys.argv[2]).resolve())
