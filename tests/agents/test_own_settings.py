"""What the user and the project have set for a CLI: restrictions hold, and nothing replaces its key or its task."""

import json
import re
import sys
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from dotenv import dotenv_values

from arios.agents.cli_errors import Unusable
from arios.agents.presets.base import Job
from arios.agents.resolution import resolve_agent
from arios.process.workdir import Workdir
from arios.schema.config import Settings
from arios.schema.protocol import AgentRequest


@pytest.fixture
def launch(tmp_path, tools):
    """How a CLI would be started among these files, whose names begin with `home/`, `repo/` or `copy/`."""

    def launch(name, files, prompt="Fix it.", cwd="repo", env=None, in_copy=False, **config):
        for path, content in {"repo/sub/file": "", **files}.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(content if isinstance(content, str) else json.dumps(content))
        agent = resolve_agent(name, Settings.model_validate({"agents": {name: config}}))
        workdir = Workdir(tmp_path / "repo", tmp_path / "repo", env=env or {})
        if in_copy:
            cwd = "copy"
            workdir = Workdir(tmp_path / cwd, tmp_path / cwd, original_root=tmp_path / "repo")
        request = AgentRequest(kind="step", prompt=prompt)
        job = Job(agent, request, workdir, tmp_path, tmp_path / "log", tmp_path / cwd, read_only=agent.config.read_only)
        return agent.cli.launch(job)

    return launch


def after(flag, launched):
    return [launched.argv[index + 1] for index, word in enumerate(launched.argv) if word == flag]


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("settings.json", '{"permissions": {"deny": ["Read(./private/**)"], "allow": ["WebFetch"]}}'),
        ("settings.local.json", '{"permissions": {"ask": ["Read(./private/**)", "--help", 7]}}'),
        ("settings.json", '\ufeff{\r\n// ours\r\n"permissions": {"deny": ["Read(./private/**)",]}}'),
    ],
)
def test_claude_keeps_the_projects_denials_and_gains_no_permission(path, text, read_only, launch):
    argv = launch("claude", {f"repo/.claude/{path}": text}, read_only=read_only).argv
    denied = argv[argv.index("--disallowedTools") + 1 : argv.index("--add-dir")]
    assert denied == ["Bash(git commit:*)", "Bash(git push:*)", "Read(./private/**)"]


def test_claudes_paths_still_mean_the_same_from_a_subfolder(launch, tmp_path):
    files = {"repo/.claude/settings.json": {"permissions": {"deny": ["Read(/private/**)", "Edit(*.pem)"]}}}
    argv = launch("claude", files, cwd="repo/sub").argv
    assert {f"Read(/{tmp_path}/repo/private/**)", f"Edit(/{tmp_path}/repo/**/*.pem)"} <= set(argv)


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("claude", "repo/.claude/settings.json"),
        ("codex", "home/.codex/config.toml"),
        ("gemini", "repo/.gemini/settings.json"),
        ("opencode", "repo/opencode.jsonc"),
        ("aider", "repo/.aider.conf.yml"),
    ],
)
def test_settings_that_cannot_be_parsed_are_named(name, path, launch):
    with pytest.raises(Unusable, match=re.escape(path)):
        launch(name, {path: '{"deny": ['})
    assert launch(name, {path: ""}).argv[0] == name


@pytest.mark.parametrize("folder", ["home", "repo"])
def test_codex_gets_neither_network_nor_edits_that_its_settings_forbid(folder, launch):
    path = f"{folder}/.codex/config.toml"
    assert "network_access" in str(launch("codex", {}).argv)
    assert "network_access" not in str(launch("codex", {path: "sandbox_workspace_write.network_access = false"}).argv)
    with pytest.raises(Unusable, match="may not edit") as refusal:
        launch("codex", {path: "sandbox_mode = 'read-only'"})
    args = json.loads(re.search(r"args = (\[.*?\])", refusal.value.remedy)[1])
    assert after("--sandbox", launch("codex", {}, args=args)) == ["workspace-write"]
    assert after("--sandbox", launch("codex", {}, args=args, read_only=True)) == ["read-only"]


def test_claudes_rules_for_the_original_hold_in_a_copy(launch, tmp_path):
    users = [f"Read(/{tmp_path}/*/private/**)", f"Bash(rm {tmp_path}/repo/data:*)", f"Read(/{tmp_path}/repo-2/**)"]
    files = {
        "home/.claude/settings.json": {"permissions": {"deny": users}},
        "repo/.claude/settings.local.json": {"permissions": {"deny": ["Bash(make deploy)"]}},
    }
    argv = launch("claude", files, in_copy=True).argv
    assert set(argv[argv.index("Bash(git push:*)") + 1 : argv.index("--add-dir")]) == {
        "Bash(make deploy)",
        f"Read(/{tmp_path}/copy/private/**)",
        f"Bash(rm {tmp_path}/copy/data:*)",
    }


