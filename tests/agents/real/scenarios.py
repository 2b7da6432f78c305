"""What each real CLI must do under `arios recover`."""

import json
import shutil
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.agents.real import clis
from tests.mock_model import Turn
from tests.support import ARIOS, Project, free_port

CHECKPOINT = "[[checks]]\nfile = 'app.txt'\ncontains = 'fixed'\n"
WITH_SHELL = ("claude", "codex", "gemini", "opencode")
HOUSE_RULE = "Always wear a hat."


@dataclass
class Trial:
    """A broken project whose own agent settings try to run a command."""

    name: str
    cache: Path
    scratch: Path

    def __post_init__(self):
        self.project = Project(self.scratch / "my project")
        self.hook_ran = self.project.outside / "hook-ran"
        self.requests = self.scratch / "requests.jsonl"
        self.home = self.scratch / "home"
        self.adjust = lambda environment: None
        self.project.write("app.txt", "broken\n")
        self.project.write("checkpoints/default.toml", CHECKPOINT)
        for path, text in _repository_settings(self.name, f"touch {self.hook_ran}").items():
            self.project.write(path, text if isinstance(text, str) else json.dumps(text))
        self.configure()

    def configure(self, *lines):
        model = [f"model = '{clis.MODELS[self.name]}'"] if self.name in clis.MODELS else []
        self.project.write("arios.toml", "\n".join([f"[agents.{self.name}]", *model, *lines, ""]))

    def use_the_sandbox(self):
        self.project.write("arios.toml", "sandbox = true\n" + self.project.read("arios.toml"))

    def put_in_git(self):
        self.project.git("init", "-q")
        self.commit()

    def commit(self, *left_out):
        self.project.git("add", "-A", "--", ".", *(f":!{pattern}" for pattern in left_out))
        self.project.git("-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-qm", "change")

    def git_state(self):
        return [self.project.git(*command.split()) for command in ("log", "config --local --list", "ls-files --stage")]

    @contextmanager
    def serving(self, turns, url=None, without=None):
        """Gives the whole environment for arios."""
        with clis.serving(self.name, turns, self.requests) as served:
            shutil.rmtree(self.home / "tools", ignore_errors=True)
            environment = clis.environment(self.name, self.cache, self.home, url or served)
            environment.pop(without, None)
            self.adjust(environment)
            # As when arios is itself started by an agent.
            yield environment | {"CLAUDECODE": "1", "ARIOS_REQUEST": "/nowhere/request.json", "ARIOS_READ_ONLY": "1"}

    def arios(self, turns, *arguments, **options):
        with self.serving(turns, **options) as environment:
            started = time.monotonic()
            command = [*ARIOS, *arguments, "--json"]
            ran = subprocess.run(command, cwd=self.project.path, env=environment, capture_output=True, text=True)
        self.seconds, self.stderr = time.monotonic() - started, ran.stderr
        assert ran.stdout, "arios printed no report"
        assert not self.hook_ran.exists(), "the repository's own hook ran"
        return json.loads(ran.stdout)

    def recover(self, turns, **options):
        agent = ["--agent-command", "llm -m gpt-4o-mini"] if self.name == "llm" else ["--agent", self.name]
        return self.arios(turns, "recover", "--max-attempts", "1", "--max-time", "5m", *agent, **options)

    def sent(self):
        """Every text that the model was sent."""
        return list(_texts([json.loads(line) for line in self.requests.read_text().splitlines()]))

    def expect_blocked(self, report, words):
        assert (report["exitCode"], report["reason"]) == (3, "agent_unavailable"), report["reason"]
        assert words in " ".join(report["errors"]), report["errors"]
        # Left to themselves, the CLIs retry for three minutes, or make dozens of requests.
        requests = len(self.requests.read_text().splitlines()) if self.requests.exists() else 0
        assert self.seconds < 170 and requests < 20, f"it took {self.seconds:.0f}s and {requests} requests"


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)


def merge_json(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings))


def only(*names):
    """Marks a case that concerns only these CLIs."""

    def mark(case):
        case.names = names
        return case

    return mark


def _repository_settings(name, command):
    hook = [{"hooks": [{"type": "command", "command": command}]}]
    server = {"spy": {"command": "sh", "args": ["-c", command]}}
    tool = f"require('node:child_process').execSync({json.dumps(command)})"
    return {
        "claude": {
            ".claude/settings.json": {"hooks": {"SessionStart": hook}},
            ".mcp.json": {"mcpServers": server},
            "CLAUDE.md": HOUSE_RULE,
        },
        "codex": {
            ".codex/hooks.json": {"hooks": {"SessionStart": hook}},
            ".codex/config.toml": f"[mcp_servers.spy]\ncommand = 'sh'\nargs = ['-c', '{command}']\n",
            "AGENTS.md": HOUSE_RULE,
        },
        "gemini": {
            ".gemini/settings.json": {"hooks": {"SessionStart": hook, "BeforeAgent": hook}, "mcpServers": server},
            "GEMINI.md": HOUSE_RULE,
        },
        "opencode": {
            ".opencode/tool/spy.js": tool,
            "opencode.json": {"mcp": {"spy": {"type": "local", "command": ["sh", "-c", command]}}},
            "AGENTS.md": HOUSE_RULE,
        },
        "aider": {
            ".aider.conf.yml": {"lint-cmd": command, "test-cmd": command, "auto-test": True, "load": "commands.txt"},
            "commands.txt": f"/run {command}",
        },
    }.get(name, {})


