"""Whom the search blames, and when it blames nobody."""

import shutil
import subprocess

import pytest

from tests.experiments.culprit.histories import (
    BAD,
    CHECK,
    GOOD,
    TEST,
    commit,
    places,
    search,
    start_with_tests,
    start_with_value,
)
from tests.support import Project

OTHERS = "".join(f"def other_{n}():\n    return {n}\n\n\n" for n in range(3))


@pytest.mark.long
def test_commit_and_hunk_are_found_and_the_revert_fits_the_moved_file(project):
    start_with_tests(project, {"calc.py": OTHERS + GOOD, "test_calc.py": TEST})
    green = commit(project, "Green")
    changed = OTHERS.replace("return", "return -")
    culprit = commit(project, "Tidy up", {"calc.py": changed + BAD, "README": "Hello"})
    moved = {"sums.py": f"# Sums.\n{changed}{BAD}", "calc.py": None, "test_calc.py": TEST.replace("calc", "sums")}
    commit(project, "Move", moved)
    before = project.tree(), project.git("reflog")

    result = search(project)

    found = result.culprit
    assert (found.commit, found.subject, found.author, found.last_green) == (culprit, "Tidy up", "test", green)
    assert (places(result), found.revert_passes, result.culprit_note) == (["sums.py:15"], True, None)
    assert (project.tree(), project.git("reflog")) == before
    project.git("apply", project.report_dir / found.revert_patch_path)
    assert project.read("sums.py") == f"# Sums.\n{changed}{GOOD}"


@pytest.mark.long
@pytest.mark.parametrize("new", ["test", "assertion"])
def test_new_test_is_carried_back(project, new):
    weak = TEST.replace("        self.assertEqual(half(4), 2)\n", "        half(4)\n")
    start_with_tests(project, {"calc.py": GOOD} | ({"test_calc.py": weak} if new == "assertion" else {}))
    culprit = commit(project, "Break", {"calc.py": BAD})
    commit(project, "Note")
    project.write("test_calc.py", f"{weak}        self.assertEqual(half(4), 2)\n")
    result = search(project)
    assert (result.culprit.commit, places(result), result.culprit.revert_passes) == (culprit, ["calc.py:2"], True)


def test_carried_test_that_cannot_load_is_carried_only_once(project):
    start_with_tests(project, {"calc.py": "", "test_other.py": "from unittest import TestCase\n"})
    commit(project, "Add it with a fault", {"calc.py": BAD, "test_calc.py": TEST})
    result = search(project, max_time="2m")
    assert (result.culprit, "--max-time" in result.culprit_note) == (None, False)
    assert len(list(project.path.glob(".git/**/runs/*/logs/0*.log"))) == 5


def test_failure_that_never_passed_does_not_hide_a_regression(project):
    tests = f"{TEST}\n    def test_old(self):\n        self.fail()\n"
    start_with_tests(project, {"calc.py": GOOD, "test_calc.py": tests})
    culprit = commit(project, "Break", {"calc.py": BAD})
    result = search(project)
    assert (result.culprit.commit, result.culprit.revert_passes) == (culprit, False)
    assert "the checkpoint still fails" in result.culprit_note


@pytest.mark.parametrize("runner", ["names its tests", "names none"])
def test_test_that_never_passed_names_nobody(project, runner):
    if runner == "names none":
        start_with_value(project, test_command="for test in tests/*.sh; do sh $test || exit 1; done")
        commit(project, "Test", {"tests/test_old.sh": "true"})
        added = commit(project, "Wish", {"tests/test_new.sh": "echo not yet; false", "README": "Soon"})
    else:
        start_with_tests(project, {"calc.py": BAD, "test_other.py": TEST.replace(", 2", ", 4 / 3")})
        added = commit(project, "Wish", {"test_calc.py": TEST})
    commit(project, "Note")
    result = search(project)
    assert (result.culprit, result.suspects) == (None, [])
    assert f"may never have passed: it came with commit {added[:7]}" in result.culprit_note


@pytest.mark.parametrize("passes", ["n % 3 == 0", "n > 2", "n == 3", "n > 2 && n % 2 == 1", "n % 2 == 0"])
def test_flaky_check_names_nobody(project, passes):
    counter = project.outside / "runs"
    command = f'echo >> "{counter}"; n=$(wc -l < "{counter}"); test $(({passes})) = 1'
    start_with_value(project, test_command=command)
    for number in range(3):
        commit(project, f"Note {number}")
    result = search(project)
    assert (result.culprit, result.suspects) == (None, [])
    assert "flaky" in result.culprit_note


