"""A run's summary answers four questions, each once: did it pass, what failed, what is in the tree, and what next."""

import json
import os
import shlex
import signal

import pexpect
import pytest
from rich.console import Console

from arios.reports.files import ReportFiles
from arios.reports.formats import render
from arios.reports.github import annotations
from arios.reports.screen import fitted_summary
from arios.reports.summary import summary_lines
from arios.reports.terminal import Line
from arios.reports.view import View
from arios.reports.whole import whole_report
from arios.reports.wrapping import wrapped
from arios.schema.report import NextStep, TaskResult, TreeState
from arios.schema.results import CheckpointResult, CheckResult, Culprit, CulpritHunk, RecoveryResult, ReviewFinding
from tests.reports import samples
from tests.support import ARIOS, PYTHON, wait_until

FINDING = ReviewFinding(rule="reviewer", message="Hard-coded.", file="a.py", line=2)
FOUND_FIX = samples.checkpoint(samples.failure(), recovery=RecoveryResult(fixed=True))
CULPRIT = Culprit(commit="1a2b3c4d" * 5, subject="Tidy up", hunks=[CulpritHunk(file="src/sum.js", line=3)])
BLAMED = samples.report(
    "failed", "gave_up", 1, project_dir="web", checkpoints=[samples.checkpoint(samples.failure(), culprit=CULPRIT)]
)
FIX = "echo good > value; touch new"


@pytest.fixture
def broken(project):
    project.write("value", "bad\n")
    project.write("check.py", "assert open('value').read() == 'good\\n', 'the value is ' + 'wrong'\n")
    project.checkpoint(test_command=f"{PYTHON} check.py")
    project.write("arios.toml", "recovery.reruns = 0")
    project.commit()
    return project


def next_command(output):
    lines = output.splitlines()
    (heading,) = (number for number, line in enumerate(lines) if line.startswith("Next: "))
    return shlex.split(lines[heading + 1])


