"""Limits of time and cost: a known reset is slept through or named, and a cap that can't hold draws a warning."""

import json
import re
import shlex
import signal
import time
from datetime import datetime

import pytest

from arios.agents import watching
from arios.agents.call import cost_warning
from arios.agents.presets.base import Reading
from arios.agents.resolution import resolve_agent
from arios.schema.config import Settings
from arios.schema.errors import Blocked
from tests.agents.real.clis import FINAL_TEXT
from tests.backlog.nights import make_shop
from tests.support import REPOSITORY


def limited(name, seconds):
    """What each CLI prints at a limit that lifts in so many seconds. The last two would go on retrying."""
    info = {"status": "rejected", "resetsAt": int(time.time() + seconds), "rateLimitType": "five_hour"}
    clock = datetime.fromtimestamp(time.time() + seconds).strftime("%b %dth, %Y %I:%M %p")
    words = f"Rate limit reached. Please retry in {seconds}s."
    lines = {
        "claude": [
            {"type": "rate_limit_event", "rate_limit_info": info},
            {"type": "result", "is_error": True, "api_error_status": 429, "result": "5-hour limit"},
        ],
        "codex": [{"type": "turn.failed", "error": {"message": f"You've hit your usage limit. Try again at {clock}."}}],
        "gemini": [{"type": "result", "error": {"message": f"Your quota will reset after {seconds // 60}m0s."}}],
        "opencode": [f'timestamp=1 level=ERROR run=1 message="stream error" small=false a=b error.error="{words}"'],
        "aider": [f"litellm.RateLimitError: {words}"],
    }[name]
    stdout = [line if isinstance(line, str) else json.dumps(line) for line in lines]
    return {"exit_code": None if name in ("opencode", "aider") else 1, "stdout": stdout}


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "opencode", "aider"])
def test_a_near_reset_is_slept_through_and_a_far_one_is_named(name, call, replay, supervisor, tools):
    replay(name, limited(name, 600), "success", limited(name, 7200))
    assert call({"use": name}).error is None
    with pytest.raises(Blocked, match="rate-limited until") as blocked:
        call({"use": name})
    assert supervisor.slept == [pytest.approx(600, abs=90)]
    named = datetime.fromisoformat(re.search(r"until (.{16})", str(blocked.value))[1])
    assert named.timestamp() == pytest.approx(time.time() + 7200, abs=150)
    assert len(replay.seen("calls")) == 3


def test_a_task_sleeps_through_any_limit_that_lifts_within_its_time(call, replay, supervisor):
    replay("claude", limited("claude", 7200), limited("claude", 7200), "success", limited("claude", 7200))
    assert call({"use": "claude"}, outwaits_limits=True).error is None
    assert supervisor.slept == [pytest.approx(7200, abs=60)] * 2
    supervisor.deadline = time.monotonic() + 3600
    with pytest.raises(Blocked, match=r"until .*, after --max-time"):
        call({"use": "claude"}, outwaits_limits=True)


@pytest.mark.long
def test_work_says_until_when_it_sleeps(project, replay, tools):
    make_shop(project, "Add search", checks=[{"run": "true"}])
    replay("claude", limited("claude", 7200))
    with project.start("work", "TODO.md", "--agent", "claude", "--max-time", "3h") as arios:
        is_waiting = any("waiting until" in line for line in arios.stdout)
        arios.send_signal(signal.SIGINT)
        arios.communicate()
    assert (is_waiting, arios.returncode, len(replay.seen("calls"))) == (True, 130, 1)


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "opencode"])
def test_a_cli_that_fails_to_exit_after_its_result_has_finished(name, call, replay, monkeypatch):
    monkeypatch.setattr(watching, "EXIT_PATIENCE", 0)
    replay(name, {**replay.recording(name, "success"), "exit_code": None})
    shown = []
    result = call({"use": name}, show=shown.append)
    assert (result.text, result.error, result.exit_code) == (FINAL_TEXT, None, 0)
    assert re.search(rf"^> \w+ \S*app.txt\n{FINAL_TEXT}", "".join(shown), re.M), "the live view shows words and tools"


