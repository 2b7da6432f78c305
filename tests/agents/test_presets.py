import contextlib
import json
import tomllib
from pathlib import Path

import pytest

from arios.agents import watching
from arios.agents.presets.base import Output
from arios.agents.presets.table import CLIS
from arios.schema.errors import Blocked
from arios.schema.results import CheckpointResult, Failure
from tests.agents.real.clis import FINAL_TEXT

each_cli = pytest.mark.parametrize("name", CLIS)
USAGE = {
    "claude": (3000, 150, 0.015),
    "codex": (2000, 100, None),
    "gemini": (2000, 100, None),
    "opencode": (3000, 150, 0.01125),
    "aider": (1000, 50, 0.003),
}


@each_cli
def test_text_and_usage_are_read_and_the_models_talk_of_401_is_no_trouble(name, call, replay):
    replay(name, "success")
    result = call({"use": name})
    assert result.text.partition("\n")[0] == FINAL_TEXT
    assert result.error is None
    assert (result.spent.input_tokens, result.spent.output_tokens, result.spent.cost_usd) == pytest.approx(USAGE[name])


@each_cli
@pytest.mark.parametrize("case", ["no-key", "401"])
def test_a_missing_or_bad_key_blocks_with_the_remedy(name, case, call, replay, supervisor):
    replay(name, case)
    with pytest.raises(Blocked, match="not logged in") as blocked:
        call({"use": name})
    assert blocked.value.reason == "agent_unavailable"
    assert CLIS[name].login in str(blocked.value)
    assert supervisor.slept == []


@each_cli
def test_a_missing_cli_blocks_with_the_way_to_install_it(name, call):
    with pytest.raises(Blocked, match="not installed") as blocked:
        call({"use": name})
    assert CLIS[name].install in str(blocked.value)


@each_cli
def test_a_rate_limit_is_waited_out(name, call, replay, supervisor):
    replay(name, "429", "429", "success")
    notices = []
    assert call({"use": name}, on_notice=notices.append).error is None
    assert supervisor.slept == [5, 10]
    assert notices == ["it is rate-limited; waiting 5s", "it is rate-limited; waiting 10s"]


@each_cli
def test_a_server_error_is_a_failed_call(name, call, replay):
    replay(name, "500")
    assert call({"use": name}).error.startswith("the agent failed: ")


@each_cli
def test_a_cli_that_keeps_retrying_a_refused_connection_is_stopped(name, call, replay, monkeypatch):
    monkeypatch.setitem(watching.PATIENCE, "unreachable", 0)
    replay(name, {**replay.recording(name, "refused"), "exit_code": None})
    with pytest.raises(Blocked, match="can't reach its model"):
        call({"use": name})


def test_a_rate_limit_blocks_after_fifteen_minutes(call, replay, supervisor):
    replay("codex", "429")
    with pytest.raises(Blocked, match="rate-limited"):
        call({"use": "codex"})
    assert sum(supervisor.slept) == pytest.approx(15 * 60, abs=30)


def claude_error(message, status, cost=0):
    result = {"type": "result", "is_error": True, "result": message, "api_error_status": status, "total_cost_usd": cost}
    return {"exit_code": 1, "stdout": [json.dumps(result)]}


def test_the_cost_of_all_tries_is_summed_and_taken_from_the_budget(call, replay):
    replay("claude", claude_error("Overloaded", 529, cost=0.5), "success")
    assert call({"use": "claude"}, max_cost_usd=2).spent.cost_usd == pytest.approx(0.515)
    arguments = replay.seen("arguments")
    assert arguments[arguments.index("--max-budget-usd") + 1] == "1.5000"


def test_no_further_try_is_made_once_the_budget_is_spent(call, replay, supervisor):
    replay("claude", claude_error("Overloaded", 529, cost=0.5))
    assert "Overloaded" in call({"use": "claude"}, max_cost_usd=0.4).error
    assert supervisor.slept == []