@pytest.mark.parametrize(
    ("report", "state", "cause", "needs_person"),
    [
        (samples.report(verified=True), "passed", "", False),
        (samples.red(), "failed", "src/a.js:7: expected 3", False),
        (samples.report(review=[FINDING]), "needs review", "reviewer: a.py:2: Hard-coded.", True),
        (samples.report("failed", "check_failed", 1, checkpoints=[FOUND_FIX]), "fix found", "expected 3", True),
        (samples.report("blocked", "approval", 3, errors=["Ship it?"]), "waiting", "Ship it?", True),
        (samples.report("interrupted", "signal", 137, steps=[samples.step("a", "interrupted")]), "killed", "a.", True),
        (samples.report("interrupted", "signal", 130, errors=["Interrupted by SIGINT."]), "stopped", "SIGINT", False),
        (samples.report("running", None, None, activity="Running step a"), "running", "Running step a", False),
        (samples.report(verified=True, patch_path="fix.patch"), "passed", "A change waits for you.", True),
        (BLAMED, "failed", "Commit 1a2b3c4 (Tidy up) broke the checks, at src/sum.js:3.", False),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 13 else "",
)
def test_each_end_looks_like_what_it_is(report, state, cause, needs_person):
    view = View(report)
    assert (view.state, view.needs_person, bool(view.cause)) == (state, needs_person, bool(cause))
    assert cause in view.cause
    assert summary_lines(report)[-1].startswith(view.verdict)


def test_the_text_of_a_page_is_no_part_of_the_cause():
    check = CheckResult(name="shop", status="failed", error="Uncaught TypeError", output="The page's text:\nLog in")
    result = CheckpointResult(passed=False, checks=[check])
    assert View(samples.report("failed", "check_failed", 1, checkpoints=[result])).cause.endswith("TypeError")


def test_the_culprit_opens_the_summary_and_is_the_place_of_the_first_annotation():
    assert summary_lines(BLAMED)[0].startswith("Cause: Commit 1a2b3c4 (Tidy up)")
    assert render(BLAMED, "markdown").split("\n\n")[1].startswith("**Cause.** Commit 1a2b3c4")
    assert next(annotations(BLAMED)).startswith("::error file=web/src/sum.js,line=3,")
    first, second = json.loads(render(BLAMED, "sarif"))["runs"][0]["results"]
    assert (first["ruleId"], second["ruleId"]) == ("culprit", "test_failure")
    assert first["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "web/src/sum.js"


def test_lines_break_between_words_and_never_inside_a_command():
    command = Line("  arios resume " + "x" * 30, "command")
    lines = [Line("  - run `arios apply 3fa2` for src/a/very/long/path/name.py now"), command]
    rows = ["  - run", "    `arios apply 3fa2`", "    for", "    src/a/very/long/path/name.py", "    now", command.text]
    assert [line.text for line in wrapped(lines, 24)] == rows


def test_a_long_verdict_still_ends_the_whole_report_on_a_terminal():
    view = View(samples.report("recovered", review=[FINDING]))
    lines = whole_report(view, ReportFiles(None), "Logs", width=60)
    assert list(wrapped(lines, 60))[-1].text == "needs review (recovered)"


def test_an_error_outside_any_run_breaks_between_words_on_a_terminal(project):
    project.write("plan.toml", 'steps = [{run = "true", timeout = "fast"}]')
    arguments = [*ARIOS[1:], "execute", "plan.toml"]
    environment = {**os.environ, "TERM": "xterm"}
    with pexpect.spawn(ARIOS[0], arguments, cwd=project.path, env=environment, dimensions=(24, 40)) as terminal:
        rows = terminal.read().decode().splitlines()
    assert max(map(len, rows)) <= 40
    assert " ".join(rows).split() == project.arios("execute", "plan.toml").stderr.split()


def test_the_morning_report_fits_a_screen_with_each_task_that_needs_a_person_and_its_cause():
    def task(number, status, **fields):
        title = f"Task {number} " + "with a long title " * 5
        return TaskResult(id=str(number), title=title, status=status, run_id=f"run{number:03}-2026", **fields)

    red = {"errors": ["Checkpoint default is still red after 3 attempts."], "failures": [samples.failure()] * 4}
    tasks = [task(1, "failed", **red), task(2, "failed", **red), task(3, "failed", errors=["It changed nothing."])]
    tasks += [task(4, "review", review=[FINDING]), *(task(number, "done") for number in range(5, 30))]
    closing = {
        "tree": TreeState(state="unchanged", summary="Your files are as they were. " * 3),
        "next_step": NextStep(text="Take them", command="git merge night"),
    }
    view = View(samples.report("failed", "step_failed", 1, command="work", tasks=tasks, **closing))
    rows = [line.text for line in wrapped(fitted_summary(view, "Report", Console(width=80, height=24)), 80)]
    assert len(rows) <= 22 and max(map(len, rows)) <= 80
    causes = ["src/a.js:7: expected 3", "src/a.js:7: expected 3", "It changed nothing.", "a.py:2: Hard-coded."]
    for number, cause in enumerate(causes, 1):
        (row,) = (index for index, text in enumerate(rows) if f"`arios report run{number:03}`" in text)
        assert cause in rows[row + 1]
    assert view.cause.endswith("[1] src/a.js:7: expected 3 (and 3 more)")


def test_a_killed_night_says_so_and_is_named_by_its_tasks():
    tasks = [TaskResult(id="1", title="Add search", status="done"), TaskResult(id="2", title="B", status="pending")]
    report = samples.report("interrupted", "signal", 137, name="tasks", tasks=tasks, errors=["The run was killed."])
    assert summary_lines(report)[:2] == ["Stopped:", "  - The run was killed."]
    assert View(report).cause == "Killed. 1 of 2 tasks landed, 1 pending."
    assert View(report).task == "Add search (and 1 more)"


@pytest.mark.long
def test_a_red_recover_without_an_agent_tells_each_thing_once(broken):
    output = broken.arios("recover").stdout
    assert output.count("the value is wrong") == 1
    assert output.count("arios resume") + output.count("arios recover ") == 2  # the first line, and the next step
    assert output.splitlines()[-1].startswith("failed (gave_up): No built-in rule fixes this")
    assert "Tree: Your files are as they were." in output
    broken.write("value", "good\n")
    assert broken.arios(*next_command(output)[1:]).code == 0


def test_the_next_command_works_from_where_arios_was_started(broken):
    broken.write("web/other.toml", 'test_command = "false"')
    output = broken.arios("-C", "web", "verify", "./other.toml").stdout
    assert next_command(output) == ["arios", "-C", "web", "recover", "./other.toml"]
    assert "Report: web/.arios/report/report.md" in output


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("p.toml", '[[steps]]\nrun = "true"\n[[steps]]\ndescription = "Pack it"\nrun = "exit $((3+4))"', 5),
        ("p.toml", 'steps = [\n{run = "true"},\n{description = "Pack it", run = "exit $((3+4))"},\n]', 3),
        ("p.yaml", "phases:\n- steps: [{run: 'true'}]\n- steps:\n  - description: Pack it\n    run: exit $((3+4))", 5),
    ],
    ids=["toml", "inline", "yaml"],
)
def test_a_failed_step_shows_its_command_description_and_line_in_every_format(project, name, text, line):
    project.write(name, text)
    output = project.arios("execute", name).stdout
    assert (output.count("exited with code 7"), output.count("exit $((3+4))")) == (1, 1)
    report = samples.Report.model_validate(project.report)
    sarif = render(report, "sarif")
    assert f'"startLine": {line}' in sarif
    for page in (output, *(render(report, format) for format in ("markdown", "junit", "html"))):
        assert all(part in page for part in ("exit $((3+4))", "Pack it", f"{name}:{line}"))
    assert "exit $((3+4))" in sarif and "exit $((3+4))" in next(annotations(report))