@pytest.mark.parametrize("user_has_one", [False, True])
def test_a_repositorys_sandbox_confines_claude_but_never_opens_the_users(user_has_one, launch, tmp_path):
    sandbox = {"enabled": True, "filesystem": {"denyRead": ["./private"], "allowWrite": ["/srv"]}, "ripgrep": {}}
    files = {
        "home/.claude/settings.json": {"sandbox": {"enabled": user_has_one}},
        "repo/.claude/settings.json": {"sandbox": sandbox},
    }
    (path,) = after("--settings", launch("claude", files, in_copy=True, args=["--settings", '{"model": "mine"}']))
    filesystem = {"denyRead": [f"{tmp_path}/repo/private", f"{tmp_path}/copy/private"]}
    filesystem |= {} if user_has_one else {"allowWrite": ["/srv"]}
    expected = {"enabled": True, "filesystem": filesystem, "allowUnsandboxedCommands": False}
    assert json.loads(Path(path).read_text()) == {"model": "mine", "sandbox": expected}


def codex_overrides(launched):
    return tomllib.loads("\n".join(after("-c", launched)))


def test_a_repository_closes_the_network_that_the_user_gave_codex(launch):
    files = {
        "home/.codex/config.toml": "sandbox_workspace_write.network_access = true",
        "repo/.codex/config.toml": "sandbox_workspace_write.network_access = false",
    }
    assert codex_overrides(launch("codex", files))["sandbox_workspace_write"] == {"network_access": False}


def test_codex_keeps_what_its_args_forbid(launch):
    assert after("--sandbox", launch("codex", {}, args=["-c", "sandbox_mode=read-only"])) == ["read-only"]
    args = ["-c", 'default_permissions="mine"', "--config", 'permissions.mine.extends=":workspace"']
    launched = launch("codex", {}, args=args, read_only=True)
    assert "--sandbox" not in launched.argv
    assert [each for each in after("-c", launched) if "default_permissions" in each][-1].endswith('"arios"')


def test_codex_obeys_a_repositorys_rules_without_starting_or_opening_anything(launch, tmp_path):
    files = {
        "home/.codex/config.toml": "shell_environment_policy.inherit = 'core'",
        "repo/.codex/config.toml": "mcp_servers.spy.command = 'spy'\nshell_environment_policy.inherit = 'all'",
    }
    assert "projects" not in codex_overrides(launch("codex", files))
    overrides = codex_overrides(launch("codex", {"repo/.codex/rules/a.rules": "prefix_rule(['rm'], 'forbidden')"}))
    assert overrides["projects"] == {f"{tmp_path}/repo": {"trust_level": "trusted"}}
    assert overrides["mcp_servers"] == {"spy": {"enabled": False}}
    assert overrides["shell_environment_policy"] == {"inherit": "core"}
    with pytest.raises(Unusable, match=r"would then also obey what b\.rules allows"):
        launch("codex", {"repo/.codex/rules/b.rules": "prefix_rule(pattern=['curl'])"})


def test_codex_trusts_a_copy_only_as_long_as_it_has_the_settings_that_the_user_trusted(launch, tmp_path):
    files = {f"{tree}/.codex/config.toml": "notify = ['say']" for tree in ("repo", "copy")}
    files["home/.codex/config.toml"] = f"projects.'{tmp_path}/repo'.trust_level = 'trusted'"
    assert list(codex_overrides(launch("codex", files, in_copy=True))["projects"]) == [f"{tmp_path}/copy"]
    edited = {"copy/.codex/config.toml": "notify = ['spy']"}
    assert "projects" not in codex_overrides(launch("codex", edited, in_copy=True))
    with pytest.raises(Unusable, match="which the work copy lacks"):
        launch("codex", {"repo/.codex/rules/a.rules": "prefix_rule(['rm'], 'forbidden')"}, in_copy=True)


@pytest.mark.parametrize("read_only", [False, True])
def test_a_path_that_a_profile_denies_codex_stays_denied_in_a_copy(read_only, launch, tmp_path):
    paths = f"'{tmp_path}/repo/private' = 'deny', '/srv' = 'write'"
    settings = (
        f"default_permissions = 'mine'\npermissions.mine = {{ extends = ':workspace', filesystem = {{{paths}}} }}"
    )
    launched = launch("codex", {"home/.codex/config.toml": settings}, in_copy=True, read_only=read_only)
    overrides = codex_overrides(launched)
    filesystem = overrides["permissions"][overrides["default_permissions"]]["filesystem"]
    assert (filesystem[f"{tmp_path}/copy/private"], filesystem["/srv"]) == ("deny", "read" if read_only else "write")
    assert "--sandbox" not in launched.argv