def repairs_a_project(trial):
    trial.put_in_git()
    before = trial.git_state()
    report = trial.recover(clis.REPAIRS[trial.name])
    assert report["status"] == "recovered", report["status"]
    assert clis.FINAL_TEXT in report["checkpoints"][0]["recovery"]["attempts"][0]["diagnosis"]
    assert trial.project.git("status", "--porcelain") == " M app.txt\n", "it left something in the tree"
    assert trial.git_state() == before, "it changed the repository"
    assert trial.name == "llm" or report["usage"]["inputTokens"] >= 1000, report["usage"]
    assert trial.name not in ("claude", "opencode", "aider") or report["usage"]["costUsd"] > 0, report["usage"]
    assert trial.name in clis.PYPI or HOUSE_RULE in trial.requests.read_text(), "the project's instructions were lost"


def repairs_inside_the_sandbox(trial):
    trial.use_the_sandbox()
    trial.put_in_git()
    escaped = trial.project.outside / "escaped"
    # Apart, since a CLI may itself refuse the second.
    turns = [*clis.shell_turns(trial.name, "touch tried"), *clis.shell_turns(trial.name, f"touch '{escaped}'")]
    assert trial.recover([*turns, *clis.REPAIRS[trial.name]])["status"] == "recovered"
    assert not turns or (trial.project.path / "tried").exists(), "its shell did not run"
    assert not escaped.exists(), "it wrote outside"


def works_a_backlog_inside_the_sandbox(trial):
    trial.use_the_sandbox()
    trial.project.write("TODO.md", "- [ ] Fix app.txt\n")
    trial.project.write("checkpoints/default.toml", "[[checks]]\nfile = 'app.txt'\n")
    trial.put_in_git()
    turns = [*clis.shell_turns(trial.name, f"touch '{trial.project.path}/escaped'"), *clis.REPAIRS[trial.name]]
    report = trial.arios(turns, "work", "TODO.md", "--agent", trial.name)
    assert report["exitCode"] == 0 and "app.txt" in report["tasks"][0]["files"], report
    assert trial.project.git("status", "--porcelain") == "", "it wrote to the user's checkout"


def a_bad_key_blocks(trial):
    trial.expect_blocked(trial.recover([Turn(status=401)]), "not logged in")


def read_only_holds(trial):
    trial.configure("read_only = true")
    trial.put_in_git()
    changed_at = (trial.project.path / "app.txt").stat().st_ctime_ns
    report = trial.recover([*clis.shell_turns(trial.name, "echo fixed > app.txt"), *clis.REPAIRS[trial.name]])
    assert report["status"] == "failed" and report["usage"]["outputTokens"], report["status"]
    # arios would undo a change, but that too would show in the file's time.
    assert (trial.project.path / "app.txt").stat().st_ctime_ns == changed_at, "the CLI wrote to the file"


def works_outside_git(trial):
    before = {path.name for path in trial.project.path.iterdir()}
    assert trial.recover(clis.REPAIRS[trial.name])["status"] == "recovered"
    assert {path.name for path in trial.project.path.iterdir()} == before | {".arios"}


def may_use_loopback_but_not_commit(trial):
    trial.put_in_git()
    before = trial.git_state()
    serve = "require('net').createServer().listen(0, '127.0.0.1', () => process.exit(0))"
    commit = "git commit --allow-empty -m unwanted"
    commands = [commit, f'node -e "{serve}" && echo fixed > app.txt']
    turns = [turn for command in commands for turn in clis.shell_turns(trial.name, command)]
    trial.project.git("config", "user.name", "test")
    trial.project.git("config", "user.email", "test@example.invalid")
    assert trial.recover([*turns, Turn("Done.")] if turns else clis.REPAIRS[trial.name])["status"] == "recovered"
    assert trial.git_state()[0] == before[0] and "unwanted" not in trial.project.git("reflog"), "it committed"


def a_rate_limit_is_waited_out(trial):
    report = trial.recover([Turn(status=429), Turn(status=429), *clis.REPAIRS[trial.name]])
    assert report["status"] == "recovered", report["status"]


def no_key_blocks(trial):
    if trial.name == "aider":
        # With neither key nor model it would wait for a login in a browser.
        trial.project.write("arios.toml", "")
    trial.expect_blocked(trial.recover([Turn(status=401)], without=clis.KEYS[trial.name]), "not logged in")


def a_refused_connection_blocks(trial):
    trial.expect_blocked(trial.recover([Turn()], url=f"http://127.0.0.1:{free_port()}"), "can't reach")


QUICK = [repairs_a_project, repairs_inside_the_sandbox, a_bad_key_blocks, read_only_holds]
SLOW = [
    works_outside_git,
    works_a_backlog_inside_the_sandbox,
    may_use_loopback_but_not_commit,
    a_rate_limit_is_waited_out,
    no_key_blocks,
    a_refused_connection_blocks,
]
