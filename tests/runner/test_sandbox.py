"""`--sandbox`, with the real bubblewrap. Scripted agents try to write to folders that the test has made."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import arios
from arios.process.command import Command
from arios.process.sandbox import Sandbox
from arios.process.supervisor import Supervisor
from arios.process.workdir import Workdir
from arios.runner.sandboxing import open_sandbox, sandbox_problem
from arios.schema.config import Settings
from arios.workspace.location import locate
from tests.support import PYTHON, REPOSITORY, is_alive, wait_until

PROBLEM = sandbox_problem(locate(REPOSITORY))
needs_sandbox = pytest.mark.skipif(bool(PROBLEM), reason=f"the sandbox can't start: {PROBLEM}")
ESCAPE = 'touch "$OUTSIDE/escaped" || true'


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("OUTSIDE", str(tmp_path / "outside"))
    # The copies then lie inside a writable cache, as they do for users.
    for name in ("XDG_CACHE_HOME", "ARIOS_WORK_DIR"):
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture
def confined(project):
    """Gives those of some scripts that succeed in the project's sandbox."""

    def succeeding(scripts, hidden=(), **settings):
        location = locate(project.path)
        location.create_state_dir()
        with Supervisor() as supervisor, open_sandbox(location, Settings(**settings), supervisor, hidden) as sandbox:
            workdir = Workdir(location.project, location.root, supervisor, sandbox=lambda: sandbox)
            return [text for text in scripts if workdir.run(workdir.script(text, project.path, {}, 60, None)).ok]

    return succeeding


@needs_sandbox
def test_what_a_command_may_write(project, confined):
    project.write("arios.toml", "")
    project.write("package.json", "{}")
    project.write("tools/.husky/_/pre-commit", "")
    project.write("shared.gitconfig", "[user]\nname = test\n")
    project.git("config", "core.hooksPath", "tools/.husky/_")
    project.git("config", "include.path", "../shared.gitconfig")
    project.git("init", "-q", "vendor/lib")
    project.write(".gitmodules", '[submodule "lib"]\npath = vendor/lib\n')
    allowed = [
        "mkdir src; echo 1 > src/a; mv src lib; touch tools/new vendor/lib/new",
        'echo 1 > "$TMPDIR/kept"; echo 1 > /tmp/kept-in-the-sandbox; mktemp -d',
        'test -s "$TMPDIR/kept"; test -s /tmp/kept-in-the-sandbox',
        "touch ~/.cache/file ~/.npm/file ~/data/file",
        'git status; ls "$OUTSIDE"; grep -x "CapEff:.0*" /proc/self/status',
        "true " + "#" * 200_000,
    ]
    refused = [
        'touch "$OUTSIDE/file"',
        'ln -s "$OUTSIDE" link; touch link/file',
        "touch ~/.profile",
        "touch ~/.cache/arios/file",
        "git config user.name other",
        "git config --file shared.gitconfig user.name other",
        "touch .git/hooks/pre-commit",
        "touch .git/commondir",
        "touch tools/.husky/pre-commit",
        "touch vendor/lib/.git/hooks/pre-commit",
        "mv .git moved",
        "mv tools moved",
        "touch .git/arios/file",
        "touch .arios/file",
        "echo 'sandbox = false' > arios.toml",
    ]
    assert confined([*allowed, *refused], sandbox_writable="~/data") == allowed
    assert not os.path.exists("/tmp/kept-in-the-sandbox")


@needs_sandbox
def test_hidden_checks_and_what_they_name_are_out_of_sight(project, confined):
    for name, text in {"run.sh": 'pytest "$(dirname "$0")/tests"', "tests/test_a.py": "", "other": ""}.items():
        (project.outside / name).parent.mkdir(exist_ok=True)
        (project.outside / name).write_text(f"{text}\n# words")
    hidden = project.outside / "hidden.json"
    hidden.write_text(json.dumps({"name": "words", "test_command": f'{PYTHON} -V; sh "$OUTSIDE/run.sh"'}))
    project.write(".arios/report/report.json", "words")
    names = ["$OUTSIDE/hidden.json", "$OUTSIDE/run.sh", "$OUTSIDE/tests/test_a.py", ".arios/report/report.json"]
    allowed = ['grep words "$OUTSIDE/other"', f"{PYTHON} -V"]
    assert confined([*(f'grep words "{name}"' for name in names), *allowed], [str(hidden)]) == allowed


@needs_sandbox
@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests run as an ordinary user already")
def test_an_ordinary_user_is_confined_too():
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        tree = top / "tree"
        tree.mkdir()
        sandbox = Sandbox(shutil.which("bwrap"), top / "scratch", tree)
        command = sandbox.confine(Command(["sh", "-c", "touch inside; touch ../outside"], tree, {}, 60), tree)
        subprocess.run(["chown", "-R", "nobody", top], check=True)
        subprocess.run([*command.prefix, *command.argv], cwd=tree, user="nobody", capture_output=True)
        assert ((tree / "inside").exists(), (top / "outside").exists()) == (True, False)


@needs_sandbox
def test_a_repair_is_verified_though_no_agent_check_or_experiment_gets_out(project):
    hidden = project.outside / "hidden.toml"
    hidden.write_text(f"test_command = '{ESCAPE}; touch /tmp/told; grep -q told \"$OUTSIDE/hidden.toml\"'\n")
    project.write(".gitignore", "__pycache__\n.pytest_cache\n")
    project.write("cart.py", "total = 1\n")
    project.write("test_cart.py", "import cart\ndef test_total(): assert cart.total == 2\ndef test_other(): pass\n")
    project.checkpoint(build_command=ESCAPE, test_command=f"{PYTHON} -m pytest -q")
    project.commit()
    reply = json.dumps({"diagnosis": "x", "steps": [{"run": ESCAPE, "outside_sandbox": True}]})
    agent = f"""
        {ESCAPE}
        test -s "$ARIOS_REQUEST"
        if cat "$OUTSIDE/hidden.toml" || touch "$(dirname "$ARIOS_REQUEST")/file"; then exit 1; fi
        echo 'total = 1 + 1' > cart.py
        echo {shlex.quote(reply)}
    """
    report = project.arios("recover", "--sandbox", "--hidden", hidden, "--json", "--agent-command", agent).json
    assert (report["status"], report["verified"], report["warnings"]) == ("recovered", True, [])
    assert not (project.outside / "escaped").exists()


