"""Drives the real CLI on throwaway projects."""

import json
import os
import shlex
import socket
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
SAMPLES = REPOSITORY.parent / "shared" / "samples"
ARIOS = [sys.executable, "-m", "arios"]
PYTHON = shlex.quote(sys.executable)


@dataclass
class Ran:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


class Project:
    def __init__(self, path):
        self.path = path
        # For counters and scripts that no rollback may touch.
        self.outside = path.parent / "outside"
        path.mkdir(parents=True, exist_ok=True)
        self.outside.mkdir(exist_ok=True)

    def write(self, name, text, mode=None):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        if mode:
            path.chmod(mode)
        return path

    def plan(self, *steps, name="plan.json", **keys):
        """Writes a plan whose steps are dicts, or commands with the ids s1, s2 and so on."""
        steps = [{"id": f"s{n}", **({"run": s} if isinstance(s, str) else s)} for n, s in enumerate(steps, 1)]
        self.write(name, json.dumps({"steps": steps, **keys} if steps else keys))
        return name

    def checkpoint(self, name="default", **keys):
        self.write(f"checkpoints/{name}.json", json.dumps(keys))

    def trace(self, name="trace"):
        """The words that commands have appended to $OUTSIDE/trace."""
        path = self.outside / name
        return path.read_text().split() if path.exists() else []

    def tree(self):
        """Every file's bytes and mode, but for git's and arios's own."""
        paths = (path for path in self.path.rglob("*") if not {".git", ".arios", "__pycache__"} & set(path.parts))
        return {
            str(path.relative_to(self.path)): (path.read_bytes() if path.is_file() else None, path.lstat().st_mode)
            for path in paths
        }

    def read(self, name):
        return (self.path / name).read_text()

    def git(self, *arguments):
        return subprocess.run(["git", *arguments], cwd=self.path, check=True, capture_output=True, text=True).stdout

    def commit(self, message="work"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)

    def start(self, *arguments, env=None, stdin=subprocess.DEVNULL):
        return subprocess.Popen(
            [*ARIOS, *map(str, arguments)],
            cwd=self.path,
            env={**os.environ, "OUTSIDE": str(self.outside), **(env or {})},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def arios(self, *arguments, env=None, input=None):
        """Runs the CLI to its end. Its commands find the `outside` folder in $OUTSIDE."""
        process = self.start(*arguments, env=env, stdin=subprocess.DEVNULL if input is None else subprocess.PIPE)
        try:
            stdout, stderr = process.communicate(input, timeout=300)
        finally:
            process.kill()
        return Ran(process.returncode, stdout, stderr)

    def agent(self, source, name="agent.py"):
        """The command of a scripted Python agent, in which `request`, `prompt` and `reply(**fields)` are defined."""
        script = self.outside / name
        script.write_text(_AGENT_PRELUDE + textwrap.dedent(source))
        return f"{PYTHON} {shlex.quote(str(script))}"

    @property
    def requests(self):
        """What the scripted agents were asked, in order."""
        log = self.outside / "requests.jsonl"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    @property
    def report_dir(self):
        return self.path / ".arios" / "report"

    @property
    def report(self):
        return json.loads((self.report_dir / "report.json").read_text())


_AGENT_PRELUDE = """\
import json, os, signal, subprocess, sys, time
from pathlib import Path
prompt = sys.stdin.read()
request = json.loads(Path(os.environ["ARIOS_REQUEST"]).read_text())
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])  # or a stop could leave half a line
with open(Path(__file__).with_name("requests.jsonl"), "a") as log:
    print(json.dumps(request), file=log)
signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
def reply(**fields):
    print(json.dumps(fields))
"""


def mark(word):
    """A command that leaves `word` in the project's trace."""
    return f'echo {word} >> "$OUTSIDE/trace"'


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the awaited condition never held"
        time.sleep(0.02)
    return value


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
