import random
import resource
import shutil
import signal
import sqlite3
import tracemalloc
from contextlib import closing

import pytest

from arios.schema.errors import StorageError
from arios.workspace import diff
from arios.workspace.forgetting import forget_snapshots
from arios.workspace.snapshot_keeper import Change
from arios.workspace.store import CHUNK, store_file
from arios.workspace.store_health import stores_set_aside, verify_store
from arios.workspace.trees import SnapshotTree
from arios.workspace.workspace import Workspace


def test_changes_files_and_contents(repo):
    workspace = repo.workspace()
    old = workspace.snapshot()
    repo.sh("rm run.sh; chmod 600 edited; ln -sf staged link; echo x > src/new; chmod 644 src/new; mkdir folder")
    new = workspace.snapshot(old)
    workspace = repo.workspace()
    changes = workspace.changes(old, new)
    assert [change.path for change in changes[:2]] == ["edited", "link"]
    assert changes[2:] == [Change("run.sh", "deleted", 0o100750, None), Change("src/new", "added", None, 0o100644)]
    assert set(workspace.files(new)) - set(workspace.files(old)) == {"src/new"}
    read = [workspace.read(old, path) for path in ("run.sh", "link", "src", ".env")]
    assert read == [b"run\n", b"src/app.py", None, None]


def test_an_unchanged_tree_needs_no_git_and_no_more_room(repo, monkeypatch):
    workspace = repo.workspace()
    workspace.snapshot()
    monkeypatch.setenv("PATH", "")
    first = workspace.snapshot()
    assert workspace.changes(first, workspace.snapshot(first)) == []
    assert store_file(workspace.location.state_dir).stat().st_size < 100_000


def test_small_edits_to_a_larger_tree_add_up(plain):
    plain.sh("touch $(seq 40)")
    snapshots = {}
    for edit in ("true", "rm 1", "echo x > 2", "touch 1; rm 2", "rm 3?"):
        plain.sh(edit)
        snapshots[plain.workspace().snapshot()] = plain.contents()
    for snapshot, contents in snapshots.items():
        plain.workspace().restore(snapshot, plain.discarded)
        assert plain.contents() == contents


@pytest.mark.parametrize("size", [CHUNK - 1, CHUNK, CHUNK + 1, 2 * CHUNK])
def test_content_around_the_chunk_size(plain, size):
    content = random.Random(size).randbytes(size)
    (plain / "file").write_bytes(content)
    plain.undo("rm file" if size == CHUNK else "chmod +x file")
    assert (plain / "file").read_bytes() == content


def test_a_large_file_never_has_to_fit_in_memory(plain):
    size = diff.LARGEST_IN_PATCH + CHUNK
    plain.sh(f"dd if=/dev/zero of=large bs=1 count=0 seek={size}")
    workspace = plain.workspace()
    tracemalloc.start()
    try:
        old = workspace.snapshot()
        plain.sh("echo x >> large")
        patch = workspace.patch(old, workspace.snapshot(old))
        workspace.restore(old, plain.discarded)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * CHUNK
    assert patch.endswith("Binary files a/large and b/large differ\n")
    assert (plain / "large").stat().st_size == size


def test_forgetting_frees_what_no_other_run_needs(repo):
    def room():
        return sum(path.stat().st_size for path in (repo / ".git/arios").rglob("*") if path.is_file())

    rng = random.Random(0)
    for name in ("shared", "own"):
        (repo / name).write_bytes(rng.randbytes(CHUNK + 100_000))
    old = repo.workspace("old").snapshot()
    repo.sh("rm own")
    before, workspace = (repo.contents(), repo.git_state()), repo.workspace("new")
    new, full = workspace.snapshot(), room()
    forget_snapshots(workspace.location, repo.supervisor, ["old", "unknown"])
    assert room() < full - CHUNK
    assert (workspace.has_snapshot(old), workspace.has_snapshot(new)) == (False, True)
    with pytest.raises(StorageError, match="no longer"):
        repo.workspace().restore(old, repo.discarded)
    repo.sh("git reset -q --hard; git clean -qfd; git prune")
    repo.workspace("new").restore(new, repo.discarded)
    assert (repo.contents(), repo.git_state()) == before
    forget_snapshots(workspace.location, repo.supervisor, ["new"])
    assert room() < 50_000


