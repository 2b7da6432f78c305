"""`--notify` runs once at any end."""

import json
import signal

import pytest

from arios import verify_checkpoint
from tests.support import mark, wait_until

TELL = 'echo "$ARIOS_STATUS" >> "$OUTSIDE/told"; cp "$ARIOS_REPORT" "$OUTSIDE"; cat > "$OUTSIDE/page"'


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["verify"], "passed"),
        (["recover", "--max-attempts", "0", "red"], "failed"),
        (["execute", "plan.json"], "blocked"),
        (["execute", "missing.json"], "invalid"),
        (["work", "--task", "A", "--agent-command", "touch a"], "passed"),
    ],
)
def test_it_gets_the_status_the_report_and_the_page(project, arguments, status):
    project.checkpoint(checks=[{"run": "true"}])
    project.checkpoint("red", checks=[{"run": "false"}])
    project.plan({"approve": "Go on?"})
    project.commit()
    project.arios(*arguments, "--notify", TELL)
    assert project.trace("told") == [status]
    assert json.loads((project.outside / "report.json").read_text())["status"] == status
    assert f"arios: {status}" in (project.outside / "page").read_text()


def test_it_runs_after_a_signal(project):
    process = project.start("execute", project.plan(f"{mark('begun')}; sleep 300"), "--notify", TELL)
    wait_until(project.trace)
    process.send_signal(signal.SIGTERM)
    process.communicate()
    assert project.trace("told") == ["interrupted"]


def test_its_failure_is_only_a_warning(project):
    project.write("arios.toml", 'notify = "echo no route; exit 7"')
    ran = project.arios("execute", project.plan("true"), "--json")
    assert ran.code == 0
    assert ran.json["warnings"] == project.report["warnings"] == ["The --notify command exited with 7. no route"]


def test_the_library_notifies_of_a_verification(project):
    verify_checkpoint(project.path, {"test_command": "true"}, notify='echo "$ARIOS_STATUS" > told')
    assert project.read("told") == "passed\n"