def test_what_a_dying_service_said_is_told_once(project):
    project.checkpoint(services=[{"name": "db", "command": "echo Bad; echo no $((1+1))nd chance; exit 1"}])
    output = project.arios("verify").stdout
    assert (output.count("no 2nd chance"), output.count("exited with code 1")) == (1, 1)


def test_a_secret_in_a_failed_steps_command_stays_out_of_the_report(project):
    plan = project.plan({"run": "false hunter2hunter2", "description": "With hunter2hunter2"})
    ran = project.arios("execute", plan, "--json", env={"DEPLOY_TOKEN": "hunter2hunter2"})
    assert "hunter2" not in ran.stdout + ran.stderr
    assert ran.json["steps"][0]["command"] == "false ***"


@pytest.mark.long
def test_the_tree_is_told_of_after_a_red_a_dry_and_a_kept_repair(broken):
    red = broken.arios("recover", "--max-attempts", "2", "--agent-command", "echo worse > value")
    assert "Tree: The tree was restored. Changes to value were rolled back" in red.stdout
    assert "Attempts 1 to 2 by command: no progress" in red.stdout

    dry = broken.arios("recover", "--dry-run", "--agent-command", FIX).stdout
    assert "In the patch: new, value" in dry and next_command(dry)[1] == "apply"

    broken.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n", mode=0o755)
    kept = broken.arios("recover", "--commit", "--agent-command", FIX).stdout
    assert "is not committed.\n  Changed: new, value" in kept
    assert kept.count("--commit") == 1  # only in the warning that it was refused
    assert not any(word in kept for word in ("trust", "Learned", "Falling back"))
    assert broken.arios(*next_command(kept)[1:]).code == 0


@pytest.mark.long
def test_a_killed_attempt_is_told_of_and_listed_with_its_cause(broken):
    process = broken.start("recover", "--agent-command", 'echo half > value; touch "$OUTSIDE/busy"; sleep 600')
    wait_until((broken.outside / "busy").exists)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    shown = wait_until(lambda: "killed" in (text := broken.arios("runs", "show").stdout) and text)
    assert "Attempt 1 was cut short. Any edit that it made is still in the tree" in shown
    listed = broken.arios("runs").stdout
    assert "interrupted (signal)" in listed and "Killed during a repair." in listed


def test_a_question_is_no_error(project):
    output = project.arios("execute", project.plan({"approve": "Ship it?"})).stdout
    for page in (output, project.read(".arios/report/report.md")):
        assert "Errors" not in page and "Waiting for you" in page and page.count("Ship it?") == 1
    assert project.arios(*next_command(output)[1:]).code == 0
