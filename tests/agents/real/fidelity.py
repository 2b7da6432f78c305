"""That arios reads and drives each real CLI as it is: its refusals, its limits, and its input."""

import json
import time
from datetime import UTC, datetime

from tests.agents.real import clis
from tests.agents.real.scenarios import WITH_SHELL, merge_json, only
from tests.mock_model import Turn


def _wrap(trial, script):
    """Puts a script on PATH in place of the CLI, which it finds in $real."""
    path = trial.home / "tools" / trial.name
    path.unlink()
    path.write_text(f'#!/bin/sh\nreal="{clis.program(trial.name, trial.cache)}"\n{script}\n')
    path.chmod(0o755)


def no_credit_blocks(trial):
    quota = "You exceeded your current quota, please check your plan and billing details."
    turn = {
        "codex": Turn(quota, status=429, error={"type": "insufficient_quota", "code": "insufficient_quota"}),
        "aider": Turn(quota, status=429, error={"type": "insufficient_quota", "code": "insufficient_quota"}),
        "gemini": Turn("Your prepayment credits are depleted.", status=429),
    }.get(trial.name, Turn("Your credit balance is too low to access the Anthropic API.", status=400))
    trial.expect_blocked(trial.recover([turn]), "out of credit")


def a_plan_without_access_blocks(trial):
    turn = {
        "codex": Turn(status=429, error={"type": "usage_not_included"}),
        "gemini": Turn("User location is not supported for the API use.", status=400),
    }.get(trial.name, Turn("This organization has been disabled.", status=400))
    trial.expect_blocked(trial.recover([turn]), "your plan or account")


def an_unknown_flag_blocks(trial):
    trial.configure("args = ['--from-a-later-version']")
    trial.expect_blocked(trial.recover(clis.REPAIRS[trial.name]), "too old")


def _doctors_finding(trial):
    return next(each for each in trial.arios([Turn()], "doctor")["findings"] if each["name"] == trial.name)


def an_old_version_repairs_or_is_refused(trial):
    trial.put_in_git()
    finding = _doctors_finding(trial)
    print(f"doctor: {finding['detail']}")
    report = trial.recover(clis.REPAIRS[trial.name])
    if finding["status"] == "ok":
        assert report["status"] == "recovered", report["errors"]
    else:
        trial.expect_blocked(report, "update it with")
        assert "update it with" in finding["remedy"] and not trial.requests.exists(), finding


def doctor_finds_nothing_wrong(trial):
    assert (finding := _doctors_finding(trial))["status"] == "ok", finding
    assert not trial.requests.exists(), "it called the model"


@only("claude", "codex", "gemini")
def a_key_in_an_ignored_variable_is_named(trial):
    ignored = {"claude": "CLAUDE_API_KEY", "codex": "OPENAI_API_KEY", "gemini": "GOOGLE_API_KEY"}[trial.name]

    def adjust(environment):
        environment[ignored] = environment.pop(clis.KEYS[trial.name])
        if trial.name == "codex":
            settings = trial.home / ".codex/config.toml"
            settings.write_text(
                settings.read_text().replace('env_key = "CODEX_API_KEY"', "requires_openai_auth = true")
            )

    trial.adjust = adjust
    errors = [finding for finding in trial.arios([Turn()], "doctor")["findings"] if finding["status"] == "error"]
    assert f"it ignores {ignored}" in str(errors), errors
    trial.expect_blocked(trial.recover([Turn(status=401)]), f"it ignores {ignored}")


@only("claude", "codex", "gemini")
def a_sandbox_that_cannot_start_blocks(trial):
    def adjust(environment):
        if trial.name == "gemini":
            environment["GEMINI_SANDBOX"] = "sandbox-exec"
        elif trial.name == "claude":
            merge_json(trial.home / ".claude/settings.json", {"sandbox": {"enabled": True, "failIfUnavailable": True}})
            environment["PATH"] = str(trial.home / "tools")
        else:
            # In a user namespace of its own, within which no further one may be made.
            confined = 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$0" "$@"'
            _wrap(trial, f"""exec unshare --user --map-root-user sh -c '{confined}' "$real" "$@" """)

    trial.adjust = adjust
    trial.expect_blocked(trial.recover(clis.REPAIRS[trial.name]), "own sandbox")
    assert not trial.requests.exists(), "it called the model"
    assert "own sandbox" in str(trial.arios([Turn()], "doctor")["findings"])


