import random

import pytest

NAMES = ["a", "b", "ab", "a.c", "B", "a b", "a ", "[a]", "#a", "!a", "-"]
PIECES = ["a", "b", "*", "*", "?", "a*", "*.c", "**", "[ab]", "[!a]", "[a-c]*", "[[:upper:]]", "[]a]", "[a", "[b-a]"]
PIECES += ["a\\ ", "a b", "\\#a", "#a", "\\!a", "\\[a]", "[a-]", "a\\"]


def random_rules(rng):
    def pattern():
        path = "/".join(rng.choices(PIECES, k=rng.choice([1, 1, 1, 2, 2, 3])))
        return rng.choice(["", "", "!"]) + rng.choice(["", "", "/"]) + path + rng.choice(["", "", "/", " ", "\r"])

    return "\n".join(pattern() for _ in range(rng.randint(1, 5)))


@pytest.mark.parametrize("seed", range(4))
def test_rules_mean_what_they_mean_to_git(plain, seed):
    rng = random.Random(seed)
    plain.sh(f"git init -q; git config core.ignorecase {'true' if seed == 3 else 'false'}")
    for case in range(40):
        folders = [plain / f"case{case}"]
        folders[0].mkdir()
        for _ in range(20):
            path = rng.choice(folders) / rng.choice(NAMES)
            if not path.exists() and rng.random() < 0.3:
                path.mkdir()
                folders.append(path)
            elif not path.exists():
                path.touch()
        for folder in (folders[0], rng.choice(folders)):
            (folder / ".gitignore").write_text(random_rules(rng))
    workspace = plain.workspace()
    expected = plain.sh("git ls-files -oz --exclude-standard").split("\0")[:-1]
    assert set(workspace.files(workspace.snapshot())) == set(expected)


@pytest.mark.parametrize(
    "setup",
    [
        "mkdir -p ../config/git; echo '*.swp' > ../config/git/ignore",
        "echo '*.swp' > ../outside/rules; git config core.excludesFile ../outside/rules",
        "echo '*.swp' > .git/info/exclude",
    ],
)
def test_rules_from_outside_the_tree_count_and_are_frozen(repo, setup):
    repo.sh(f"{setup}; echo old > a.swp")
    repo.undo("rm -rf ../config ../outside/rules .git/info/exclude; echo new | tee a.swp b.swp")
    assert repo.sh("cat a.swp b.swp") == "new\nnew\n"


@pytest.mark.parametrize(
    "hiding",
    [
        "echo conftest.py >> .gitignore",
        "echo '*' > src/.gitignore",
        "echo src >> .git/info/exclude",
        "echo conftest.py > ../outside/rules; git config core.excludesFile ../outside/rules",
        "touch src/pyvenv.cfg; mkdir src/bin src/conda-meta; touch src/conda-meta/history",
        "git -C src init -q; echo '*' > src/.git/info/exclude",
    ],
)
def test_a_new_rule_hides_nothing_however_long_the_chain(repo, hiding):
    first = repo.workspace().snapshot()
    repo.sh(hiding)
    second = repo.workspace().snapshot(first)
    repo.sh("echo x > src/conftest.py")
    workspace = repo.workspace()
    assert [change.path for change in workspace.changes(second, workspace.snapshot(second))] == ["src/conftest.py"]


def test_dependencies_and_caches_are_no_changes_but_their_lookalikes_are(repo):
    changes = repo.changes("""
        mkdir -p node_modules .pytest_cache src/__pycache__ any/bin venv target
        touch node_modules/a .pytest_cache/a src/__pycache__/a.pyc any/pyvenv.cfg any/bin/python target/CACHEDIR.TAG
        touch venv/module.py
    """)
    assert changes == {"venv/module.py": "added"}


def test_between_snapshots_with_other_rules_ignoring_is_no_change(repo):
    workspace = repo.workspace()
    old = workspace.snapshot()
    repo.sh("echo untracked > .gitignore")
    assert [change.path for change in workspace.changes(old, workspace.snapshot())] == [".gitignore"]
