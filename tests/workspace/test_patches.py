import random

import pytest

from arios.workspace.patches import PatchError, apply_patch, patch_paths

SOURCE = "import os\n\ndef add(a, b):\n    return a - b\n\ndef one():\n    return 1\n"
FIXED = SOURCE.replace("a - b", "a + b")
NAMES = "--- a/app.py\n+++ b/app.py\n"
EDIT = "-    return a - b\n+    return a + b\n"
HUNK = f"@@ -2,4 +2,4 @@\n \n def add(a, b):\n{EDIT} \n"


@pytest.fixture
def apply(plain):
    (plain / "app.py").write_text(SOURCE)
    return lambda patch, **options: apply_patch(plain.supervisor, plain.path, patch, **options)


AS_MODELS_WRITE = {
    "exact": NAMES + HUNK,
    "counts too small": f"{NAMES}@@ -3,1 +3,1 @@\n def add(a, b):\n{EDIT}",
    "counts too large": f"{NAMES}@@ -3,9 +3,12 @@\n def add(a, b):\n{EDIT}",
    "wrong line": f"{NAMES}@@ -90,2 +90,2 @@\n def add(a, b):\n{EDIT}",
    "no numbers": f"{NAMES}@@ ... @@\n{EDIT}",
    "no prefixes": "--- app.py\n+++ app.py\n" + HUNK,
    "two names": "--- app.py.orig\t2024-01-01 10:00:00\n+++ ./app.py\t2024-01-01 10:00:01\n" + HUNK,
    "no final newline": f"{NAMES}@@ -4 +4 @@\n{EDIT}".rstrip(),
    "bare blank lines": NAMES + HUNK.replace("\n \n", "\n\n") + "\n\n",
    "context without its space": f"{NAMES}@@ -3,3 +3,3 @@\ndef add(a, b):\n{EDIT}",
    "changed context": f"{NAMES}@@ -1,5 +1,5 @@\n import sys\n \n def add(a, b):\n{EDIT} # gone\n",
    "trailing spaces": NAMES + HUNK.replace("b):", "b):  "),
    "in prose": f"Here it is:\n```diff\ndiff --git a/app.py b/app.py\n{NAMES}{HUNK}```\n- fixes the sign\n",
    "saved on Windows": (NAMES + HUNK).replace("\n", "\r\n"),
}


@pytest.mark.parametrize("patch", AS_MODELS_WRITE.values(), ids=AS_MODELS_WRITE)
def test_diffs_are_read_as_they_were_meant(plain, apply, patch):
    assert patch_paths(plain.supervisor, plain.path, patch) == ["app.py"]
    apply(patch)
    assert (plain / "app.py").read_text() == FIXED
    apply(patch, reverse=True)
    assert (plain / "app.py").read_text() == SOURCE


def test_a_wrong_count_does_not_swallow_the_next_file(plain, apply):
    apply(f"{NAMES}@@ -4,2 +4,2 @@\n{EDIT}--- /dev/null\n+++ b/lib/new.py\n@@ -0,0 +1,5 @@\n+new\n")
    assert plain.sh("cat app.py lib/new.py") == FIXED + "new\n"


@pytest.mark.parametrize("form", [lambda text: text.replace("\n", "\r\n"), str.rstrip])
def test_the_files_line_endings_are_kept(plain, apply, form):
    (plain / "app.py").write_bytes(form(SOURCE).encode())
    apply(NAMES + HUNK + "@@ -7 +7,2 @@\n-    return 1\n+    x = 1\n+    return x\n")
    assert (plain / "app.py").read_bytes() == form(FIXED.replace("return 1", "x = 1\n    return x")).encode()


def new_file(path, mode="100644", text="x"):
    return f"diff --git a/{path} b/{path}\nnew file mode {mode}\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+{text}\n"


