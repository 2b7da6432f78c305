import os
from pathlib import Path

import pytest

from arios.schema.errors import InvalidInput, StorageError
from arios.workspace.location import locate


def test_a_subfolder_shares_its_repositorys_root_and_state(repo):
    location = locate(repo / "src/deep")
    assert (location.root, location.project_dir, location.state_dir) == (repo.path, "src/deep", repo / ".git/arios")
    assert not location.state_dir.exists()
    location.create_state_dir()
    assert location.state_dir.stat().st_mode & 0o777 == 0o700


def test_a_linked_worktree_has_its_own_state(repo):
    repo.sh("git worktree add -q ../linked")
    assert locate(repo / "../linked").state_dir == repo / ".git/worktrees/linked/arios"


def test_an_existing_store_wins_after_git_init(plain):
    location = locate(plain.path)
    assert (location.git_dir, location.project_dir) == (None, ".")
    assert location.state_dir.is_relative_to(os.environ["XDG_STATE_HOME"])
    assert location.state_dir != locate(plain.outside).state_dir
    location.create_state_dir()
    plain.sh("git init -q")
    assert locate(plain.path).state_dir == location.state_dir


@pytest.mark.parametrize(
    "setup",
    [
        "echo /src > .gitignore",
        "echo deep/ > src/.gitignore",
        "echo '*' > .git/info/exclude",
        "echo deep > ../outside/rules; git config core.excludesFile ../outside/rules",
    ],
)
def test_a_project_that_its_repository_ignores_is_outside_git(repo, setup):
    repo.sh(setup)
    location = locate(repo / "src/deep")
    assert (location.root, location.git_dir) == (repo / "src/deep", None)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_a_strangers_repository_above_the_project_is_not_used(repo):
    repo.sh("chown 4242 .git")
    assert locate(repo / "src").git_dir is None


def test_a_chosen_state_folder_in_the_tree_stays_out_of_git_and_snapshots(repo, monkeypatch):
    monkeypatch.setenv("ARIOS_STATE_DIR", str(repo / "state"))
    status = repo.sh("git status -s")
    assert repo.changes("echo x > state/file") == {}
    assert repo.sh("git status -s") == status


def test_only_an_unused_folder_is_made_private(plain, monkeypatch):
    plain.sh("cd ../outside; mkdir -m 755 unused used; touch used/file")
    for name, mode in (("unused", 0o700), ("used", 0o755)):
        monkeypatch.setenv("ARIOS_STATE_DIR", str(plain.outside / name))
        locate(plain.path).create_state_dir()
        assert (plain.outside / name).stat().st_mode & 0o777 == mode


def test_unusable_folders_are_named(plain, monkeypatch):
    with pytest.raises(InvalidInput, match="missing"):
        locate(plain / "missing")
    monkeypatch.setenv("ARIOS_STATE_DIR", str(Path(os.devnull, "state")))
    with pytest.raises(StorageError, match="ARIOS_STATE_DIR"):
        locate(plain.path).create_state_dir()
