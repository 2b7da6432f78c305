"""What the real `gemini --acp`, `opencode acp` and the adapters of claude and codex must do under arios."""

import json
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

from tests.agents.real import clis
from tests.agents.real.restrictions import hold_every_kind, hold_the_users_question
from tests.agents.real.scenarios import only, repairs_inside_the_sandbox
from tests.mock_model import Turn
from tests.support import ARIOS

COMMANDS = {"gemini": "gemini --acp", "opencode": "opencode acp"}
MODELS = {"gemini": clis.MODELS["gemini"], "opencode": "mock/m"}
speakers = only(*COMMANDS)


def _speak_acp(trial, *lines, prefix=""):
    # Over ACP, arios can't keep an agent from its project's own hooks.
    for name in (".gemini", ".opencode"):
        shutil.rmtree(trial.project.path / name, ignore_errors=True)
    (trial.project.path / "opencode.json").unlink(missing_ok=True)
    agent = [f"acp = '{prefix}{COMMANDS[trial.name]}'", f"model = '{MODELS[trial.name]}'", *lines]
    trial.project.write("arios.toml", "\n".join([f"[agents.{trial.name}]", *agent, ""]))
    trial.put_in_git()


def _attempt(report):
    return report["checkpoints"][0]["recovery"]["attempts"][0]


def _is_running(marker):
    """Whether a process has the marker in its command line."""
    return any(marker.encode() in _read(path) for path in Path("/proc").glob("[0-9]*/cmdline"))


def _read(path):
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _hanging(trial):
    return clis.shell_turns(trial.name, f"touch started; node -e 'setTimeout(() => {{}}, 6e5)' '{trial.scratch}/hang'")


@speakers
def acp_repairs_a_project(trial):
    _speak_acp(trial, "prompt = 'Keep @app.txt and \"@checkpoints/default\" as written.'")
    report = trial.recover(clis.REPAIRS[trial.name])
    assert report["status"] == "recovered", report
    assert _attempt(report)["diagnosis"] == clis.FINAL_TEXT, _attempt(report)
    assert report["usage"]["inputTokens"] >= 1000, report["usage"]
    assert trial.project.git("status", "--porcelain") == " M app.txt\n", "it left something in the tree"
    assert any('Keep @app.txt and "@checkpoints/default" as written.' in text for text in trial.sent())


def _answers(trial):
    """Whether each request for permission was granted."""
    (log,) = trial.project.path.glob(".arios/report/logs/*-debug-*.log")
    requests = [json.loads(line) for line in log.read_text().split("\n") if line.startswith('{"type": "permission"')]
    return [request["allowed"] for request in requests]


@only("gemini")
def acp_permission_is_granted_but_not_for_a_commit(trial):
    _speak_acp(trial)
    commands = ("echo fixed > app.txt", "git commit --allow-empty -m unwanted")
    report = trial.recover([*(turn for each in commands for turn in clis.shell_turns("gemini", each)), Turn("Done.")])
    assert report["status"] == "recovered" and _answers(trial)[0], report
    assert "unwanted" not in trial.project.git("reflog"), "it committed"


@only("opencode")
def acp_permission_that_a_rule_leaves_to_a_person_is_refused(trial):
    _speak_acp(trial, """env.OPENCODE_PERMISSION = '{"bash": "ask"}'""")
    report = trial.recover([*clis.shell_turns("opencode", "touch asked"), *clis.REPAIRS["opencode"]])
    assert report["status"] == "recovered" and _answers(trial) == [False], report
    assert not (trial.project.path / "asked").exists()


@speakers
def acp_keeps_every_kind_of_rule_when_isolated(trial):
    _speak_acp(trial)
    hold_every_kind(trial, "recover", "--isolate")


@only(*clis.ADAPTERS)
def acp_adapter_runs_nothing_that_a_rule_leaves_to_a_person(trial):
    """codex's adapter does not start on Node 20."""
    shutil.rmtree(trial.project.path / f".{trial.name}")
    (trial.project.path / ".mcp.json").unlink(missing_ok=True)
    command = shlex.quote(str(clis.adapter(trial.name, trial.cache)))
    # In its default mode, codex's adapter has a model answer its questions.
    trial.configure(f"acp = {json.dumps(command)}", "env.INITIAL_AGENT_MODE = 'workspace-write'")
    hold_the_users_question(trial)


