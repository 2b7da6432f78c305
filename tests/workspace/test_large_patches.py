import random
import tracemalloc

import pytest

from arios.workspace import diff, discard, large_text, patches
from arios.workspace.patches import PatchError, apply_saved_patch


def edited(chance, lines):
    lines = list(lines)
    for _ in range(chance.randrange(6)):
        start = chance.choice([0, len(lines), chance.randint(0, len(lines))])
        lines[start : start + chance.choice([0, 1, 40])] = some_lines(chance, chance.choice([0, 1, 40]))
    return lines


def some_lines(chance, count):
    variety = chance.choice([2, 1000])
    return [
        chance.choice(["", "é", "x\r"]) + "1" * chance.randrange(2) + f"{chance.randrange(variety)}\n"
        for _ in range(count)
    ]


def test_hunks_of_large_texts_apply_both_ways(plain, monkeypatch):
    monkeypatch.setattr(diff, "_MOST_LINES_FOR_GIT", 0)
    monkeypatch.setattr(large_text, "_FIRST_REACH", 16)
    chance = random.Random(0)
    old = {str(number): some_lines(chance, chance.choice([0, 1, 5, 300])) for number in range(400)}
    workspace = plain.workspace()
    states = []
    for files in (old, {name: edited(chance, lines) for name, lines in old.items()}):
        for name, lines in files.items():
            (plain / name).write_bytes("".join(lines).removesuffix(chance.choice(["", "", "\n"])).encode())
        states.append((workspace.snapshot(), plain.contents()))
    workspace.write_patch(states[0][0], states[1][0], plain.discarded)
    plain.sh("git apply -R ../outside/discarded.patch")
    assert plain.contents() == states[0][1]
    apply_saved_patch(plain.supervisor, plain.path, plain.discarded)
    assert plain.contents() == states[1][1]


@pytest.mark.parametrize(
    "content",
    [
        lambda chance: chance.randbytes(1 << 19),
        lambda chance: b"caf\xe9 %d\n" % chance.randrange(999) * 60_000,
        lambda chance: b"row %d\n" % chance.randrange(999) * 60_000,
    ],
    ids=["packed", "latin-1", "text"],
)
def test_a_patch_of_many_files_is_never_in_memory(plain, monkeypatch, content):
    monkeypatch.setattr(diff, "_BATCH_BYTES", 1 << 20)
    chance = random.Random(0)
    workspace = plain.workspace()
    before = workspace.snapshot()
    for number in range(24):
        (plain / str(number)).write_bytes(content(chance))
    after, written = workspace.snapshot(), plain.contents()
    tracemalloc.start()
    try:
        saved = workspace.write_patch(before, after, plain.outside / "saved.patch")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 6 << 20
    assert (saved.is_whole, saved.size) == (True, (plain.outside / "saved.patch").stat().st_size)
    workspace.restore(before, plain.discarded, saved=after)
    assert not plain.discarded.exists()
    plain.sh("git apply ../outside/saved.patch")
    assert plain.contents() == written


def test_a_saved_patch_is_applied_in_little_memory_and_whole_or_not_at_all(plain, monkeypatch):
    monkeypatch.setattr(patches, "_MOST_BYTES_IN_MEMORY", 1)
    workspace = plain.workspace()
    before = workspace.snapshot()
    for number in range(10, 50):
        (plain / str(number)).write_text(f"{number:999}\n" * 200)
    written = plain.contents()
    workspace.restore(before, plain.discarded)
    (plain / "49").write_text("mine")
    with pytest.raises(PatchError, match="49"):
        apply_saved_patch(plain.supervisor, plain.path, plain.discarded)
    (plain / "49").unlink()
    assert not (plain / "10").exists()
    tracemalloc.start()
    try:
        paths = apply_saved_patch(plain.supervisor, plain.path, plain.discarded)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < plain.discarded.stat().st_size / 2
    assert (len(paths), plain.contents()) == (40, written)


def test_the_start_of_a_patch_ends_with_a_whole_line(plain):
    workspace = plain.workspace()
    before = workspace.snapshot()
    plain.sh("seq 10000 | sed s/$/é/ > file")
    start = workspace.patch(before, workspace.snapshot(), limit=1000)
    assert start.endswith("é\n") and 990 < len(start.encode()) <= 1000


def test_a_rollback_links_the_largest_files_once_its_patch_is_full(plain, monkeypatch):
    monkeypatch.setattr(discard, "_PATCH_BYTES", 5000)
    notes = plain.undo("seq 10 > small; seq 1000 > medium; seq 1001 > large")
    assert plain.discarded.read_text().count("diff --git") == 2
    assert (plain.outside / "discarded.files/large").read_text().endswith("1001\n")
    assert "discarded.files/large" in notes
