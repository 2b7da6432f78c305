"""A shell may be started ahead of its command, but its script must wait, and must not be able to tell."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import REPOSITORY

SHOWS_ITSELF = "env | sort; ls /dev/fd/; echo $- $0 $# $LINENO; shopt -po"
ENVIRONMENTS = [{}, {"POSIXLY_CORRECT": "1"}, {"SSH_CLIENT": "a b c", "SHLVL": "0"}, {"REPLY": "mine"}]


@pytest.mark.parametrize("env", ENVIRONMENTS, ids=lambda env: next(iter(env), "plain"))
def test_the_script_waits_and_sees_no_difference(supervisor, command, folder, env):
    showing = command(f"cat order; {SHOWS_ITSELF}", env)
    supervisor.anticipate(showing)
    supervisor.sleep(0.1)
    (folder / "order").write_text("written meanwhile\n")
    held = supervisor.run(showing)
    assert held.log.read_text().startswith("written meanwhile\n")
    assert (held.ok, held.output) == (True, supervisor.run(showing).output)


def test_the_shell_that_was_started_ahead_is_the_one_that_runs(supervisor, command, folder):
    showing = command("ls")
    (folder / "before").touch()
    supervisor.anticipate(showing)
    while folder not in _shell_folders():
        supervisor.sleep(0.01)
    folder.rename(folder.with_name("moved"))
    assert supervisor.run(showing).output == b"before\n"


def _shell_folders():
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "comm").read_text() == "bash\n":
                yield (process / "cwd").readlink()


def test_the_users_own_start_up_file_is_read(supervisor, command, folder):
    (folder / "start.sh").write_text("greeting=hello")
    greeting = command("echo $greeting", {"BASH_ENV": str(folder / "start.sh")})
    supervisor.anticipate(greeting)
    assert supervisor.run(greeting).output == b"hello\n"


def test_a_shell_is_dismissed_by_any_other_command_and_at_the_end(supervisor, command, folder):
    supervisor.anticipate(command("touch $NAME", {"NAME": "expected"}))
    assert supervisor.run(command("touch $NAME", {"NAME": "other"})).ok
    supervisor.anticipate(command("touch last"))
    supervisor.close()
    assert os.listdir(folder) == ["other"]


@pytest.mark.parametrize(("script", "cwd", "cause"), [("true", "gone", "enter the folder"), ("a\0b", "", "NUL")])
def test_a_shell_that_cannot_start_says_why_when_it_is_run(supervisor, command, folder, script, cwd, cause):
    doomed = command(script, cwd=folder / cwd)
    supervisor.anticipate(doomed)
    assert cause in supervisor.run(doomed).log.read_text()


def test_the_script_never_runs_if_arios_dies_first(folder):
    program = """
import os, pathlib, sys, time
from arios.process.command import Command, shell
from arios.process.supervisor import Supervisor
supervisor = Supervisor(hold_fds=[int(sys.argv[2])])
supervisor.anticipate(Command(shell("touch ran"), pathlib.Path(sys.argv[1]), dict(os.environ), 60))
time.sleep(0.3)
os._exit(9)
"""
    ended, held_by_keeper = os.pipe()
    argv = [sys.executable, "-c", program, folder, str(held_by_keeper)]
    assert subprocess.run(argv, cwd=REPOSITORY, pass_fds=[held_by_keeper]).returncode == 9
    os.close(held_by_keeper)
    with open(ended, "rb") as pipe:
        pipe.read()
    assert not (folder / "ran").exists()
