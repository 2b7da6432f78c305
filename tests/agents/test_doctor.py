import sys

import pytest

from arios.runner.doctor import examine


def problems(project, status="error"):
    return {(f.area, f.name): f"{f.detail}; {f.remedy}" for f in examine(project.path) if f.status == status}


def install(tools, name, script):
    (tools / name).write_text(f"#!/bin/sh\n{script}\n")
    (tools / name).chmod(0o755)


def test_a_healthy_project_exits_0_and_nothing_is_run_or_written(project, tools):
    project.write("checkpoints/default.toml", "test_command = 'echo > ran'")
    install(tools, "codex", f"echo > '{project.path}/ran'")
    before = sorted(project.path.parent.rglob("*"))
    ran = project.arios("doctor", "--json")
    assert (ran.code, ran.json["ok"]) == (0, True)
    findings = {finding["name"]: finding for finding in ran.json["findings"]}
    assert [findings[name]["status"] for name in ("git", "builtin", "default", "claude")] == [
        "ok",
        "ok",
        "ok",
        "absent",
    ]
    assert all(finding["remedy"] for finding in findings.values() if finding["status"] != "ok")
    assert sorted(project.path.parent.rglob("*")) == before


def test_a_configured_agent_that_is_missing_exits_1(project, tools):
    project.write("arios.toml", "recovery.agent = ['builtin', 'claude']")
    ran = project.arios("doctor")
    assert ran.code == 1
    assert "error    claude: not installed" in ran.stdout and "npm install -g @anthropic-ai/claude-code" in ran.stdout


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("""[ $1 = auth ] && echo '{"loggedIn": false}' && exit 1; echo 2.1""", "2.1, but not logged in"),
        ("echo needs node >&2; exit 1", "does not start: needs node"),
    ],
)
def test_a_configured_cli_is_asked_how_it_is(script, words, project, tools):
    project.write("arios.toml", "agent = 'claude'")
    install(tools, "claude", script)
    assert words in problems(project)["agents", "claude"]


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("""[ "$2" = --help ] && echo --json --sandbox --help; echo 0.20""", "0.20 has no --skip-git-repo-check"),
        ("[ $1 = sandbox ] && echo 'bwrap: setting up uid map: Permission denied' && exit 1; echo 1", "own sandbox"),
        ("echo 1.0", "it ignores OPENAI_API_KEY"),
    ],
)
def test_what_would_keep_codex_from_working_is_found(script, words, project, tools, monkeypatch):
    monkeypatch.delenv("CODEX_API_KEY", raising=False)
    project.write("arios.toml", "agents.codex.env.OPENAI_API_KEY = 'dummy'")
    install(tools, "codex", script)
    assert words in problems(project)["agents", "codex"]


def test_a_key_in_the_agents_environment_counts(project, tools, monkeypatch):
    monkeypatch.delenv("CODEX_API_KEY", raising=False)
    install(tools, "codex", "echo 1.0")
    project.write("arios.toml", "agents.mine = { use = 'codex', env = { CODEX_API_KEY = 'dummy' } }")
    assert {name for area, name in problems(project, "warning") if area == "agents"} == {"codex"}


def test_every_broken_file_is_reported(project, tools):
    project.write("arios.toml", "agnet = 'claude'")
    project.write("checkpoints/web.toml", "test_command = ")
    found = problems(project)
    assert set(found) == {("config", "arios.toml"), ("checkpoints", "web")}
    assert "agent" in found["config", "arios.toml"]


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("test_command = 'no-such-tool -q'", "`no-such-tool` is not on PATH"),
        ("test_command = 'npm test'", "`no-such-runner` is not on PATH"),
        ("test_command = 'python -m no_such_module'", "no module `no_such_module`"),
        ("checks = [{ run = 'ls', cwd = 'gone' }]", "`gone` does not exist"),
    ],
)
def test_what_a_checkpoint_lacks_is_named(setting, words, project, tools):
    install(tools, "npm", "")
    (tools / "python").symlink_to(sys.executable)
    project.write("package.json", '{"scripts": {"test": "no-such-runner"}}')
    project.write("checkpoints/default.toml", setting)
    assert words in problems(project)["checkpoints", "default"]
    project.write("checkpoints/default.toml", f"setup_command = 'npm ci'\n{setting}")
    assert problems(project) == {}


def test_missing_git_and_an_unusable_state_folder(project, tools, monkeypatch):
    (tools / "git").unlink()
    project.checkpoint(test_command="true")
    monkeypatch.setenv("ARIOS_STATE_DIR", str(project.write("a-file", "") / "state"))
    assert set(problems(project)) == {("tools", "git"), ("state", "folder")}


def test_a_damaged_journal(project, tools):
    project.write(".git/arios/journal.db", "not a database" * 100)
    assert "ARIOS_STATE_DIR" in problems(project)["state", "journal"]


def test_a_cli_that_does_not_answer_is_not_called_usable(project, tools, monkeypatch):
    monkeypatch.setattr("arios.agents.health._TIMEOUT", 0.05)
    project.write("arios.toml", "agent = 'claude'")
    install(tools, "claude", "sleep 600")
    (finding,) = (each for each in examine(project.path) if each.name == "claude")
    assert (finding.status, "did not tell its version" in finding.detail) == ("warning", True)
