import json
from datetime import datetime

import pytest

from arios.executor.markers import has_marker
from tests.support import is_alive, mark

COUNT = '"$(wc -l < "$OUTSIDE/trace")"'


def execute(project, *steps, flags=(), **keys):
    return project.arios("execute", project.plan(*steps, **keys), "--json", *flags)


def tool(operation, **arguments):
    return {"tool": "filesystem", "operation": operation, "arguments": arguments}


def test_by_default_a_failure_is_neither_retried_nor_undone(project):
    ran = execute(project, {"run": "touch made", "undo": mark("undo")}, f"{mark('try')}; echo why; exit 7", "true")
    report, steps = ran.json, ran.json["steps"]
    assert (ran.code, report["reason"], project.trace()) == (1, "step_failed", ["try"])
    assert [step["status"] for step in steps] == ["passed", "failed", "pending"]
    assert (steps[1]["tries"][0]["exitCode"], steps[1]["output"].strip()) == (7, "why")
    assert (project.report_dir / steps[1]["tries"][0]["log"]).read_text() == "why\n"
    assert (report["rollbackAttempted"], report["rollbackSuccess"]) == (False, None)
    assert (project.path / "made").exists()


def test_retries_are_recorded_and_wait_longer_with_backoff(project):
    policy = {"max_retries_per_step": 5, "retry_delay_seconds": 0.1, "retry_backoff": 3}
    step = execute(project, f"{mark('x')}; test {COUNT} = 3", policy=policy).json["steps"][0]
    assert (step["status"], step["retriesAttempted"]) == ("passed", 2)
    first, second, third = step["tries"]
    assert [attempt["exitCode"] for attempt in step["tries"]] == [1, 1, 0]
    for earlier, later, least in ((first, second, 0.099), (second, third, 0.299)):
        pause = datetime.fromisoformat(later["startedAt"]) - datetime.fromisoformat(earlier["finishedAt"])
        assert pause.total_seconds() >= least


def test_retry_on_exit_limits_what_is_retried(project):
    step = {"run": f"{mark('x')}; exit $((73 + {COUNT.strip(chr(34))}))", "retries": 9, "retry_on_exit": [74, 75]}
    assert [attempt["exitCode"] for attempt in execute(project, step).json["steps"][0]["tries"]] == [74, 75, 76]


def test_a_red_end_undoes_in_reverse_then_cleans_up_then_restores(project):
    project.write("mine", "uncommitted")
    steps = [
        {"run": "echo 1 > mine", "undo": mark("undo-1")},
        {"run": "true", "undo": f"{mark('undo-2')}; false"},
        "touch new",
        {"run": "false", "undo": mark("never")},
        {"run": f"test -f new; {mark('always')}", "always": True},
    ]
    report = execute(project, *steps, policy={"rollback_on_failure": True}).json
    assert project.trace() == ["undo-2", "undo-1", "always"]
    undone = [(step["stepId"], step["status"]) for step in report["rollbackSteps"]]
    assert (undone, report["rollbackSuccess"]) == ([("s3", "skipped"), ("s2", "failed"), ("s1", "undone")], False)
    assert (project.read("mine"), (project.path / "new").exists()) == ("uncommitted", False)
    project.git("apply", project.report_dir / report["discardedPatches"][-1])
    assert project.read("mine") == "1\n"


def test_a_red_checkpoint_rolls_back_too_and_a_skipped_undo_is_no_failure(project):
    keys = {"policy": {"rollback_on_failure": True}, "checkpoint": {"test_command": "false"}, "recover": False}
    report = execute(project, "touch new", **keys).json
    assert (report["reason"], report["rollbackSuccess"], report["checkpoints"][0]["recovery"]) == (
        "check_failed",
        True,
        None,
    )
    assert not (project.path / "new").exists()


def test_commands_get_values_through_the_environment_only(project):
    task = "$(touch pwned) {{task}}"
    steps = [
        {"id": "first", "run": "echo 1.2"},
        {
            "run": 'echo "$ARIOS_TASK|$ARIOS_VAR_REGION|$(cat "$ARIOS_OUTPUTS/first")|$A|${PWD##*/}"',
            "env": {"A": "b"},
            "cwd": "sub",
        },
    ]
    project.write("sub/file", "")
    report = execute(project, *steps, flags=[task, "--var", "region=eu=1"]).json
    assert report["steps"][1]["output"].strip() == f"{task}|eu=1|1.2|b|sub"


def test_the_outputs_folder_holds_finished_steps_only_and_nothing_left_by_a_crash(project):
    steps = [
        {"id": "quiet", "run": "true"},
        {"id": "torn", "run": 'printf "half written" > "$ARIOS_OUTPUTS.next"; printf whole'},
        {"run": 'cd "$ARIOS_OUTPUTS"; sleep 0.1; ls -A; cat *'},
    ]
    assert execute(project, *steps).json["steps"][2]["output"].split() == ["quiet", "torn", "whole"]