def test_asking_about_an_empty_store_creates_none(plain):
    workspace = plain.workspace()
    forget_snapshots(workspace.location, plain.supervisor, ["run"])
    assert not workspace.has_snapshot("00")
    assert not workspace.location.state_dir.exists()


def test_a_newer_store_is_refused_and_left_untouched(plain):
    workspace = plain.workspace()
    workspace.snapshot()
    file = store_file(workspace.location.state_dir)
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 2")
    stored = file.read_bytes()
    with pytest.raises(StorageError, match="newer arios"):
        workspace.snapshot()
    assert file.read_bytes() == stored


@pytest.mark.parametrize("intact", [b"SQLite format", b"precious words"])
def test_a_damaged_store_is_reported_and_never_restored_from(plain, intact):
    plain.sh("echo precious words > file")
    snapshot = plain.workspace().snapshot()
    file = store_file(plain.workspace().location.state_dir)
    file.write_bytes(file.read_bytes().replace(intact, intact.swapcase()))
    plain.sh("echo new > file")
    with pytest.raises(StorageError, match="damaged"):
        plain.workspace().restore(snapshot, plain.discarded)
    assert (plain / "file").read_text() == "new\n"


def test_a_store_that_cannot_grow_keeps_its_earlier_snapshots(plain):
    workspace = plain.workspace()
    snapshot = workspace.snapshot()
    (plain / "large").write_bytes(random.Random(0).randbytes(CHUNK))
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (CHUNK // 2, limits[1]))
    try:
        with pytest.raises(StorageError, match="disk space"):
            workspace.restore(snapshot, plain.discarded)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert (plain / "large").exists()
    workspace.restore(snapshot, plain.discarded)
    assert plain.contents() == {}


def test_a_file_that_fills_the_disk_does_not_stop_a_restore(plain, monkeypatch):
    plain.sh("echo mine > file")
    workspace = plain.workspace()
    snapshot = workspace.snapshot()
    plain.sh(f"rm file; head -c {CHUNK} /dev/zero > runaway")
    nearly_full = shutil.disk_usage("/")._replace(free=CHUNK // 2)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    (note,) = workspace.restore(snapshot, plain.discarded)
    assert ((plain / "file").read_text(), (plain / "runaway").exists()) == ("mine\n", True)
    assert "runaway" in note


def _run_sql(file, statement):
    with closing(sqlite3.connect(file)) as database, database:
        database.execute(statement)


DAMAGE = {
    "no database": lambda file: file.write_bytes(b"garbage" * 1000),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:5000]),
    "altered content": lambda file: file.write_bytes(file.read_bytes().replace(b"precious", b"PRECIOUS")),
    "missing content": lambda file: _run_sql(file, "DELETE FROM blobs WHERE CAST(data AS TEXT) LIKE 'precious%'"),
    "missing table": lambda file: _run_sql(file, "DROP TABLE snapshots"),
    "a folder": lambda file: (file.unlink(), file.mkdir()),
    "a file for the folder": lambda file: (shutil.rmtree(file.parent), file.parent.touch()),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_store_is_set_aside_before_anything_relies_on_it(plain, damage):
    plain.sh("echo precious words > file")
    plain.moment()
    plain.workspace().snapshot()
    location = plain.workspace().location
    plain.moment()
    damage(store_file(location.state_dir))
    with pytest.raises(StorageError, match="damaged"):
        verify_store(location.state_dir)
    warnings = []
    snapshot = Workspace(location, plain.supervisor, "next", warn=warnings.append).snapshot()
    plain.sh("rm file")
    plain.workspace().restore(snapshot, plain.discarded)
    assert (plain / "file").read_text() == "precious words\n"
    (place,) = stores_set_aside(location.state_dir)
    assert str(place) in warnings[0]


def test_a_search_through_a_snapshot_leaves_the_store_usable(repo):
    workspace = repo.workspace()
    repo.sh("echo needle > one; echo hay > two")
    tree = SnapshotTree(workspace, workspace.snapshot())
    repo.sh("echo needle > two")
    assert tree.holding("needle", lambda path: path in ("one", "two", "absent")) == ["one"]
    assert workspace.read(workspace.snapshot(), "two") == b"needle\n"
