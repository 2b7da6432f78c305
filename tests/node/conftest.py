import fcntl
import os
import shlex
import shutil
import subprocess

import pytest

from tests.support import ARIOS, REPOSITORY

PACKAGE = REPOSITORY / "node"


def npm(*arguments, cwd):
    ran = subprocess.run(
        ["npm", *map(str, arguments), "--no-audit", "--no-fund", "--no-update-notifier"],
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.fixture(scope="session")
def tools():
    """The package's dev dependencies, installed into its ignored node_modules when package.json has changed."""
    manifest, modules = (PACKAGE / "package.json").read_text(), PACKAGE / "node_modules"
    stamp = modules / ".installed-for"
    with (PACKAGE / "package.json").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # other xdist workers may want them too
        if not stamp.exists() or stamp.read_text() != manifest:
            npm("install", "--include=dev", cwd=PACKAGE)
            stamp.write_text(manifest)
    return modules / ".bin"


@pytest.fixture(scope="session")
def consumer(tmp_path_factory):
    """A project that has installed the packed package, and holds a copy of its tests."""
    folder = tmp_path_factory.mktemp("consumer")
    (folder / "package.json").write_text('{"type": "module", "scripts": {"run-plan": "arios execute plan.json"}}')
    tarball = npm("pack", PACKAGE, cwd=folder).split()[-1]
    npm("install", "--offline", f"./{tarball}", cwd=folder)
    shutil.copytree(PACKAGE / "test", folder / "test")
    return folder


@pytest.fixture
def environment(tmp_path):
    """Points the package at the CLI of this checkout."""
    cli = tmp_path / "cli"
    cli.write_text(f'#!/bin/sh\nexec {shlex.join(ARIOS)} "$@"\n')
    cli.chmod(0o755)
    return {**os.environ, "ARIOS_BIN": str(cli), "TMPDIR": str(tmp_path)}


@pytest.fixture
def run(environment):
    """Runs a command that must succeed, and gives its stdout."""

    def run(*command, cwd=PACKAGE, input=""):
        ran = subprocess.run(
            command, cwd=cwd, env=environment, input=input, capture_output=True, text=True, timeout=300
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout

    return run
