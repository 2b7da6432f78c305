"""What a release stored opens whole in every later one, wherever the project has moved."""

import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.compatibility.record import HERE
from tests.support import Project

FORMATS = sorted(HERE.glob("format-*"))
WORDING = {"recommendations", "finalDiagnostic"}
"""Derived afresh for each reader, and free to improve."""


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def stored(request, tmp_path):
    project = Project(tmp_path / "moved")
    subprocess.run(["tar", "-xzf", request.param / "project.tar.gz", "--no-same-owner"], cwd=project.path, check=True)
    project.expected = json.loads((request.param / "expected.json").read_text())
    return project


def assert_holds(now, then, path="$"):
    """Later versions may add keys."""
    if isinstance(then, dict):
        for key in then.keys() - WORDING:
            assert_holds(now[key], then[key], f"{path}.{key}")
    elif isinstance(then, list):
        for number, (new, old) in enumerate(zip(now, then, strict=True)):
            assert_holds(new, old, f"{path}[{number}]")
    else:
        assert now == then, path


def run_id(project, **fields):
    return next(run["runId"] for run in project.expected["runs"] if fields.items() <= run.items())


def test_every_run_and_all_knowledge_read_as_they_did(stored):
    assert_holds(stored.arios("runs", "list", "--json").json, stored.expected["runs"])
    assert_holds(stored.arios("knowledge", "export").json, stored.expected["knowledge"])
    for report in stored.expected["reports"]:
        assert_holds(stored.arios("report", report["runId"], "--json").json, report)


def test_the_killed_attempt_rolls_back_and_the_rest_goes_on(stored):
    killed = run_id(stored, status="interrupted")
    assert stored.arios("resume", killed, "--restore-tree", "--agent-command", "touch other").code == 0
    assert (stored.read("notes"), (stored.path / "junk").exists()) == ("uncommitted\n", False)

    report = stored.arios("resume", run_id(stored, status="blocked"), "--approve", "s2", "--json").json
    assert report["steps"][2]["output"].strip() == "1.0"

    report = stored.arios("recover", "--json").json
    assert (report["status"], report["usage"]["agentCalls"], stored.read("value")) == ("recovered", 0, "good\n")


@pytest.mark.parametrize("name", ["journal.db", "knowledge.db", "snapshots/*.db"])
def test_a_newer_store_is_refused_and_left_untouched(stored, name):
    (store,) = (stored.path / ".git/arios").glob(name)
    with closing(sqlite3.connect(store)) as connection:
        connection.execute("PRAGMA user_version = 999")
    before, tree = store.read_bytes(), stored.tree()
    ran = stored.arios("recover", "--agent-command", "touch ran")
    assert (ran.code, store.read_bytes() == before, stored.tree() == tree) == (2, True, True)
    assert "upgrade arios" in ran.stderr.lower()
