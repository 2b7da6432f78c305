"""Importing is most of the time that a short run takes, so each loads only what it uses."""

import subprocess
import sys

import pytest

from tests.support import PYTHON

LISTING_MODULES = (
    "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); "
    "from arios.cli.main import main; main()"
)
LIBRARIES = ["dotenv", "jinja2", "markdown_it", "pexpect", "regex", "rich", "tree_sitter", "werkzeug", "yaml"]
ONLY_FOR_OTHER_RUNS = [
    *LIBRARIES,
    "arios.agents",
    "arios.experiments",
    "arios.guard",
    "arios.importers.backlogs",
    "arios.importers.planmd",
    "arios.project.detectors",
    "arios.recovery.loop",
    "arios.schema.merged",
    "arios.schema.tasks",
    "arios.workspace.snapshot",
    "importlib.metadata",
]


def modules_of(project, *arguments):
    ran = subprocess.run(
        [sys.executable, "-c", LISTING_MODULES, *arguments], cwd=project.path, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    modules = set(ran.stderr.split())
    assert "arios.cli.main" in modules
    return modules


def test_help_loads_no_models(project):
    assert not modules_of(project, "--help") & {*LIBRARIES, "json", "pydantic", "sqlite3", "subprocess"}


def test_a_plain_plan_loads_nothing_for_checks_or_repairs(project):
    project.write("plan.toml", '[[steps]]\nrun = "echo hello"')
    project.write("arios.toml", "retention.keep_runs = 1")
    project.arios("execute", "plan.toml")  # so that the next run has one to prune
    modules = modules_of(project, "execute", "plan.toml")
    assert not modules & {*ONLY_FOR_OTHER_RUNS, "arios.checkpoint", "arios.diagnosis", "arios.project.ecosystem"}


@pytest.mark.parametrize("command", ["echo fine", f"{PYTHON} -m pytest -q"], ids=["echo", "pytest"])
def test_a_green_verify_loads_nothing_for_repairs(project, command):
    project.write("test_it.py", "def test_it(): pass")
    project.checkpoint(test_command=command)
    project.commit()
    assert not modules_of(project, "verify") & {*ONLY_FOR_OTHER_RUNS, "arios.knowledge", "arios.workspace.store"}


def test_a_check_without_a_test_runner_loads_no_plugins(project):
    project.checkpoint(lint_command="echo fine")
    assert not modules_of(project, "verify") & {"arios.checkpoint.plugins", "arios.checkpoint.services"}
