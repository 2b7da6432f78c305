"""Loads arios's plugins into the test runners of one command, and reads what they answer."""

import json
import os
import shlex
import shutil
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pydantic import Field, ValidationError

from arios.project.runner_plugins import Plugins, with_prefix
from arios.schema.base import Record
from arios.schema.checkpoint import Check
from arios.schema.results import Verdict

_SOURCE = Path(__file__).parent.with_name("project") / "plugins"
_LARGEST_RECORDS = 100_000_000
_MOST_FILES = 300
_MOST_LINES = 2000
_STAND_IN = """\
import sys
sys.path.append(sys.argv[1])
from plugins.programs import stand_in
stand_in(*sys.argv[2:])"""


class TestRecord(Record):
    __test__ = False  # or pytest would collect it

    id: str
    verdict: Verdict
    file: str | None = None
    error: str = ""
    is_test: bool = True
    """False for a file, package or shared fixture."""
    in_setup: bool = False


class Answer(Record):
    """What one runner wrote at one moment."""

    runner: str
    narrowed: bool
    records: list[TestRecord]
    ran: dict[str, list[int]] = Field(default_factory=dict)
    """By file, the lines that the chosen tests ran."""


class Orders(NamedTuple):
    tests: Sequence[str]
    files: Sequence[str]
    """Absolute paths of the files whose tests are all chosen."""
    keep_going: bool
    by_junit_id: bool
    traces: bool
    root: Path
    """Only the files below it are traced."""


def install(check: Check, plugins: Plugins, orders: Orders, env: Mapping[str, str], folder: Path) -> Check:
    """Write the plugins and their orders into the folder, and return the check that leads its runners to them."""
    # Node's coverage tools leave out only what is in a folder of this name.
    code = folder / "node_modules" / "plugins"
    shutil.copytree(_SOURCE, code, ignore=shutil.ignore_patterns("__pycache__"), copy_function=shutil.copyfile)
    prefixes = {variable: prefix.format(code) for variable, prefix in plugins.prefixes.items()}
    for program in plugins.programs:
        if shutil.which(program, path=env.get("PATH")):
            _write_stand_in(program, folder / "bin", code)
            prefixes["PATH"] = f"{folder / 'bin'}{os.pathsep}"
    fields = {
        "tests": orders.tests,
        "files": orders.files,
        "keepGoing": orders.keep_going,
        "byJunitId": orders.by_junit_id,
        "traces": orders.traces,
        "root": str(orders.root.resolve()),
        "records": str(folder / "records"),
        "prefixes": prefixes,
    }
    (folder / "orders.json").write_text(json.dumps(fields))
    variables = {"ARIOS_TEST_ORDERS": str(folder / "orders.json")}
    command = check.run or ""
    for name, prefix in prefixes.items():
        if name in plugins.prefixes and name in (check.run or ""):
            command = with_prefix(command, name, prefix)
        else:
            # A prefix ends in its separator, and an empty entry after it would mean the current folder.
            variables[name] = prefix + env[name] if env.get(name) else prefix[:-1]
    return check.model_copy(update={"run": command, "env": {**check.env, **variables}})


def read_answers(folder: Path) -> list[Answer]:
    """Return the answers that are whole. A runner that was stopped may have left half of one."""
    try:
        with (folder / "records").open("rb") as stream:
            lines = stream.read(_LARGEST_RECORDS).decode(errors="replace").split("\n")
    except OSError:
        return []
    answers = []
    for line in filter(None, lines):
        try:
            answers.append(Answer.model_validate_json(line))
        except ValidationError:
            continue
    return answers


def lines_that_ran(answers: Sequence[Answer], root: Path, project: Path) -> dict[str, list[int]]:
    """Return what the runners traced inside the work tree, by path from the project."""
    traced: dict[str, set[int]] = defaultdict(set)
    for answer in answers:
        for file, lines in answer.ran.items():
            traced[os.path.realpath(file)].update(lines)
    inside = (file for file in traced if Path(file).is_relative_to(root.resolve()))
    return {
        os.path.relpath(file, project.resolve()): sorted(traced[file])[:_MOST_LINES]
        for file in islice(inside, _MOST_FILES)
    }


def _write_stand_in(program: str, folder: Path, code: Path) -> None:
    folder.mkdir(exist_ok=True)
    command = [sys.executable, "-I", "-S", "-c", _STAND_IN, str(code.parent), str(folder), program]
    (folder / program).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    (folder / program).chmod(0o755)
