"""The search inside recovery, `--revert`, and where the culprit is shown."""

import pytest

import arios
from tests.experiments.culprit.histories import BAD, CHECK, GOOD, commit, start_with_tests, start_with_value
from tests.support import mark

COUNTED = f"{mark('run')}; {CHECK}"


def break_value(project, **checkpoint):
    start_with_value(project, **checkpoint)
    return commit(project, "Break", {"value": "bad\n"})


@pytest.mark.long
def test_culprit_opens_the_prompt_and_the_reports_and_is_not_taken_back(project):
    start_with_tests(project)
    culprit = commit(project, "Tidy up", {"calc.py": BAD})
    agent = project.agent("reply(give_up='no')")

    ran = project.arios("recover", "--agent-command", agent, env={"GITHUB_ACTIONS": "true"})

    assert (ran.code, project.read("calc.py")) == (1, BAD)
    [request] = project.requests
    assert request["checkpoint"]["culprit"]["commit"] == culprit
    first_section = request["prompt"].split("\n## ")[1]
    assert f"commit {culprit[:7]} (Tidy up)\n@@ calc.py:2\n-    return n / 2\n+    return n / 3" in first_section
    assert (
        f"Looking for the cause: commit {project.git('rev-parse', '--short=7', 'HEAD~').strip()} passes" in ran.stdout
    )
    assert next(line for line in ran.stdout.splitlines() if line.startswith("::error")).startswith(
        "::error file=calc.py,line=2"
    )
    markdown = (project.report_dir / "report.md").read_text()
    assert markdown.index(culprit[:7]) < markdown.index("test_four")


@pytest.mark.long
def test_revert_is_a_verified_repair_without_an_agent(project):
    culprit = break_value(project)
    report = project.arios("recover", "--revert", "--max-attempts", 0, "--commit", "--json").json
    assert (report["status"], report["verified"], project.read("value")) == ("recovered", True, "good\n")
    assert culprit[:7] in project.git("log", "-1", "--format=%b")

    # Nobody has asked this time, so memory must not take the change back either.
    commit(project, "Break again", {"value": "bad\n"})
    assert (project.arios("recover").code, project.read("value")) == (1, "bad\n")


@pytest.mark.long
def test_revert_takes_back_uncommitted_work_when_asked(project):
    green = start_with_tests(project)
    project.write("calc.py", f"{GOOD}\n\ndef half(n):\n    a = n\n    b = a\n    c = b\n    return c\n")
    project.write("NOTES", "mine")
    failure = arios.verify_checkpoint(project.path)
    assert failure.culprit is None
    assert arios.attempt_recovery(project.path, failure, {"revert": True}).fixed
    culprit = project.report["checkpoints"][0]["culprit"]
    assert (culprit["commit"], culprit["lastGreen"]) == (None, green)
    assert (project.read("calc.py"), project.read("NOTES")) == (GOOD, "mine")


def test_step_of_the_run_is_named(project):
    start_with_value(project)
    project.write("draft", "the user's own")
    steps = [{"id": name, "agent": "default", "input": name} for name in ("first", "second", "third")]
    plan = project.plan(*steps, checkpoint="default")
    agent = "read name; echo bad > $name; if [ $name = second ]; then echo bad > value; fi; cat > /dev/null"
    report = project.arios("execute", plan, "--agent-command", agent, "--max-attempts", 0, "--json").json
    culprit = report["checkpoints"][0]["culprit"]
    assert (culprit["commit"], culprit["step"], culprit["hunks"][0]["file"]) == (None, "second", "value")


@pytest.mark.parametrize(
    ("settings", "checkpoint", "phase"),
    [
        ("[recovery]\nbisect_time = 0", {}, {}),
        ("", {"experiments": False}, {}),
        ("", {}, {"recover": False}),
        ("", {"start_command": "echo up; sleep 60", "start_ready_pattern": "up"}, {}),
    ],
)
def test_no_search_where_it_is_not_wanted(project, settings, checkpoint, phase):
    project.write("arios.toml", settings)
    plan = project.plan(phases=[{"id": "only", "checkpoint": "default", **phase}])
    break_value(project, test_command=COUNTED, **checkpoint)
    report = project.arios("execute", plan, "--max-attempts", 0, "--json").json
    assert (report["reason"], report["checkpoints"][0]["culprit"]) == ("check_failed", None)
    assert len(project.trace()) == (1 if phase else 2)


def test_nothing_runs_where_there_is_no_history(project, tmp_path):
    start_with_value(project, "bad", test_command=COUNTED)
    project.arios("recover", "--max-attempts", 0, env={"ARIOS_WORK_DIR": str(tmp_path / "copies")})
    assert (len(project.trace()), (tmp_path / "copies").exists()) == (2, False)


def test_search_stops_at_its_time_and_recovery_goes_on(project):
    project.write("arios.toml", '[recovery]\nbisect_time = "1s"')
    break_value(project, test_command=f"test -e quick || sleep 100; {CHECK}")
    project.write("quick", "")
    report = project.arios("recover", "--agent-command", "echo good > value", "--json").json
    [result] = report["checkpoints"]
    assert (report["status"], result["culprit"]) == ("recovered", None)
    assert "recovery.bisect_time" in result["culpritNote"]


def test_bisect_refuses_bad_input_and_has_nothing_to_find_when_green(project):
    start_with_value(project)
    project.checkpoint("deploy", test_command=COUNTED, experiments=False)
    for arguments, message in [(["deploy"], "experiments = false"), (["--good", "v9"], "--good: this repository")]:
        ran = project.arios("bisect", *arguments)
        assert (ran.code, message in ran.stderr, project.trace()) == (2, True, [])
    ran = project.arios("bisect")
    assert (ran.code, "no cause to find" in ran.stdout) == (1, True)


def test_whole_checkpoint_runs_once_although_the_revert_uncovers_another_failure(project):
    checks = [{"name": "other", "run": f"{mark('whole')}; test ! -e never"}]
    project.checkpoint(build_command="grep good built", test_command=CHECK, checks=checks)
    commit(project, "Start", {"built": "good\n", "value": "good\n"})
    commit(project, "Break both", {"built": "bad\n", "value": "bad\n", "README": "Hello\n"})

    ran = project.arios("recover", "--revert", "--max-attempts", 0, "--json")

    [result] = ran.json["checkpoints"]
    assert ([hunk["file"] for hunk in result["culprit"]["hunks"]], ran.code) == (["built", "value"], 0)
    assert not result["culprit"]["revertPasses"]
    assert project.trace() == ["whole"] * 2  # for the first revert in the copy, and for the repair in place