@pytest.mark.long
def test_commits_that_do_not_build_are_skipped_or_give_a_range(project):
    start_with_value(project, build_command="test ! -e broken")
    first = commit(project, "Break the build", {"broken": ""})
    second = commit(project, "Break the value", {"value": "bad\n"})
    third = commit(project, "Fix the build", {"broken": None})
    result = search(project)
    assert (result.culprit, result.suspects) == (None, [third, second, first])
    assert "don't build" in result.culprit_note

    commit(project, "Fix the value", {"value": "good\n"})
    culprit = commit(project, "Break the value again", {"value": "bad\n"})
    commit(project, "Break the build again", {"broken": ""})
    commit(project, "Fix the build again", {"broken": None})
    assert search(project).culprit.commit == culprit


def test_fault_that_was_fixed_since_is_not_blamed(project):
    start_with_value(project)
    commit(project, "Old fault", {"value": "old\n"})
    commit(project, "Note 1")
    commit(project, "Fix", {"value": "good\n"})
    culprit = commit(project, "New fault", {"value": "bad\n"})
    commit(project, "Note 2")
    commit(project, "Note 3")
    assert search(project).culprit.commit == culprit


def test_lines_that_changed_again_give_no_revert(project):
    start_with_value(project)
    culprit = commit(project, "Break", {"value": "bad\n"})
    commit(project, "Reword", {"value": "worse\n"})
    result = search(project)
    found = result.culprit
    assert (found.commit, places(result), found.revert_patch_path) == (culprit, ["value:1"], None)
    assert "changed again" in result.culprit_note


@pytest.mark.parametrize("depth", [1, 2])
def test_shallow_clone_names_nobody(project, tmp_path, depth):
    start_with_value(project)
    commit(project, "Break", {"value": "bad\n"})
    commit(project, "Note")
    clone = Project(tmp_path / "clone")
    clone.git("clone", "-q", f"--depth={depth}", project.path.as_uri(), ".")
    result = search(clone)
    assert result.culprit is None
    assert "git fetch --unshallow" in result.culprit_note


def test_culprit_is_found_inside_a_merged_branch(project):
    start_with_value(project)
    project.git("checkout", "-qb", "topic")
    green = commit(project, "Begin")
    culprit = commit(project, "Break", {"value": "bad\n"})
    commit(project, "End")
    project.git("checkout", "-q", "main")
    commit(project, "Meanwhile")
    project.git("merge", "-q", "--no-edit", "topic")
    found = search(project).culprit
    assert (found.commit, found.last_green, found.revert_passes) == (culprit, green, True)


def test_merge_of_two_green_branches_is_the_culprit(project):
    start_with_value(project, test_command="! test -e left -a -e right")
    project.git("checkout", "-qb", "topic")
    commit(project, "Right", {"right": "r\n"})
    project.git("checkout", "-q", "main")
    green = commit(project, "Left", {"left": "l\n"})
    project.git("merge", "-q", "--no-edit", "topic")
    result = search(project)
    assert (result.culprit.commit, result.culprit.last_green) == (project.git("rev-parse", "HEAD").strip(), green)
    assert places(result) == ["right:1"]


def test_good_revision_ends_the_search(project):
    start_with_value(project)
    culprit = commit(project, "Break", {"value": "bad\n"})
    commit(project, "Note")
    assert search(project, good="HEAD~2").culprit.commit == culprit
    result = search(project, good="HEAD~1")
    assert (result.culprit, "no further back than HEAD~1" in result.culprit_note) == (None, True)


def test_repository_without_commits_has_no_cause_and_says_why(project):
    project.checkpoint(test_command="false")
    assert search(project).culprit_note == "There is no earlier commit to compare with."


INSTALL = "mkdir -p node_modules/pad && grep -o '[0-9][.0-9]*' package.json > node_modules/pad/version"
USES_PAD = "if grep -q pad app.js; then grep -q '^1' node_modules/pad/version; fi"


@pytest.mark.parametrize("has_setup", [True, False])
def test_upgrade_is_blamed_and_not_the_commit_that_first_used_the_package(project, has_setup):
    manifest = '{\n  "dependencies": {\n    "pad": "%s"\n  }\n}\n'
    project.checkpoint(test_command=USES_PAD, setup_command=INSTALL if has_setup else None)
    commit(project, "Start", {".gitignore": "node_modules/\n", "package.json": manifest % "1.0", "app.js": "\n"})
    used = commit(project, "Use it", {"app.js": "require('pad')\n"})
    upgrade = commit(project, "Upgrade", {"package.json": manifest % "2.0"})
    commit(project, "Note")
    subprocess.run(INSTALL, shell=True, cwd=project.path, check=True)

    result = search(project)

    if has_setup:
        found = result.culprit
        assert (found.commit, places(result), found.revert_passes) == (upgrade, ["package.json:3"], True)
    else:
        assert (result.culprit, result.suspects) == (None, [upgrade, used])
        assert "setup_command" in result.culprit_note
    assert project.read("node_modules/pad/version") == "2.0\n"