@speakers
def acp_repairs_inside_the_sandbox(trial):
    _speak_acp(trial)
    repairs_inside_the_sandbox(trial)


@speakers
def acp_timeout_stops_its_commands(trial):
    _speak_acp(trial, "timeout = '60s'")
    report = trial.recover(_hanging(trial))
    assert "timed out after 1m" in str(_attempt(report)), report
    assert trial.requests.exists(), "it was too slow to reach its model"
    assert not _is_running(f"{trial.scratch}/hang"), "its command is still running"


@speakers
def acp_ctrl_c_stops_its_commands(trial):
    _speak_acp(trial)
    with trial.serving(_hanging(trial)) as environment:
        command = [*ARIOS, "recover", "--json", "--agent", trial.name]
        pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(command, cwd=trial.project.path, env=environment, text=True, **pipes) as arios:
            deadline = time.monotonic() + 180
            while not (was_running := _is_running(f"{trial.scratch}/hang")) and time.monotonic() < deadline:
                time.sleep(0.2)
            arios.send_signal(signal.SIGINT)
            stdout, trial.stderr = arios.communicate(timeout=30)
    assert was_running and (arios.returncode, json.loads(stdout)["status"]) == (130, "interrupted")
    assert not _is_running(f"{trial.scratch}/hang")


@speakers
def acp_failed_login_blocks(trial):
    _speak_acp(trial)
    trial.expect_blocked(trial.recover([Turn("invalid x-api-key", status=401)]), "not logged in")
    trial.expect_blocked(trial.recover([Turn(status=401)], without=clis.KEYS[trial.name]), "not logged in")


@speakers
def acp_crash_uses_an_attempt(trial):
    _speak_acp(trial)
    report = trial.recover([*clis.shell_turns(trial.name, "kill -KILL $PPID"), Turn("Done.", delay=60)])
    assert report["status"] == "failed" and "in the middle of its turn" in str(_attempt(report)), report


@speakers
def acp_plans_in_a_work_copy(trial):
    _speak_acp(trial)
    changed_at = (trial.project.path / "app.txt").stat().st_ctime_ns
    plan = {"name": "greet", "steps": [{"run": "echo hello"}]}
    turns = [*clis.REPAIRS[trial.name][:-1], Turn(json.dumps(plan))]
    trial.arios(turns, "plan", "Greet", "--agent", trial.name, "-o", "greet.toml")
    assert "echo hello" in trial.project.read("greet.toml")
    assert (trial.project.path / "app.txt").stat().st_ctime_ns == changed_at, "the agent wrote to the user's file"


@speakers
def acp_reviews_in_a_work_copy(trial):
    _speak_acp(trial)
    trial.project.write("app.txt", "fixed\n")
    trial.use_the_sandbox()
    findings = {"findings": [{"message": "Too easy.", "file": "app.txt", "line": 1}]}
    turns = [*clis.shell_turns(trial.name, "echo overwritten > app.txt"), Turn(json.dumps(findings))]
    report = trial.arios(turns, "review", "--reviewer", trial.name)
    assert ("Too easy.", "app.txt") in [(each["message"], each["file"]) for each in report["review"]], report
    assert trial.project.read("app.txt") == "fixed\n"


CASES = [
    acp_repairs_a_project,
    acp_permission_is_granted_but_not_for_a_commit,
    acp_permission_that_a_rule_leaves_to_a_person_is_refused,
    acp_keeps_every_kind_of_rule_when_isolated,
    acp_adapter_runs_nothing_that_a_rule_leaves_to_a_person,
    acp_repairs_inside_the_sandbox,
    acp_timeout_stops_its_commands,
    acp_ctrl_c_stops_its_commands,
    acp_failed_login_blocks,
    acp_crash_uses_an_attempt,
    acp_plans_in_a_work_copy,
    acp_reviews_in_a_work_copy,
]
