"""A shell may start while the journal syncs, but its script must wait for that, and must not be able to tell."""

import os
import subprocess
import sys
import time

import pytest

from tests.support import REPOSITORY

SHOWS_ITSELF = "env | sort; ls /dev/fd/; echo $- $0 $# $LINENO; shopt -po"
ENVIRONMENTS = [{}, {"POSIXLY_CORRECT": "1"}, {"SSH_CLIENT": "a b c", "SHLVL": "0"}, {"REPLY": "mine"}]


@pytest.mark.parametrize("env", ENVIRONMENTS, ids=lambda env: next(iter(env), "plain"))
def test_the_script_waits_and_sees_no_difference(run, folder, env):
    def first():
        time.sleep(0.1)
        (folder / "order").write_text("first\n")

    held = run(f"echo script >>order; {SHOWS_ITSELF}", env=env, first=first)
    assert (folder / "order").read_text() == "first\nscript\n"
    assert (held.ok, held.output) == (True, run(SHOWS_ITSELF, env=env).output)


def test_the_users_own_start_up_file_is_read(run, folder):
    (folder / "start.sh").write_text("greeting=hello")
    outcome = run("echo $greeting", env={"BASH_ENV": str(folder / "start.sh")}, first=lambda: None)
    assert outcome.output == b"hello\n"


def test_the_script_never_runs_if_the_first_job_fails(run, folder):
    def first():
        time.sleep(0.1)
        raise OSError("the disk is full")

    with pytest.raises(OSError, match="disk is full"):
        run("touch ran", first=first)
    assert run("ls").output == b""


def test_the_script_never_runs_if_arios_dies_first(folder):
    program = """
import os, pathlib, sys, time
from arios.process.command import Command, shell
from arios.process.supervisor import Supervisor
first = lambda: (time.sleep(0.3), os._exit(9))
command = Command(shell("touch ran"), pathlib.Path(sys.argv[1]), dict(os.environ), 60, first=first)
Supervisor(hold_fds=[int(sys.argv[2])]).run(command)
"""
    ended, held_by_keeper = os.pipe()
    argv = [sys.executable, "-c", program, folder, str(held_by_keeper)]
    assert subprocess.run(argv, cwd=REPOSITORY, pass_fds=[held_by_keeper]).returncode == 9
    os.close(held_by_keeper)
    with open(ended, "rb") as pipe:
        pipe.read()
    assert not (folder / "ran").exists()
