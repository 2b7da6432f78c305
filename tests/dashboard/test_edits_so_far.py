"""The edits of an attempt or an agent step that is running or was killed."""

import sqlite3
from contextlib import closing

import pytest

from arios.runner.history import History
from arios.workspace.store import store_file
from tests.dashboard.test_server import SECRET, get
from tests.support import wait_until

AGENT = """
Path("value").write_text("half done\\n")
Path("dump").write_text(os.environ["API_TOKEN"] + "\\n")
time.sleep(300)
"""


def test_they_are_shown_redacted_and_leave_nothing_in_the_snapshots(project, dashboard):
    project.write("value", "bad\n")
    project.checkpoint(checks=[{"name": "value", "run": "grep -q good value"}], experiments=False)
    project.commit()
    run = project.start("recover", "--agent-command", project.agent(AGENT), env={"API_TOKEN": SECRET})
    try:
        wait_until(lambda: project.requests)
        with History(project.path) as history:
            run_id = history.report().run_id
        wait_until(lambda: "dump" in get(dashboard, f"/runs/{run_id}").text)
        assert "Edits so far" in get(dashboard, f"/runs/{run_id}").text
    finally:
        run.kill()
        run.communicate()

    wait_until(lambda: "Edits when last seen" in get(dashboard, f"/runs/{run_id}").text)
    name = project.arios("report", "--json").json["checkpoints"][0]["recovery"]["unfinished"]["patchPath"]
    for path in (f"/runs/{run_id}", f"/runs/{run_id}/files/{name}"):
        text = get(dashboard, path).text
        assert "half done" in text
        assert "***" in text
        assert SECRET not in text
    with closing(sqlite3.connect(store_file(history.location.state_dir))) as store:
        assert not store.execute("SELECT 1 FROM blobs WHERE data = ?", (b"half done\n",)).fetchall()


@pytest.mark.long
def test_an_attempt_that_ends_leaves_only_its_own_patch(project):
    project.checkpoint(checks=[{"file": "absent"}], experiments=False)
    project.commit()
    agent = "echo x > value; until ls .git/arios/runs/*/patches/*so-far.patch; do sleep 0.2; done"
    report = project.arios("recover", "--max-attempts", "1", "--agent-command", agent, "--json").json
    assert report["checkpoints"][0]["recovery"]["attempts"][0]["changedFiles"] == ["value"]
    assert not list(project.path.rglob("*so-far*"))


@pytest.mark.long
def test_an_agent_step_shows_its_edits_too(project, dashboard):
    project.commit()
    plan = project.plan({"agent": "default", "input": "Do it."})
    run = project.start("execute", plan, "--agent-command", project.agent(AGENT), env={"API_TOKEN": SECRET})
    try:
        wait_until(lambda: project.requests)
        with History(project.path) as history:
            page = f"/runs/{history.report().run_id}"
        wait_until(lambda: "dump" in get(dashboard, page).text)
        assert "Edits so far" in get(dashboard, page).text
    finally:
        run.kill()
        run.communicate()

    wait_until(lambda: "Edits when last seen" in get(dashboard, page).text)
    assert "half done" in get(dashboard, page).text
    assert SECRET not in get(dashboard, page).text
    assert project.arios("resume", "--agent-command", "true", "--json").json["unfinishedPatch"] is None
    assert not list(project.path.rglob("*so-far*"))
