import os

import pytest

from tests.support import Project

FIX = "Path('app/value').write_text('good')"


@pytest.fixture
def broken(project):
    project.write("app/value", "bad")
    project.write("docs/notes.md", "notes")
    project.checkpoint(test_command="grep -qx good app/value")
    project.commit()
    return project


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_partial_clone_commits_without_its_remote(broken, index):
    broken.git("config", "uploadpack.allowFilter", "true")
    broken.git("clone", "-q", "--filter=blob:none", "--sparse", f"file://{broken.path}", "../clone")
    clone = Project(broken.path.with_name("clone"))
    clone.git("sparse-checkout", "set", index, "app", "checkpoints")
    clone.git("remote", "set-url", "origin", str(clone.outside / "gone"))
    clone.write(".git/hooks/pre-commit", "#!/bin/sh\ngit diff --quiet", 0o755)
    report = clone.arios("recover", "--commit", "--json", "--agent-command", clone.agent(FIX)).json
    assert (report["warnings"], clone.git("status", "--porcelain")) == ([], "")
    assert clone.git("show", "--format=", "--name-status", report["commit"]).split() == ["M", "app/value"]


@pytest.mark.parametrize("problem", ["no name", "sign", "safe.directory"])
def test_a_commit_that_git_would_refuse_pays_no_agent(broken, problem):
    env = {"GIT_AUTHOR_NAME": ""} if problem == "no name" else {}
    if problem == "sign":
        broken.git("config", "commit.gpgSign", "true")
        broken.git("config", "gpg.program", "false")
    elif problem == "safe.directory":
        if os.geteuid():
            pytest.skip("only root can give a folder away")
        os.chown(broken.path, 12345, 12345)
    ran = broken.arios("recover", "--commit", "--agent-command", broken.agent(FIX), env=env)
    assert (ran.code, broken.requests) == (2, [])
    assert problem in ran.stderr


@pytest.mark.skipif(bool(os.geteuid()), reason="only root can give a folder away")
def test_an_isolated_run_commits_in_a_checkout_of_another_user(broken):
    broken.write("arios.toml", "isolate = true")
    os.chown(broken.path, 12345, 12345)
    report = broken.arios("recover", "--commit", "--json", "--agent-command", broken.agent(FIX)).json
    assert (report["errors"], report["warnings"], report["branch"]) == ([], [], f"arios/{report['runId']}")
