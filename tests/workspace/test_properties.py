"""Seeded sequences of file operations, against what must hold after any of them."""

import os
import random
import shutil
import stat
from contextlib import suppress

import pytest

from arios.workspace.patches import apply_patch

NAMES = ["a", "b", "c.py", "d e", "-f", "new\nline", 'q"\\', "é", os.fsdecode(b"\xff"), "tab\t", "end "]
LINES = [
    b"one\n",
    b"two\n",
    b"two\r\n",
    b"\n",
    b"-- x\n",
    b"++ x\n",
    b"@@ x\n",
    b"\\ x\n",
    b"a\rb\n",
    b"\x0c\xc3\xa9 \n",
]


def random_content(rng):
    if rng.random() < 0.2:
        return rng.randbytes(rng.randrange(200))
    return b"".join(rng.choices(LINES, k=rng.choice([0, 1, 3, 30]))) + rng.choice([b"", b"", b"last"])


def remove(path):
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)


def mutate(rng, tree, count):
    for _ in range(count):
        existing = [tree / path for path in sorted(tree.contents())]
        folders = [tree.path, *(path for path in existing if stat.S_ISDIR(path.lstat().st_mode))]
        files = [path for path in existing if stat.S_ISREG(path.lstat().st_mode)]
        place = rng.choice(folders) / rng.choice(NAMES)
        if existing and rng.random() < 0.3:
            place = rng.choice(existing)
        operation = rng.choice(
            ["write", "write", "edit", "edit", "chmod", "mkdir", "symlink", "link", "move", "remove"]
        )
        if operation == "edit" and files:
            file = rng.choice(files)
            lines = file.read_bytes().splitlines(keepends=True)
            for _ in range(rng.randint(1, 3)):
                start = rng.randint(0, len(lines))
                lines[start : start + rng.randrange(3)] = rng.choices(LINES, k=rng.randrange(3))
            file.write_bytes(b"".join(lines))
            continue
        if operation == "chmod":
            rng.choice(files + folders[1:] or [tree.outside]).chmod(rng.choice([0o700, 0o755]))
            continue
        remove(place)
        with suppress(OSError):
            if operation == "write":
                place.write_bytes(random_content(rng))
            elif operation == "mkdir":
                place.mkdir()
            elif operation == "symlink":
                place.symlink_to(rng.choice([*NAMES, "..", str(tree.outside)]))
            elif operation == "link" and files:
                os.link(rng.choice(files), place)
            elif operation == "move" and existing:
                rng.choice(existing).rename(place)


def as_git_sees(contents):
    return {
        path: (stat.S_IFMT(mode), mode & stat.S_IXUSR, content)
        for path, (mode, content) in contents.items()
        if not stat.S_ISDIR(mode)
    }


@pytest.mark.parametrize("seed", range(25))
def test_restore_undoes_anything_and_patches_redo_it(plain, seed):
    rng = random.Random(seed)
    if seed % 2:
        plain.sh("git init -q")
    workspace = plain.workspace()
    mutate(rng, plain, 30)
    before, old = plain.contents(), workspace.snapshot()
    mutate(rng, plain, rng.choice([2, 10, 30]))
    after, new = plain.contents(), workspace.snapshot(old)
    patch = workspace.patch(old, new)

    apply_patch(plain.supervisor, plain.path, patch, reverse=True)
    assert as_git_sees(plain.contents()) == as_git_sees(before)
    apply_patch(plain.supervisor, plain.path, patch)
    assert as_git_sees(plain.contents()) == as_git_sees(after)

    plain.workspace().restore(new, plain.outside / "first.patch")
    assert plain.contents() == after
    plain.workspace().restore(old, plain.discarded)
    assert plain.contents() == before
    assert (plain.discarded.read_bytes() if patch else b"") == patch.encode()

    # Git knows nothing of empty folders, and can't put a file in the place of one that holds some.
    plain.sh("find . -mindepth 1 -type d -empty -not -path './.git/*' -delete")
    if patch:
        plain.sh("git apply", input=patch.encode())
    assert as_git_sees(plain.contents()) == as_git_sees(after)