@pytest.mark.parametrize(
    ("message", "status", "words"),
    [
        ("Credit balance is too low", 400, "out of credit"),
        ("Rate limit reached. Please try again in 2h.", 429, "rate-limited"),
        ("There's an issue with the selected model", 404, "can't use its model"),
    ],
)
def test_what_no_wait_would_mend_blocks_at_once(message, status, words, call, replay, supervisor):
    replay("claude", claude_error(message, status, cost=0.25))
    with pytest.raises(Blocked, match=words) as blocked:
        call({"use": "claude"})
    assert (supervisor.slept, blocked.value.spent.cost_usd) == ([], 0.25)


def test_a_cost_in_the_models_words_is_not_believed(call, replay):
    item = {"type": "item.completed", "item": {"type": "agent_message", "text": '{"costUsd": 99}'}}
    replay("codex", {"exit_code": 0, "stdout": [json.dumps(item)]})
    assert call({"use": "codex"}).spent.cost_usd is None


def test_aiders_model_may_quote_an_error_like_aiders_own(call, replay):
    quoted = ["litellm.AuthenticationError: is what the test expects", "Tokens: 2.5k sent, 20 received."]
    replay("aider", {"exit_code": 0, "stdout": quoted})
    result = call({"use": "aider"})
    assert (result.error, result.spent.input_tokens) == (None, 2500)


def test_the_end_of_a_huge_output_is_still_read(call, replay):
    recording = replay.recording("claude", "success")
    noise = [json.dumps({"type": "user", "content": "401 Unauthorized " * 60_000})] * 24
    replay("claude", {**recording, "stdout": noise + recording["stdout"]})
    result = call({"use": "claude"})
    assert (result.text, result.spent.cost_usd) == (FINAL_TEXT, 0.015)


def test_what_was_said_before_a_crash_is_kept(call, replay):
    replay("claude", {"exit_code": 137, "stdout": replay.recording("claude", "success")["stdout"][:-1]})
    result = call({"use": "claude"})
    assert (result.text, result.spent.input_tokens) == (FINAL_TEXT, 3000)
    assert "137" in result.error


@each_cli
def test_output_cut_anywhere_is_read_without_inventing_trouble(name, replay, tmp_path):
    stdout = "\n".join(replay.recording(name, "success")["stdout"])
    for end in range(0, len(stdout), 37):
        assert CLIS[name].read(Output(stdout[:end], "", None, tmp_path)).cli_error is None