def test_aider_has_finished_once_it_has_logged_its_last_event(call, replay, tools, monkeypatch):
    monkeypatch.setattr(watching, "EXIT_PATIENCE", 0)
    replay("aider", {**replay.recording("aider", "success"), "exit_code": None})
    event = json.dumps({"event": "exit", "properties": {"reason": "Completed --message-file"}})
    log = f"echo '{event}' > \"$(sed -n '/--analytics-log/{{n;p;}}' arguments)\""
    (tools / "aider").write_text((tools / "aider").read_text().replace("sleep 600", f"{log}; sleep 600"))
    result = call({"use": "aider"})
    assert (result.text.startswith(FINAL_TEXT), result.error, result.exit_code) == (True, None, 0)


@pytest.mark.parametrize(
    ("output", "has_finished"),
    [
        ('Here.\n```json\n{"diagnosis": "Stale.", "costUsd": 1}\n```', True),
        ('{"findings": []}', True),
        ('{"diagnosis": "Stale."}\nNow for the fix.', False),
        ('{"diagnosis": "Stale."}\n{"event": "edit"}', False),
        ('{"costUsd": 1}', False),
    ],
)
def test_a_command_has_finished_if_its_output_ends_with_a_reply_when_its_time_is_up(
    output, has_finished, call, supervisor, monkeypatch
):
    run = supervisor.run
    monkeypatch.setattr(supervisor, "run", lambda command: run(command)._replace(exit_code=None, timed_out=True))
    error = call({"command": f"echo {shlex.quote(output)}"}, kind="step").error
    assert error is None if has_finished else "timed out" in error


def test_geminis_reply_to_being_stopped_hides_neither_the_cause_nor_a_timeout(call, replay, monkeypatch):
    monkeypatch.setitem(watching.PATIENCE, "credit", 0)
    cancelled = {"exit_code": None, "stdout": ['{"type": "result", "error": {"message": "Operation cancelled."}}']}
    replay("gemini", cancelled, {**cancelled, "stderr": ["Attempt 1 failed: Your prepayment credits are depleted."]})
    assert "timed out" in call({"use": "gemini"}, timeout=1).error
    with pytest.raises(Blocked, match="out of credit"):
        call({"use": "gemini"})


def test_one_that_hangs_before_its_result_has_timed_out(call, replay):
    replay("claude", {"stdout": replay.recording("claude", "success")["stdout"][:-1], "exit_code": None})
    assert "timed out" in call({"use": "claude"}, timeout=0.3).error


@pytest.mark.parametrize(
    ("name", "spent", "warns"),
    [
        ("codex", None, True),
        ("gemini", None, True),
        ("claude", None, False),
        ("claude", Reading(cost_usd=0.1, output_tokens=9), False),
        ("opencode", Reading(cost_usd=0, output_tokens=9), True),
        ("aider", Reading(output_tokens=9), True),
        ("builtin", Reading(), False),
    ],
)
def test_which_agents_a_cost_cap_cannot_hold(name, spent, warns):
    assert bool(cost_warning(resolve_agent(name, Settings()), spent)) == warns


def test_the_guide_to_capping_the_cost(project, replay, tools):
    guide = (REPOSITORY / "docs/guides/cap-the-cost.md").read_text()
    with_claude, with_codex, resume = (shlex.split(line) for line in re.findall(r"```sh\narios (.*)", guide))
    project.write("arios.toml", re.search(r"```toml\n(.*?)```", guide, re.S)[1])
    project.checkpoint(checks=[{"file": "fixed"}])
    replay("claude", {"exit_code": 0, "stdout": [json.dumps({"type": "result", "total_cost_usd": 1.25})]})
    report = project.arios(*with_claude, "--json").json
    assert (report["reason"], report["usage"]["costUsd"], report["warnings"]) == ("budget", 2.5, [])

    replay("codex", limited("codex", 7200))
    report = project.arios(*with_codex, "--json").json
    assert (report["status"], len(report["warnings"])) == ("blocked", 1)
    assert report["warnings"][0] in guide.replace("\n", " ")
    (tools / "codex").write_text(f"#!/bin/sh\necho > '{project.path}/fixed'")
    assert project.arios(*resume).code == 0