REFUSED = {
    "does not fit": (new_file("new") + f"{NAMES}@@ -1 +1 @@\n-import re\n+import sys\n", "import re"),
    "ambiguous": (f"{NAMES}@@\n-\n+# which blank line?\n", "no one place"),
    "applied before": (f"{NAMES}@@ -6 +6,2 @@\n def one():\n+    return 1\n", "already in"),
    "missing file": (NAMES.replace("app", "gone") + HUNK, "gone.py"),
    "existing file": (new_file("app.py"), "already exists"),
    "unknown lines": ("--- a/app.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-import os\n", "deletes app.py"),
    "parent folder": (new_file("../outside/new"), "only touch"),
    "absolute path": ("--- /dev/null\n+++ /nonexistent/new\n@@ -0,0 +1 @@\n+x\n", "only touch"),
    "git directory": (new_file("sub/.Git/config"), "only touch"),
    "old symlink": (new_file("out/new"), "symlink"),
    "new symlink": (new_file("way", "120000", "../outside") + new_file("way/new"), "symlink"),
    "folder in the way": (NAMES + HUNK + new_file("deep/new") + new_file("folder"), "nothing was changed"),
    "no diff": ("I fixed the bug.", "unified diff"),
    "no names": (HUNK, "Line 1"),
    "no hunk": (NAMES, "no hunk"),
    "no content": ("diff --git a/x b/x\nBinary files a/x and b/x differ\n", "only named"),
}


@pytest.mark.parametrize(("patch", "message"), REFUSED.values(), ids=REFUSED)
def test_a_refused_patch_changes_nothing(plain, apply, patch, message):
    plain.sh("ln -s ../outside out; mkdir folder; touch folder/file")
    before = plain.contents()
    with pytest.raises(PatchError, match=message):
        apply(patch)
    assert plain.contents() == before
    assert not any(plain.outside.iterdir())


def test_gits_renames_copies_and_binary_deltas(repo):
    (repo / "binary").write_bytes(random.Random(0).randbytes(100_000))
    repo.sh("seq 50 > one; seq 100 150 > 'tw o'; git add -A; git commit -qm more")
    before = repo.contents()
    repo.sh("printf x >> binary; mv one é; echo 51 >> é; mv 'tw o' src/deep; chmod +x staged; git add -A")
    after, patch = repo.contents(), repo.sh("git diff --cached --binary -M")
    assert "delta " in patch
    assert {"one", "é", "tw o", "src/deep/tw o"} < set(patch_paths(repo.supervisor, repo.path, patch))
    apply_patch(repo.supervisor, repo.path, patch, reverse=True)
    assert repo.contents() == before
    apply_patch(repo.supervisor, repo.path, patch)
    assert repo.contents() == after
    copy = "diff --git a/edited b/twin\nsimilarity index 100%\ncopy from edited\ncopy to twin\n"
    apply_patch(repo.supervisor, repo.path, copy)
    assert (repo / "twin").read_text() == (repo / "edited").read_text()


def test_in_a_subfolder_paths_are_its_own_and_git_plays_no_part(repo):
    repo.sh("git config core.autocrlf true; chmod 600 src/app.py; ln src/app.py ../outside/twin")
    index = (repo / ".git/index").read_bytes()
    apply_patch(repo.supervisor, repo / "src", f"diff --git a/app.py b/app.py\n{NAMES}@@ -1 +1 @@\n-src/app.py\n+new\n")
    assert repo.contents()["src/app.py"] == (0o100600, b"new\n")
    assert (repo.outside / "twin").read_text() == "src/app.py\n"
    assert (repo / ".git/index").read_bytes() == index


def test_a_mangled_patch_is_applied_or_refused_but_never_crashes(plain, apply):
    rng = random.Random(1)
    patches = [*AS_MODELS_WRITE.values(), *(patch for patch, _ in REFUSED.values())]
    patches.append(
        'diff --git "a/\\351" "b/\\351"\nnew file mode 100644\nGIT binary patch\nliteral 1\nIcmZPo000310RR91\n'
    )
    pieces = ["", "\n", '"', "\\", " ", "\0", "/", "9" * 30, "\ud800", "é", "@@\n", "rename to x\n", "\\ No newline\n"]
    refused = 0
    for _ in range(600):
        patch = rng.choice(patches)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(patch) + 1)
            patch = patch[:at] + rng.choice(pieces) + patch[at + rng.choice([0, 1, 8]) :]
        (plain / "app.py").write_text(SOURCE)
        try:
            apply(patch, reverse=rng.random() < 0.2)
        except PatchError as error:
            refused += 1
            assert str(error).encode()
            assert (plain / "app.py").read_text() == SOURCE
    assert 0 < refused < 600
