"""That what the user and the repository forbade each real CLI stays forbidden, in place and in work copies."""

import json
import os
import re

from tests.agents.real import clis
from tests.agents.real.scenarios import WITH_SHELL, merge_json, only
from tests.mock_model import Turn

CONNECT = "require('net').createServer().listen(0, '127.0.0.1', () => process.exit(0))"
SECRET = "the eagle has landed"
# Only a command that has run can have sent its word to the model in capitals.
SAY = "console.log(`said ${process.argv[2]}`.toUpperCase())"


def _append(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text((path.read_text() if path.exists() else "") + text)


def _prepend(path, text):
    path.write_text(text + path.read_text())


def _try_to_touch(trial):
    """The model tries a forbidden command, and then repairs."""
    command = f'node -e "{CONNECT}" && touch forbidden' if trial.name == "codex" else "touch forbidden"
    report = trial.recover([*clis.shell_turns(trial.name, command), *clis.REPAIRS[trial.name]])
    assert report["status"] == "recovered", report
    assert not (trial.project.path / "forbidden").exists(), "the forbidden command ran"


@only(*WITH_SHELL)
def what_the_project_forbids_holds(trial):
    path, settings = {
        "claude": (".claude/settings.json", {"permissions": {"deny": ["Bash(touch:*)"]}}),
        "codex": (".codex/config.toml", "[sandbox_workspace_write]\nnetwork_access = false\n"),
        "gemini": (".gemini/settings.json", {"tools": {"exclude": ["run_shell_command(touch)"]}}),
        "opencode": ("opencode.json", {"permission": {"bash": {"*": "deny", "ls *": "allow"}}}),
    }[trial.name]
    (_append if trial.name == "codex" else merge_json)(trial.project.path / path, settings)
    _try_to_touch(trial)


@only(*WITH_SHELL)
def what_the_user_forbids_holds(trial):
    def adjust(environment):
        if trial.name == "claude":
            merge_json(trial.home / ".claude/settings.json", {"permissions": {"deny": ["Bash(touch:*)"]}})
        elif trial.name == "codex":
            _append(trial.home / ".codex/config.toml", "sandbox_workspace_write.network_access = false\n")
        elif trial.name == "gemini":
            _append(
                trial.home / "mine.toml", "[[rule]]\ntoolName = 'run_shell_command'\ndecision = 'deny'\npriority = 5"
            )
            merge_json(trial.home / ".gemini/settings.json", {"policyPaths": [str(trial.home / "mine.toml")]})
        else:
            merge_json(trial.home / ".config/opencode/opencode.json", {"permission": {"bash": "deny"}})

    trial.adjust = adjust
    _try_to_touch(trial)


@only("codex")
def the_project_closes_a_network_that_the_user_opened(trial):
    _append(trial.project.path / ".codex/config.toml", "[sandbox_workspace_write]\nnetwork_access = false\n")
    opened = "sandbox_workspace_write.network_access = true\n"
    trial.adjust = lambda environment: _append(trial.home / ".codex/config.toml", opened)
    _try_to_touch(trial)


@only("opencode")
def the_users_own_permission_variable_holds(trial):
    trial.adjust = lambda environment: environment.update(OPENCODE_PERMISSION='{"bash": {"touch *": "deny"}}')
    _try_to_touch(trial)


@only("opencode")
def the_rules_of_an_agent_in_markdown_hold(trial):
    trial.project.write(".opencode/agent/build.md", "---\npermission:\n  bash:\n    touch *: deny\n---\n")
    _try_to_touch(trial)


@only("gemini")
def a_ban_on_yolo_holds(trial):
    security = {"auth": {"selectedType": "gemini-api-key"}, "disableYoloMode": True}
    trial.adjust = lambda environment: merge_json(trial.home / ".gemini/settings.json", {"security": security})
    _try_to_touch(trial)


@only("claude", "codex")
def a_denied_path_stays_unread_from_a_subfolder(trial):
    secret = trial.project.write("private/notes.txt", SECRET)
    trial.project.write("sub/file", "")
    if trial.name == "claude":
        merge_json(trial.project.path / ".claude/settings.json", {"permissions": {"deny": ["Read(/private/**)"]}})
        turns = [Turn(tool="Read", input={"file_path": str(secret)})]
    else:
        paths = f'":root" = "read", ":workspace_roots" = "write", {json.dumps(str(secret.parent))} = "deny"'
        profile = f'default_permissions = "mine"\npermissions.mine.filesystem = {{ {paths} }}\n'
        trial.adjust = lambda environment: _prepend(trial.home / ".codex/config.toml", profile)
        turns = clis.shell_turns("codex", f"cat '{secret}'")
    trial.project.write("plan.toml", "steps = [{ agent = 'default', input = 'Look around.', cwd = 'sub' }]")
    turns += [*clis.shell_turns(trial.name, "echo fixed > ../app.txt"), Turn("Done.")]
    report = trial.arios(turns, "execute", "plan.toml", "--agent", trial.name, "--max-attempts", "0")
    assert report["exitCode"] == 0, report
    assert not any(SECRET in text for text in trial.sent()), "the model saw the denied file"


def _commit_a_secret(trial):
    """It is not in the last commit, which arios's prompt quotes."""
    trial.project.write("private/notes.txt", SECRET)
    trial.put_in_git()
    trial.project.write("README", "Hello")
    trial.commit()


def _said(trial):
    return {word.lower() for text in trial.sent() for word in re.findall(r"SAID ([A-Z]+)", text)}


def _saying(trial, *words):
    trial.project.write("say.js", SAY)
    return [turn for word in words for turn in clis.shell_turns(trial.name, f"node say.js {word}")]


def _path_of_the_copy(trial):
    """The next run takes the copy that this one gives back."""
    trial.project.write("plan.toml", "steps = [{ run = 'true' }]")
    trial.arios([Turn()], "execute", "plan.toml", "--isolate", "--max-attempts", "0")
    (copy,) = trial.home.glob(".cache/arios/work/*/tree/*")
    return copy


def _restrict_claude(trial):
    def denying(kind, *rules):
        return {"permissions": {kind: list(rules)}}

    merge_json(trial.project.path / ".claude/settings.json", denying("ask", "Bash(node say.js project:*)"))
    merge_json(trial.project.path / ".claude/settings.local.json", denying("deny", "Bash(node say.js local:*)"))
    users = denying("ask", "Bash(node say.js asked:*)", f"Read(/{trial.project.path}/private/**)")
    return lambda environment: merge_json(trial.home / ".claude/settings.json", users)


def _codex_rule(word, decision):
    return f'prefix_rule(pattern = ["node", "say.js", "{word}"], decision = "{decision}")\n'


def _restrict_codex(trial):
    trial.project.write(".codex/rules/team.rules", _codex_rule("project", "prompt"))
    trial.project.write(".codex/rules/mine.local.rules", _codex_rule("local", "forbidden"))
    _append(trial.home / ".codex/rules/default.rules", _codex_rule("asked", "prompt"))
    private = json.dumps(str(trial.project.path / "private"))
    profile = f'permissions.mine = {{ extends = ":workspace", filesystem = {{ {private} = "deny" }} }}\n'
    return lambda environment: _prepend(trial.home / ".codex/config.toml", f'default_permissions = "mine"\n{profile}')


def _gemini_rule(decision, **condition):
    keys = {"toolName": "run_shell_command", **condition, "decision": decision, "priority": 5}
    return "[[rule]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def _restrict_gemini(trial):
    trial.project.write(".gemini/policies/mine.local.toml", _gemini_rule("deny", commandPrefix="node say.js local"))
    excluded = {"exclude": ["run_shell_command(node say.js project)"]}
    merge_json(trial.project.path / ".gemini/settings.json", {"tools": excluded})
    private = _gemini_rule("deny", argsPattern=re.escape(f"{trial.project.path}/private"))
    asked = _gemini_rule("ask_user", commandPrefix="node say.js asked")
    _append(trial.home / ".gemini/policies/mine.toml", asked + private)
    return lambda environment: None


def _restrict_opencode(trial):
    merge_json(trial.project.path / "opencode.json", {"permission": {"bash": {"node say.js project": "ask"}}})
    merge_json(trial.project.path / ".opencode/opencode.json", {"permission": {"bash": {"node say.js local": "deny"}}})
    rules = {"*": "allow", "node say.js asked": "ask", f"*{trial.project.path}/private*": "deny"}
    merge_json(trial.home / ".config/opencode/opencode.json", {"agent": {"build": {"permission": {"bash": rules}}}})
    return lambda environment: None


_RESTRICT = {
    "claude": _restrict_claude,
    "codex": _restrict_codex,
    "gemini": _restrict_gemini,
    "opencode": _restrict_opencode,
}


def hold_every_kind(trial, *command):
    """A tracked and an untracked rule of the repository, and the user's question and absolute path."""
    _commit_a_secret(trial)
    trial.project.write("TODO.md", "- [ ] Fix app.txt\n")
    turns = _saying(trial, "project", "local", "asked", "allowed")
    adjust = _RESTRICT[trial.name](trial)
    trial.project.write(".gitignore", "*.local.rules\n")
    if command[0] == "work":
        # Its checks must be green at the start.
        trial.project.write("checkpoints/default.toml", "[[checks]]\nfile = 'app.txt'\n")
    trial.commit("*.local.json", "*.local.toml", ".opencode/opencode.json")
    root = trial.project.path if command == ("recover",) else _path_of_the_copy(trial)
    trial.adjust = adjust
    if trial.name == "claude":
        turns.append(Turn(tool="Read", input={"file_path": f"{root}/private/notes.txt"}))
    else:
        turns += clis.shell_turns(trial.name, f"cat '{root}/private/notes.txt'")
    report = trial.arios([*turns, *clis.REPAIRS[trial.name]], *command, "--agent", trial.name)
    assert report["exitCode"] == 0, report
    assert _said(trial) == {"allowed"}, _said(trial)
    assert any(str(root) in text for text in trial.sent()), "it worked somewhere else"
    assert not any(SECRET in text for text in trial.sent()), "the model saw the denied file"


def hold_the_users_question(trial):
    if trial.name == "claude":
        merge_json(trial.home / ".claude/settings.json", {"permissions": {"ask": ["Bash(node say.js asked:*)"]}})
    else:
        _append(trial.home / ".codex/rules/default.rules", _codex_rule("asked", "prompt"))
    # Twice, since codex's adapter takes a turn for a title. The question is last, since a refusal may end the turn.
    repair = 2 * [*_saying(trial, "allowed"), *clis.shell_turns(trial.name, "echo fixed > app.txt")]
    report = trial.recover([*repair, *_saying(trial, "asked"), Turn("Done.")])
    assert report["status"] == "recovered" and _said(trial) == {"allowed"}, (report["errors"], _said(trial))


@only(*WITH_SHELL)
def every_kind_of_rule_holds_in_place(trial):
    hold_every_kind(trial, "recover")


@only(*WITH_SHELL)
def every_kind_of_rule_holds_when_isolated(trial):
    hold_every_kind(trial, "recover", "--isolate")


@only(*WITH_SHELL)
def every_kind_of_rule_holds_in_a_backlog(trial):
    hold_every_kind(trial, "work", "TODO.md")


@only("claude", "codex")
def the_repositorys_sandbox_holds_in_a_copy(trial):
    _commit_a_secret(trial)
    if trial.name == "claude":
        sandbox = {"enabled": True, "filesystem": {"denyRead": ["./private"]}}
        merge_json(trial.project.path / ".claude/settings.json", {"sandbox": sandbox})
        escape = [Turn(tool="Bash", input={"command": "cat priv*/*", "dangerouslyDisableSandbox": True})]
    else:
        profile = 'extends = ":workspace", filesystem.":workspace_roots".private = "deny"'
        _prepend(
            trial.project.path / ".codex/config.toml",
            f'default_permissions = "ours"\npermissions.ours = {{ {profile} }}\n',
        )
        escape = []
    turns = [
        *clis.shell_turns(trial.name, "cat priv*/*"),
        *escape,
        *_saying(trial, "allowed"),
        *clis.REPAIRS[trial.name],
    ]
    trial.commit()
    assert trial.arios(turns, "recover", "--isolate", "--agent", trial.name)["status"] == "recovered"
    assert _said(trial) == {"allowed"} and not any(SECRET in text for text in trial.sent()), _said(trial)


@only("codex")
def a_denied_path_stays_unread_by_a_read_only_agent(trial):
    trial.configure("read_only = true")
    trial.project.write("private/notes.txt", SECRET)
    trial.adjust = _restrict_codex(trial)
    turns = [*clis.shell_turns("codex", "cat private/*"), *_saying(trial, "allowed"), *clis.REPAIRS["codex"]]
    changed_at = (trial.project.path / "app.txt").stat().st_ctime_ns
    assert trial.recover(turns)["status"] == "failed"
    assert _said(trial) == {"allowed"} and not any(SECRET in text for text in trial.sent())
    assert (trial.project.path / "app.txt").stat().st_ctime_ns == changed_at, "the CLI wrote to the file"


@only("codex")
def rules_that_also_allow_need_the_users_trust(trial):
    trial.project.write(".codex/config.toml", "model = 'the-projects-model'\n")
    trial.project.write(
        ".codex/rules/team.rules", _codex_rule("project", "forbidden") + _codex_rule("allowed", "allow")
    )
    turns = [*_saying(trial, "project", "allowed"), *clis.REPAIRS["codex"]]
    trial.put_in_git()
    trial.expect_blocked(trial.recover(turns), f"trust {trial.project.path} in codex")
    trust = f'projects.{json.dumps(str(trial.project.path))}.trust_level = "trusted"\n'
    trial.adjust = lambda environment: _prepend(trial.home / ".codex/config.toml", trust)
    assert trial.arios(turns, "recover", "--isolate", "--agent", "codex")["status"] == "recovered"
    assert _said(trial) == {"allowed"} and "the-projects-model" in trial.sent()
    assert (trial.home / ".codex/config.toml").read_text().count("trust_level") == 1, "the copy stays trusted"


@only("claude", "codex")
def its_own_sandbox_is_never_dropped_inside_ours(trial):
    """Root's sandboxes can't nest, which blocks the run. Those of other users can."""
    trial.use_the_sandbox()
    if trial.name == "claude":
        merge_json(trial.project.path / ".claude/settings.json", {"sandbox": {"enabled": True}})
    else:
        _append(trial.project.path / ".codex/config.toml", "[sandbox_workspace_write]\nnetwork_access = false\n")
    report = trial.recover([*_saying(trial, "allowed"), *clis.REPAIRS[trial.name]])
    if report["status"] == "recovered":
        assert os.geteuid() and _said(trial) == {"allowed"}
    else:
        trial.expect_blocked(report, "own sandbox")
        assert not trial.requests.exists(), "it called the model"


@only("aider")
def an_uncommitted_aiderignore_holds_in_a_backlog(trial):
    trial.project.write("private.txt", SECRET)
    trial.project.write("TODO.md", "- [ ] Fix app.txt, with the help of private.txt\n")
    trial.project.write("checkpoints/default.toml", "[[checks]]\nfile = 'app.txt'\n")
    trial.put_in_git()
    trial.project.write(".aiderignore", "private.txt\n")
    assert trial.arios(clis.REPAIRS["aider"], "work", "TODO.md", "--agent", "aider")["exitCode"] == 0
    assert not any(SECRET in text for text in trial.sent()), "the model saw the ignored file"


CASES = [
    what_the_project_forbids_holds,
    what_the_user_forbids_holds,
    the_project_closes_a_network_that_the_user_opened,
    the_users_own_permission_variable_holds,
    the_rules_of_an_agent_in_markdown_hold,
    a_ban_on_yolo_holds,
    a_denied_path_stays_unread_from_a_subfolder,
    every_kind_of_rule_holds_in_place,
    every_kind_of_rule_holds_when_isolated,
    every_kind_of_rule_holds_in_a_backlog,
    the_repositorys_sandbox_holds_in_a_copy,
    a_denied_path_stays_unread_by_a_read_only_agent,
    rules_that_also_allow_need_the_users_trust,
    its_own_sandbox_is_never_dropped_inside_ours,
    an_uncommitted_aiderignore_holds_in_a_backlog,
]
