"""How each task runner is given the same bash commands."""

import json
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from speed.projects import ARIOS, CACHE, plan, shell
from speed.timing import environment

RIVALS = ("go-task", "doit", "pypyr", "dbos", "langgraph")
DURABLE = ("dbos", "langgraph")
_SOURCES = Path(__file__).with_name("rivals")
_PROGRAMS = CACHE / "bench-rivals/bin"


@dataclass(frozen=True)
class Contender:
    label: str
    argv: Sequence[str | Path]
    files: Mapping[str, str]
    records: str | None = None  # SQL for the number of steps that it stored in state.db


def install_rivals() -> None:
    subprocess.run([_SOURCES / "install"], check=True)


def contender(name: str, commands: Sequence[str]) -> Contender | None:
    """None if it isn't installed."""
    lines = [shlex.join(shell(command)) for command in commands]
    as_json = {"commands.json": json.dumps([shell(command) for command in commands])}
    match name:
        case "script":
            return Contender("shell script", ["bash", "-e", "steps.sh"], {"steps.sh": "\n".join(lines) + "\n"})
        case "arios":
            return Contender("arios", [ARIOS, "execute", "plan.toml"], plan(commands))
        case "go-task":
            return _go_task(lines)
        case "doit":
            files = {**as_json, "dodo.py": (_SOURCES / "dodo.py").read_text()}
            return Contender(f"doit {_pin(name)}", [_PROGRAMS / "doit"], files)
        case "pypyr":
            steps = [{"name": "pypyr.steps.cmd", "in": {"cmd": line}} for line in lines]
            files = {"steps.yaml": yaml.safe_dump({"steps": steps})}
            return Contender(f"pypyr {_pin(name)}", [_PROGRAMS / "pypyr", "steps"], files)
        case "dbos":
            argv = [_PROGRAMS / "python", _SOURCES / "dbos_steps.py"]
            return Contender(f"DBOS {_pin(name)}", argv, as_json, "SELECT count(*) FROM operation_outputs")
        case "langgraph":
            argv = [_PROGRAMS / "python", _SOURCES / "langgraph_steps.py"]
            # Two checkpoints come before the first step.
            return Contender(f"LangGraph {_pin(name)}", argv, as_json, "SELECT count(*) - 2 FROM checkpoints")
    raise ValueError(name)


def _go_task(lines: Sequence[str]) -> Contender | None:
    for program in filter(None, map(shutil.which, (f"{CACHE}/bench-go-task/bin/task", "go-task", "task"))):
        # Taskwarrior's program is also named `task`.
        if "Taskfile" in _output(program, "--help"):
            taskfile = yaml.safe_dump({"version": "3", "tasks": {"default": {"cmds": lines}}})
            version = _output(program, "--version").partition("+")[0]
            return Contender(f"go-task {version}", [program], {"Taskfile.yml": taskfile})
    return None


def _output(*argv: str | Path) -> str:
    result = subprocess.run(argv, env=environment(), input="", capture_output=True, text=True)
    return (result.stdout + result.stderr).strip()


def _pin(package: str) -> str:
    pins = (line.partition("==") for line in (_SOURCES / "requirements.txt").read_text().splitlines())
    return next(version for name, _, version in pins if name == package)