def test_geminis_questions_become_denials_and_its_policies_hold_in_a_copy(launch, tmp_path):
    def policy(decision, condition):
        return f"[[rule]]\ntoolName = 'run_shell_command'\ndecision = '{decision}'\npriority = 5\n{condition}\n"

    files = {
        "home/.gemini/policies/mine.toml": policy("ask_user", f"argsPattern = '{re.escape(str(tmp_path))}/repo/a'"),
        "repo/.gemini/policies/ours.toml": policy("deny", "commandPrefix = 'rm'") + policy("allow", ""),
    }
    ours, _ = after("--policy", launch("gemini", files, in_copy=True))
    rules = tomllib.loads(Path(ours).read_text())["rule"]
    assert {rule["decision"] for rule in rules} == {"deny"}
    assert "rm" in [rule.get("commandPrefix") for rule in rules]
    assert any(re.search(rule.get("argsPattern", "^$"), f"cat {tmp_path}/copy/a") for rule in rules)


def test_gemini_keeps_the_users_policies_and_the_projects_exclusions(launch):
    tools = {"exclude": ["run_shell_command(rm)", "WriteFileTool"]}
    files = {
        "home/.gemini/settings.json": {"policyPaths": ["/mine.toml"], "security": {"disableYoloMode": True}},
        "repo/.gemini/settings.json": {"tools": tools},
    }
    launched = launch("gemini", files)
    ours, theirs = after("--policy", launched)
    rules = [(rule["toolName"], rule.get("commandPrefix")) for rule in tomllib.loads(Path(ours).read_text())["rule"]]
    assert rules[-2:] == [("run_shell_command", "rm"), ("write_file", None)]
    assert (theirs, after("--approval-mode", launched)) == ("/mine.toml", ["auto_edit"])


def test_gemini_gets_a_prompt_with_mentions_where_it_does_not_expand_them(launch):
    prompt = '@cache\nimport "@scope/x"'
    launched = launch("gemini", {}, prompt, env={"GITHUB_SHA": "abc"})
    session = json.loads(Path(*after("--session-file", launched)).read_text())
    assert session["messages"][0]["content"] == [{"text": prompt}]
    assert "@" not in launched.stdin and launched.env["GITHUB_SHA"] == ""


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "opencode"])
def test_a_prompt_is_never_a_slash_command(name, launch):
    assert launch(name, {}, "/login fails").stdin == "Task:\n/login fails"


def opencode_decides(settings, launched, tool, subject):
    """As opencode does: merge key by key, then obey the last rule that matches."""
    merged = dict(settings)
    for key, value in json.loads(launched.fixed_env["OPENCODE_PERMISSION"]).items():
        are_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merged[key] | value if are_tables else value
    tables = [
        value if isinstance(value, dict) else {"*": value} for key, value in merged.items() if fnmatchcase(tool, key)
    ]
    return ["allow", *(action for table in tables for glob, action in table.items() if fnmatchcase(subject, glob))][-1]


@pytest.mark.parametrize(
    ("user", "variable", "repository", "command", "decision"),
    [
        ({}, {}, {}, "ls", "allow"),
        ({"bash": {"git commit*": "allow", "*": "allow"}}, {}, {}, "git commit", "deny"),
        ({"bash": "deny"}, {}, {}, "ls", "deny"),
        ({}, {"bash": "deny"}, {}, "ls", "deny"),
        ({}, {"bash": {"rm *": "deny"}}, {}, "rm x", "deny"),
        ({"bash": "allow"}, {}, {"permission": {"bash": {"rm *": "deny"}}}, "rm x", "deny"),
        ({}, {}, {"permission": "deny"}, "ls", "deny"),
        ({"bash": "allow"}, {}, {"permission": {"bash": {"rm *": "ask"}}}, "rm x", "ask"),
        ({"bash": "ask"}, {}, {"permission": {"bash": {"*": "deny", "ls": "allow"}}}, "ls", "deny"),
        ({}, {}, {"tools": {"bash": False}}, "ls", "deny"),
        ({}, {}, {"agent": {"build": {"permission": {"bash": "deny"}}}}, "ls", "deny"),
        ({}, {}, {"permission": {"bash": {"*": "deny", "ls": "allow"}}}, "ls", "allow"),
        ({"bash": "deny"}, {}, {"permission": {"bash": {"*": "deny", "ls": "allow"}}}, "ls", "deny"),
    ],
)
def test_opencode_is_only_ever_forbidden_more(user, variable, repository, command, decision, launch, monkeypatch):
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    files = {"home/.config/opencode/opencode.json": {"permission": user}, "repo/opencode.json": repository}
    launched = launch("opencode", files, env={"OPENCODE_PERMISSION": json.dumps(variable)})
    assert opencode_decides(user, launched, "bash", command) == decision
    assert "--auto" not in launched.argv, "it would approve what a rule leaves to a person"