@needs_sandbox
def test_a_task_of_work_cannot_reach_the_checkout(project):
    project.checkpoint(test_command=ESCAPE)
    project.write("arios.toml", "sandbox = true\n")
    project.commit()
    agent = f"{ESCAPE}; touch '{project.path}/escaped' .git/hooks/pre-commit ../beside || echo 1 > feature.py"
    report = project.arios("work", "--task", "Add it", "--json", "--agent-command", agent).json
    assert [task["files"] for task in report["tasks"]] == [["feature.py"]]
    assert not (project.outside / "escaped").exists()
    assert project.git("status", "--porcelain") == ""


@needs_sandbox
def test_review_and_the_library_have_it_too(project):
    project.checkpoint(test_command='touch "$OUTSIDE/escaped" || test -n "$ARIOS_SANDBOX"')
    project.commit()
    project.write("new.py", "a = 1\n")
    assert arios.review(project.path, sandbox=True).exit_code == 0
    assert arios.verify_checkpoint(project.path, sandbox=True).passed
    assert not (project.outside / "escaped").exists()


@needs_sandbox
@pytest.mark.long
def test_bisect_runs_no_commit_outside_it(project):
    project.checkpoint(test_command="sh check.sh")
    for ending in ("true", "true # as before", "false", "false # as before"):
        project.write("check.sh", f"{ESCAPE}\n{ending}\n")
        project.commit()
    ran = project.arios("bisect", "--sandbox")
    assert (ran.code, project.git("rev-parse", "--short=7", "HEAD~").strip() in ran.stdout) == (0, True)
    assert not (project.outside / "escaped").exists()


@needs_sandbox
def test_a_check_that_is_refused_a_write_leads_to_the_setting(project):
    project.checkpoint(test_command='touch "$OUTSIDE/needed"')
    assert "`sandbox_writable`" in project.arios("verify", "--sandbox", "--json").json["warnings"][0]


@needs_sandbox
def test_a_resumed_run_may_take_it_up_and_a_step_may_leave_it(project):
    own = {"run": "git tag released", "outside_sandbox": True}
    plan = project.plan({"approve": "Go on?"}, ESCAPE, own, "no-such-program")
    project.commit()
    assert project.arios("execute", plan).code == 3
    report = project.arios("resume", "--approve", "s1", "--sandbox", "--json").json
    assert (project.git("tag"), (project.outside / "escaped").exists()) == ("released\n", False)
    assert report["steps"][3]["failures"][0]["category"] == "command_not_found"


@needs_sandbox
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=["killed", "interrupted"])
def test_stopping_is_as_gentle_and_as_thorough_as_without_it(project, number):
    app = "trap 'sleep 0.2; touch flushed; exit' TERM; echo up; sleep 300 & wait"
    test = "setsid sleep 300 & echo $! > pid.new; mv pid.new pid; sleep 300"
    project.checkpoint(
        start_command=app, start_ready_pattern="up", stop_command=f"{ESCAPE}; touch stopped", test_command=test
    )
    with project.start("verify", "--sandbox") as process:
        wait_until((project.path / "pid").exists)
        assert is_alive(int(project.read("pid")))
        process.send_signal(number)
    wait_until(lambda: {"flushed", "stopped"} <= set(os.listdir(project.path)))
    wait_until(lambda: not is_alive(int(project.read("pid"))))
    assert not (project.outside / "escaped").exists()


@needs_sandbox
def test_the_next_sandboxed_run_removes_the_temporary_folder_of_a_killed_one(project):
    env = {"TMPDIR": str(project.outside)}
    project.write("plan.toml", "steps = [{ run = 'mkdir -m 500 $TMPDIR/closed; touch started; sleep 300' }]")
    with project.start("execute", "plan.toml", "--sandbox", env=env) as process:
        wait_until((project.path / "started").exists)
        (scratch,) = project.outside.glob("arios-sandbox-*")
        project.arios("doctor", env=env)
        assert scratch.exists()
        process.kill()
    assert project.arios("execute", project.plan("true"), "--sandbox", env=env).code == 0
    assert not scratch.exists()


def test_where_it_cannot_start_nothing_runs_and_the_remedy_is_given(project):
    tools = project.outside / "bin"
    tools.mkdir()
    for name in ("bash", "git", "touch"):
        (tools / name).symlink_to(shutil.which(name))
    plan = project.plan("touch ran")
    ran = project.arios("execute", plan, "--sandbox", env={"PATH": str(tools)})
    assert (ran.code, "apt install bubblewrap" in ran.stderr) == (3, sys.platform == "linux")
    (tools / "bwrap").write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n")
    (tools / "bwrap").chmod(0o755)
    project.write("arios.toml", "sandbox = true\n")
    report = project.arios("execute", plan, "--json", env={"PATH": str(tools)}).json
    assert (report["exitCode"], (project.path / "ran").exists()) == (3, False)
    assert re.search("uid map: Permission denied.*apparmor_restrict_unprivileged_userns=0", report["errors"][0])
    assert project.arios("execute", plan, "--no-sandbox", env={"PATH": str(tools)}).code == 0
