import os

import pytest

from arios.workspace import rollback

LOCAL = "printf 'local/\\n*.db*\\n*.big\\n' >> .gitignore; mkdir -p local/deep; echo key > local/deep/key"


@pytest.mark.parametrize(
    "attempt",
    [
        "echo changed > .env",
        "git clean -qfdx -e build",
        "chmod 777 .env; echo x >> local/deep/key; echo x > local/new",
        "rm .env; mkdir .env; touch .env/file",
        "head -c 2000000 /dev/zero > .env",
        "ln -sf edited .env",
        "mkdir -p new/local; echo x > new/.env; echo x > new/local/file",
    ],
)
def test_small_ignored_files_come_back(repo, attempt):
    repo.sh(LOCAL)
    before = repo.contents()
    assert "gnored files" in repo.undo(attempt)
    assert repo.contents() == before


def test_they_are_in_no_patch_and_what_they_replace_is_kept(repo):
    workspace = repo.workspace()
    before = workspace.snapshot()
    repo.sh("echo newer > .env; : > .gitignore; git add -f .env")
    assert ".env\n" not in workspace.patch(before, workspace.snapshot(before)).replace("-.env\n", "")
    (note, *_) = workspace.restore(before, repo.discarded)
    assert "secret" not in repo.discarded.read_text() and "newer" not in repo.discarded.read_text()
    assert (repo.outside / "discarded.files/.env").read_text() == "newer\n"
    assert str(repo.outside / "discarded.files") in note


def test_a_change_that_stays_leaves_a_copy_of_what_it_overwrote(repo):
    _, notes = repo.keep("echo newer > .env")
    assert repo.sh("cat .env ../outside/discarded.files/.env").split() == ["newer", "secret"]
    assert "overwritten or deleted: .env" in notes


def test_new_ones_stay_unless_the_restore_is_to_clean(repo):
    repo.undo("echo x > src/.env", clean=False)
    assert (repo / "src/.env").exists()


def test_large_files_and_folders_are_not_taken_for_new(repo):
    repo.sh(f"{LOCAL}; (cd local; touch $(seq 300)); head -c 2000000 /dev/zero > data.big")
    repo.undo("rm local/[1-9]*; echo x > local/deep/key; echo x > data.big")
    assert repo.sh("cat local/deep/key data.big").split() == ["x", "x"]


def test_a_database_in_use_is_not_swapped(repo):
    repo.sh(f"{LOCAL}; echo old > dev.db")
    notes = repo.undo("echo new | tee dev.db dev.db-wal")
    assert repo.sh("cat dev.db ../outside/discarded.files/dev.db").split() == ["new", "old"]
    assert "dev.db" in notes


def test_none_is_written_through_a_symlink(repo):
    repo.sh(LOCAL)
    repo.undo("rm -r local; mkdir ../elsewhere; ln -s ../elsewhere local")
    assert os.listdir(repo.path.with_name("elsewhere")) == []
    assert (repo / "local/deep/key").read_text() == "key\n"


def test_an_edit_after_a_runs_death_is_seen(repo):
    snapshot = repo.workspace().snapshot()
    moment = repo.moment()
    repo.sh("echo newer > .env")
    assert repo.workspace().changed_after(snapshot, moment) == [".env"]


def test_what_is_saved_during_the_rollback_itself_is_set_aside(repo, monkeypatch):
    def save_and_go_on(*_):
        repo.sh("echo just now | tee edited new run.sh")
        return []

    monkeypatch.setattr(rollback, "remove_new_ignored_files", save_and_go_on)
    before = repo.contents()
    notes = repo.undo("echo x | tee edited new; rm run.sh")
    assert repo.contents() == before
    for name in ("edited", "new", "run.sh"):
        assert (repo.outside / "discarded.files" / name).read_text() == "just now\n"
        assert f"discarded.files/{name}" in notes