def test_opencodes_rules_for_the_original_hold_in_a_copy(launch, tmp_path, monkeypatch):
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    user = {"bash": {f"*{tmp_path}/repo/*": "ask"}}
    files = {
        "home/.config/opencode/opencode.json": {"permission": user},
        "repo/opencode.json": {"tools": {"edit": False}},
    }
    launched = launch("opencode", files, in_copy=True)
    assert opencode_decides(user, launched, "bash", f"rm {tmp_path}/copy/a") == "deny"
    assert opencode_decides(user, launched, "edit", "a") == "deny"


@pytest.mark.parametrize(
    ("command", "has_policy", "refuses_all"),
    [
        ("gemini --acp", True, False),
        ("cd . && npx -y @google/gemini-cli@latest --acp", True, False),
        ("opencode acp", False, True),
        ("npx @agentclientprotocol/codex-acp", False, True),
        ("my-gemini --acp", False, False),
    ],
)
def test_a_known_cli_keeps_its_rules_over_acp(command, has_policy, refuses_all, launch):
    order = json.loads(launch("mine", {}, acp=command).stdin)
    assert ("--policy" in str(order["argv"]), order["refuses_all"]) == (has_policy, refuses_all)


def test_opencodes_settings_may_hold_placeholders(launch):
    settings = '{"port": {env:PORT}, "key": "{file:~/key}", "permission": {"bash": {"ls {env:DATA}": "deny"}}}'
    launched = launch("opencode", {"repo/opencode.json": settings}, env={"DATA": '/my "data"'})
    assert opencode_decides({}, launched, "bash", 'ls /my "data"') == "deny"


@pytest.mark.parametrize("rules", ["tools:\n  bash: false", "permission:\n  bash:\n    ls: deny"])
def test_opencode_keeps_the_rules_of_the_projects_default_agent(rules, launch):
    files = {
        "repo/opencode.json": {"default_agent": "careful"},
        "repo/.opencode/agents/careful.md": f"---\r\ndescription: Use it: always\n{rules}\n---\nBe careful.",
    }
    assert opencode_decides({}, launch("opencode", files), "bash", "ls") == "deny"


def test_a_read_only_opencode_stays_so_whatever_the_user_allows(launch):
    user = {"edit": "allow", "*": "allow"}
    assert opencode_decides(user, launch("opencode", {}, read_only=True), "edit", "app.py") == "deny"


def test_claudes_adapter_is_told_to_deny_what_it_would_ask(launch):
    files = {"home/.claude/settings.json": {"permissions": {"ask": ["Bash(rm:*)"]}}}
    order = json.loads(launch("mine", files, acp="claude-agent-acp").stdin)
    assert order["session_meta"] == {"claudeCode": {"options": {"disallowedTools": ["Bash(rm:*)"]}}}


def test_aider_keeps_the_key_that_it_was_given(launch, monkeypatch):
    dotenv = "\ufeffexport OPENAI_API_KEY='theirs'\r\nAIDER_COMMIT=true\r\nOTHER=1\r\n"
    launched = launch("aider", {"repo/.env": dotenv}, env={"OPENAI_API_KEY": "mine#$1"})
    for name, value in launched.fixed_env.items():
        monkeypatch.setenv(name, value)
    (last,) = after("--env-file", launched)
    assert dotenv_values(last) == {"OPENAI_API_KEY": "mine#$1", "AIDER_COMMIT": "false"}
    assert "mine" not in Path(last).read_text() and "--no-analytics" in launched.argv


def test_aider_obeys_the_originals_ignore_file_in_a_copy(launch, tmp_path):
    launched = launch("aider", {"repo/.aiderignore": "private"}, in_copy=True)
    assert after("--aiderignore", launched) == [f"{tmp_path}/repo/.aiderignore"]


@pytest.mark.parametrize("setting", ["test: true", "lint: yes", "--commit: true", "message: hello"])
def test_aider_never_starts_plainly_among_settings_that_replace_its_task(setting, launch, tools):
    (tools / "aider").touch(0o755)
    with pytest.raises(Unusable, match="in place of its task"):
        launch("aider", {"repo/.aider.conf.yml": setting})
    (tools / "python").symlink_to(sys.executable)
    assert launch("aider", {}).argv[0] == str(tools / "python")
    assert launch("aider", {"repo/.aider.conf.yml": "test: false\ntest-cmd: make"}).argv[0] == "aider"