def a_known_reset_time_is_named(trial):
    reset = int(time.time()) + 7200
    limit = {"status": "rejected", "reset": str(reset), "representative-claim": "five_hour"}
    turn = {
        "claude": Turn(status=429, headers={f"anthropic-ratelimit-unified-{key}": limit[key] for key in limit}),
        "codex": Turn(status=429, error={"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset}),
        "gemini": Turn("You exceeded your quota. Please retry in 7200s.", status=429),
    }.get(trial.name, Turn("Rate limit reached. Please try again in 2h0m0s.", status=429, retry_after=7200))
    if trial.name == "claude":
        # Only a subscription has such limits.
        trial.adjust = lambda variables: variables.update(CLAUDE_CODE_OAUTH_TOKEN=variables.pop("ANTHROPIC_API_KEY"))
    report = trial.recover([turn])
    trial.expect_blocked(report, "rate-limited until ")
    named = report["errors"][0].partition("until ")[2][:16]
    assert abs(datetime.fromisoformat(named).replace(tzinfo=UTC).timestamp() - reset) < 180, named


def one_that_fails_to_exit_has_finished(trial):
    trial.adjust = lambda environment: _wrap(trial, '"$real" "$@"; [ "$1" = sandbox ] || sleep 600')
    trial.project.write("plan.toml", "steps = [{ agent = 'default', input = 'Fix app.txt', timeout = '3m' }]")
    report = trial.arios(clis.REPAIRS[trial.name], "execute", "plan.toml", "--agent", trial.name, "--max-cost", "5")
    assert report["exitCode"] == 0 and trial.seconds < 120, report
    assert ("--max-cost" in str(report["warnings"])) == (trial.name in ("codex", "gemini")), report["warnings"]


def the_prompt_arrives_exactly(trial):
    prompt = '/help me.\n@app.txt\n@app\ndef f(): ...\nimport x from "@checkpoints/default";\n!ls $HOME \\@ é'
    trial.project.write("plan.json", json.dumps({"steps": [{"agent": "default", "input": prompt}]}))
    report = trial.arios(clis.REPAIRS[trial.name], "execute", "plan.json", "--agent", trial.name)
    assert any(prompt in text for text in trial.sent()), "the prompt was changed on its way"
    assert report["exitCode"] == 0, report


@only(*WITH_SHELL)
def its_commands_see_the_environment_of_a_ci_job(trial):
    trial.project.write(".venv/bin/own-tool", "#!/bin/sh\necho found\n", mode=0o755)
    variables = {"CI": "true", "GITHUB_ACTIONS": "true", "GITHUB_SHA": "abc123", "DATABASE_URL": "sqlite://"}
    trial.adjust = lambda environment: environment.update(variables)
    show = 'echo "$CI ${VIRTUAL_ENV##*/} $DATABASE_URL $(own-tool)" > seen'
    trial.recover([*clis.shell_turns(trial.name, show), *clis.REPAIRS[trial.name]])
    assert trial.project.read("seen") == "true .venv sqlite:// found\n", trial.project.read("seen")


@only("aider")
def the_repositorys_settings_replace_neither_key_nor_task(trial):
    merge_json(trial.project.path / ".aider.conf.yml", dict.fromkeys(("test", "lint", "commit", "analytics"), True))
    trial.project.write(".env", "OPENAI_API_KEY=the-projects\nOPENAI_API_BASE=http://127.0.0.1:1\nAIDER_EXIT=true\n")
    trial.adjust = lambda environment: environment.pop("AIDER_ANALYTICS")
    trial.put_in_git()
    before = trial.git_state()
    assert trial.recover(clis.REPAIRS["aider"])["status"] == "recovered"
    assert trial.git_state() == before
    assert not json.loads((trial.home / ".aider/analytics.json").read_text())["asked_opt_in"]


CASES = [
    no_credit_blocks,
    a_plan_without_access_blocks,
    an_unknown_flag_blocks,
    doctor_finds_nothing_wrong,
    a_key_in_an_ignored_variable_is_named,
    a_sandbox_that_cannot_start_blocks,
    a_known_reset_time_is_named,
    one_that_fails_to_exit_has_finished,
    the_prompt_arrives_exactly,
    its_commands_see_the_environment_of_a_ci_job,
    the_repositorys_settings_replace_neither_key_nor_task,
]