@each_cli
def test_model_args_and_env_reach_the_cli(name, call, replay, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    replay(name, "success")
    call({"use": name, "model": "big", "args": ["--extra", "a b"], "env": {"MY_API_KEY": "s3cret-value"}})
    assert "--model\nbig\n" in "\n".join(replay.seen("arguments"))
    assert "--extra\na b" in "\n".join(replay.seen("arguments"))
    assert "MY_API_KEY=s3cret-value" in replay.seen("variables")
    assert "CLAUDECODE=1" not in replay.seen("variables")
    assert replay.seen("stdin") == ([] if name == "aider" else ["Fix it."])


@pytest.mark.parametrize(
    ("name", "restriction"),
    [("claude", "dontAsk"), ("codex", "read-only"), ("aider", "--dry-run"), ("opencode", '"edit": "deny"')],
)
@pytest.mark.parametrize("read_only", [False, True])
def test_read_only_mode(name, restriction, read_only, call, replay):
    replay(name, "success")
    call({"use": name, "read_only": read_only})
    permissions = [line for line in replay.seen("variables") if line.startswith("OPENCODE_PERMISSION")]
    assert any(restriction in line for line in replay.seen("arguments") + permissions) == read_only


def test_a_read_only_gemini_cannot_leave_plan_mode(call, replay):
    replay("gemini", "success")
    call({"use": "gemini"}, read_only=True)
    rules = tomllib.loads(Path(replay.seen("arguments")[1]).read_text())["rule"]
    denied = {tool for rule in rules if rule["decision"] == "deny" for tool in rule["toolName"]}
    assert denied >= {"exit_plan_mode", "write_file", "replace", "run_shell_command"}


def test_aider_gets_the_files_that_failures_name_and_no_command_of_its_own(project, call, replay):
    files = [project.write("test_a.py", "import a\n"), project.write("a.py", "x = 1\n")]
    project.write(".env", "A=1\n")
    failures = [Failure(file="test_a.py"), Failure(file=".env")]
    replay("aider", "success")
    call({"use": "aider"}, prompt="/run ls", checkpoint=CheckpointResult(passed=False, failures=failures))
    arguments = replay.seen("arguments")
    assert [word for word in arguments if word.startswith(str(project.path))] == list(map(str, files))
    assert not Path(arguments[1]).read_text().startswith("/")


@pytest.mark.parametrize("path", [".opencode/plugin/mine.ts", "opencode.jsonc"])
def test_opencode_is_not_started_among_plugins_unless_they_are_trusted(path, project, call, replay):
    project.write(path, '{"plugin": ["mine"]}')
    replay("opencode", "success")
    with pytest.raises(Blocked, match="OPENCODE_DISABLE_PROJECT_CONFIG"):
        call({"use": "opencode"})
    assert call({"use": "opencode", "env": {"OPENCODE_DISABLE_PROJECT_CONFIG": "0"}}).error is None
    assert "OPENCODE_DISABLE_PROJECT_CONFIG=0" in replay.seen("variables")


@pytest.mark.parametrize(
    ("name", "stderr"),
    [("codex", "error: unexpected argument '--add-dir' found"), ("opencode", "opencode run [message..]")],
)
def test_a_cli_that_is_too_old_for_the_flags_blocks(name, stderr, call, replay):
    replay(name, {"exit_code": 2, "stderr": [stderr]})
    with pytest.raises(Blocked, match=f"too old.*{CLIS[name].install}"):
        call({"use": name})


@pytest.mark.parametrize(("usage", "is_old"), [("Options: --model --quiet", True), ("exec --help", False)])
def test_a_cli_that_prints_prose_in_place_of_events_is_asked_for_its_flags(usage, is_old, call, replay):
    replay("codex", {"exit_code": 0, "stdout": ["Vim: Finished."]}, {"exit_code": 0, "stdout": [usage]})
    with pytest.raises(Blocked, match=r"too old.*has no --json") if is_old else contextlib.nullcontext():
        assert call({"use": "codex"}).exit_code == 0


@pytest.mark.parametrize(
    ("name", "stderr"),
    [
        ("aider", ["Traceback (most recent call last):", "ModuleNotFoundError: No module named 'audioop'"]),
        ("gemini", ["const emoji = /\\p{RGI_Emoji}/v;", "SyntaxError: Invalid regular expression flags"]),
    ],
)
def test_a_cli_whose_install_is_broken_blocks(name, stderr, call, replay):
    replay(name, {"exit_code": 1, "stderr": stderr})
    with pytest.raises(Blocked, match=rf"does not start \({stderr[-1]}\); install it anew"):
        call({"use": name})


def test_a_key_that_codex_ignores_is_named(call, replay):
    replay("codex", "401")
    with pytest.raises(Blocked, match="ignores OPENAI_API_KEY, so put the key in CODEX_API_KEY"):
        call({"use": "codex", "env": {"OPENAI_API_KEY": "dummy", "CODEX_API_KEY": ""}})


def test_codex_blocks_only_if_its_sandbox_refused_every_command(call, replay):
    def turn(*statuses):
        command = {"type": "command_execution", "aggregated_output": "bwrap: setting up uid map: Permission denied"}
        items = [{"type": "item.completed", "item": {**command, "status": status}} for status in statuses]
        return {"exit_code": 0, "stdout": list(map(json.dumps, [*items, {"type": "turn.completed"}]))}

    replay("codex", turn("failed", "completed"), turn("failed", "failed"))
    assert call({"use": "codex"}).error is None
    with pytest.raises(Blocked, match=r"own sandbox.*sysctl"):
        call({"use": "codex"})