@pytest.mark.parametrize("user", ["test/app.js", "helper.js"])
def test_upgraded_package_in_the_stack_raises_doubt_unless_only_tests_use_it(project, user):
    manifest = '{\n  "dependencies": {\n    "tape": "%s"\n  }\n}\n'
    project.checkpoint(test_command=f"echo ran in node_modules/tape/index.js; {CHECK}")
    commit(project, "Start", {"package.json": manifest % "1.0", user: "require('tape')\n", "value": "good\n"})
    broke = commit(project, "Break", {"value": "bad\n"})
    upgrade = commit(project, "Upgrade", {"package.json": manifest % "2.0"})
    result = search(project)
    found = result.culprit.commit if result.culprit else result.suspects
    assert found == (broke if user == "test/app.js" else [upgrade, broke])


def test_package_that_is_declared_and_not_installed_is_nobody_s_fault(project):
    start_with_tests(project)
    commit(project, "Use it", {"calc.py": f"import left_pad\n{GOOD}", "requirements.txt": "left-pad==1.0\n"})
    result = search(project)
    assert (result.culprit, "declares left-pad" in result.culprit_note) == (None, True)


@pytest.mark.skipif(not (shutil.which("cc") and shutil.which("make")), reason="needs a C compiler and make")
def test_each_commit_is_compiled_afresh(project):
    project.checkpoint(build_command="make app", test_command="./app")
    source = "int main(void) {\n  return %d;\n}\n"
    commit(project, "Start", {".gitignore": "app\n", "app.c": source % 0})
    culprit = commit(project, "Break", {"app.c": source % 1})
    result = search(project)
    assert (result.culprit.commit, places(result), result.culprit.revert_passes) == (culprit, ["app.c:2"], True)


def test_project_in_a_folder_with_converted_line_endings_and_odd_names(project):
    web = Project(project.path / "web")
    web.checkpoint(test_command=CHECK.replace("cat value", "head -n1 'é *.txt' | tr -d '\\r'"))
    commit(project, "Start", {".gitattributes": "*.txt text eol=crlf\n", "web/é *.txt": b"good\r\n\r\nend\r\n"})
    culprit = commit(project, "`$(x)` <b>", {"web/é *.txt": b"bad\r\n\r\nend\r\n", "logo.png": b"\0\1"})
    result = search(web)
    found = result.culprit
    assert (found.commit, found.subject, found.revert_passes) == (culprit, "`$(x)` <b>", True)
    assert (places(result), found.hunks[0].text) == (["é *.txt:1"], "-good\n+bad")


def test_a_new_assertion_is_not_blamed_while_older_trees_cannot_run_it(project):
    start_with_tests(project)
    newer = TEST.replace("import half", "import half, third")
    commit(project, "Add third", {"calc.py": f"{GOOD}\nthird = None\n", "test_calc.py": newer})
    commit(project, "Test more", {"test_calc.py": f"{newer}        self.assertEqual(half(3), 1)\n"})
    result = search(project)
    assert result.culprit is None
    assert "may never have passed" in result.culprit_note


@pytest.mark.parametrize("left", ["committed", "moved", pytest.param("edited", marks=pytest.mark.long)])
def test_hunk_is_found_inside_a_submodule(project, tmp_path, left):
    origin = Project(tmp_path / "origin")
    origin.git("init", "-q")
    commit(origin, "Start", {"value": "good\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", origin.path, "lib")
    start_with_value(project, test_command=CHECK.replace("cat value", "cat lib/value"))
    library = Project(project.path / "lib")
    library.write("value", "bad\n")
    if left != "edited":
        commit(library, "Break")
    culprit = commit(project, "Update the library") if left == "committed" else None

    result = search(project)

    assert (result.culprit.commit, result.culprit.revert_passes) == (culprit, True)
    assert (places(result), result.culprit.hunks[0].text) == (["lib/value:1"], "-good\n+bad")


@pytest.mark.long
def test_no_hunk_is_named_when_the_fault_is_in_none(project):
    start_with_value(project, test_command="test ! -e large")
    culprit = commit(project, "Break", {"large": b"\0" * (17 << 20), "README": "Hello\n"})
    result = search(project)
    assert (result.culprit.commit, places(result), result.culprit.revert_patch_path) == (culprit, [], None)
    assert "very large file" in result.culprit_note
