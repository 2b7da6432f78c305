"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
import tomllib

import click
import pytest

from arios.cli.main import arios as command_line
from arios.runner.preparation import prepare_plan
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.config import Settings
from tests.support import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def examples(language):
    found = ((page, block[2]) for page in PAGES for block in FENCE.finditer(page.read_text()) if block[1] == language)
    return [pytest.param(text, id=page.name) for page, text in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("text", [example for example in examples("toml") if "pyproject" not in example.values[0]])
def test_toml_examples_load(project, text):
    keys = tomllib.loads(text).keys()
    if keys & {"steps", "phases"}:
        assert prepare_plan(project.write("plan.toml", text), project.path).plan.phases
    else:
        model = Settings if keys <= Settings.model_fields.keys() else CheckpointConfig
        assert model.model_validate(tomllib.loads(text)).model_fields_set


def test_the_defaults_in_the_manual_are_the_defaults():
    (text,) = (example.values[0] for example in examples("toml") if example.id == "cli.md")
    assert Settings.model_validate(tomllib.loads(text)).model_dump() == Settings().model_dump()


@pytest.mark.parametrize("text", [example for example in examples("python") if example.id == "python.md"])
def test_python_examples_run(project, text):
    project.write("check.sh", "#!/bin/sh\n")  # red until the built-in debugger makes it executable
    ran = subprocess.run([sys.executable, "-c", text], cwd=project.path, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")
    assert "print" not in text or "Fixed by attempt 1" in ran.stdout


@pytest.mark.parametrize("text", examples("sh"))
def test_commands_exist_with_their_flags(text):
    for line in re.findall(r"^arios (.*?)(?: [|>].*)?$", text.replace("\\\n", ""), re.MULTILINE):
        command, words = command_line, shlex.split(line, comments=True)
        while isinstance(command, click.Group):
            command = command.get_command(None, words.pop(0))
        flags = {flag for parameter in command.params for flag in parameter.opts}
        assert {word for word in words if re.match(r"--?[a-z]", word)} <= flags, line


def test_the_readmes_plan_runs(project):
    (plan,) = (example.values[0] for example in examples("toml") if example.id == "README.md")
    project.write("plan.toml", plan)
    project.write("package.json", '{"name": "app", "scripts": {"test": "node --test"}}')
    project.write("search.test.js", "require('node:test')('finds', () => require('./search.js'))")
    agent = project.agent("Path('search.js').write_text('')")
    report = project.arios("execute", "plan.toml", "Add search", "--json", "--agent-command", agent).json
    assert (report["status"], report["verified"]) == ("passed", True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", FENCE.sub("", page.read_text())):
        name, _, anchor = target.partition("#")
        linked = page.parent / name if name else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), target