def test_a_step_that_hangs_times_out(project):
    step = execute(project, {"run": "sleep 300", "timeout": "200ms"}).json["steps"][0]
    assert (step["status"], step["error"]) == ("failed", "timed out after 0.2s")


def test_keep_running_daemons_live_until_the_run_ends(project):
    daemon = 'sleep 300 & echo $! > "$OUTSIDE/{}"'
    steps = [
        {"run": daemon.format("kept"), "keep_running": True},
        daemon.format("plain"),
        'kill -0 "$(cat "$OUTSIDE/kept")"; if kill -0 "$(cat "$OUTSIDE/plain")"; then false; fi',
    ]
    assert execute(project, *steps).code == 0
    assert not is_alive(int(project.trace("kept")[0]))


def test_pty_and_answers(project):
    asks = {"run": 'read -p "Name? " name; test "$name" = Ada', "answers": [{"expect": r"Name\?", "send": "Ada"}]}
    assert execute(project, {"run": "test -t 1", "pty": True}, "test ! -t 1", asks).code == 0


def test_verified_needs_a_checkpoint_after_the_last_step(project):
    checked = {"steps": [{"run": "true"}], "checkpoint": {"test_command": "true"}}
    assert execute(project, phases=[checked, {"steps": [{"run": "true", "always": True}]}]).json["verified"]
    ran = execute(project, phases=[checked, {"steps": [{"run": "true"}], "checkpoint": "default"}])
    assert (ran.code, ran.json["verified"], len(ran.json["unverified"])) == (0, False, 1)
    ran = execute(project, "true", flags=["--require-verified"])
    assert (ran.code, ran.json["reason"]) == (1, "unverified")


def test_default_is_detected_after_the_plan_has_made_the_project(project):
    manifest = json.dumps({"scripts": {"test": "exit 1"}})
    assert (
        execute(
            project, tool("write_file", path="package.json", content=manifest), checkpoint="default", recover=False
        ).code
        == 1
    )


def test_built_in_tools(project):
    project.write("old.txt", b"one\r\ntwo\r\n", mode=0o755)
    project.write("gone.txt", "")
    steps = [
        tool("write_file", path="a/b.txt", content="x\n"),
        tool("apply_patch", patch="--- a/a/b.txt\n+++ b/a/b.txt\n@@ -1 +1 @@\n-x\n+y\n"),
        tool("replace_in_file", path="old.txt", old="one\ntwo", new="1\n2"),
        tool("delete_file", path="gone.txt"),
        tool("read_file", path="a/b.txt"),
        tool("list_directory", path="a"),
        {"tool": "shell", "operation": "execute_command", "arguments": {"command": "echo hi"}},
        {"tool": "system", "operation": "get_status"},
        {"tool": "system", "operation": "get_info"},
    ]
    outputs = [step["output"].strip() for step in execute(project, *steps).json["steps"]]
    assert outputs[4:7] == ["y", "b.txt", "hi"]
    assert (json.loads(outputs[7])["status"], "python" in json.loads(outputs[8])) == ("ok", True)
    assert project.tree()["old.txt"] == (b"1\r\n2\r\n", 0o100755)
    assert "gone.txt" not in project.tree()


@pytest.mark.parametrize(
    ("step", "named"),
    [
        ({"tool": "filesystm", "operation": "read_file"}, "filesystem"),
        ({"tool": "shell", "operation": "format_disk"}, "execute_command"),
        (tool("write_file", path="x"), "content"),
        ({**tool("read_file", path="x"), "pty": True}, "pty"),
        ({"agent": "nobody", "input": "hi"}, "nobody"),
        ({"agent": "default", "input": "{{tsak}}"}, "tsak"),
        ({"run": "true", "on_failure": {"action": "loop_back", "to_step": "s3"}}, "s3"),
        ({"run": "true", "on_failure": {"action": "escalate", "escalate_to": "claude"}}, "agent step"),
        ({"run": "true", "timout": 3}, "timeout"),
    ],
)
def test_a_bad_plan_is_refused_before_anything_runs(project, step, named):
    ran = execute(project, mark("ran"), step, "true")
    assert (ran.code, ran.json["exitCode"], project.trace()) == (2, 2, [])
    assert named in ran.stderr
    assert "Traceback" not in ran.stderr


@pytest.mark.parametrize(
    ("output", "marker", "passes"),
    [
        ("ok\nVERIFIED", "VERIFIED", True),
        ("## **Verified**: all good", "VERIFIED", True),
        ("> - _VERIFIED_.", "VERIFIED", True),
        ("\x1b[32m**Status:** `done`\x1b[0m", "STATUS: done", True),
        ("1. ALL_DONE", "ALL_DONE", True),
        ("NOT VERIFIED", "VERIFIED", False),
        ("UNVERIFIED", "VERIFIED", False),
        ("VERIFIED_NOT", "VERIFIED", False),
        ("- [ ] VERIFIED", "VERIFIED", False),
        ("~~VERIFIED~~", "VERIFIED", False),
        ("STATUS: done-ish", "STATUS: done", False),
    ],
)
def test_markers(output, marker, passes):
    assert has_marker(output.encode(), marker) is passes
