"""--base: failures that also occur at a commit don't count."""

import shlex
import shutil
import subprocess

import pytest

import arios
from tests.support import PYTHON, Project

PYTEST = f"{PYTHON} -B -m pytest -q -p no:cacheprovider"
RUFF = f"{PYTHON} -m ruff check --no-cache --output-format concise --select F"
TESTS = """
import os, shop
open(os.environ["OUTSIDE"] + "/trace", "a").write("run ")
def test_old(): assert shop.OLD, "broken long ago"
def test_price(): assert shop.PRICE == 1
"""


def start(project, files, **checkpoint):
    """Commits the files on main, and leaves a branch checked out."""
    for name, text in files.items():
        project.write(name, text)
    project.checkpoint(**checkpoint)
    project.commit()
    project.git("checkout", "-qb", "feature")


def start_shop(project, command=PYTEST, **checkpoint):
    start(project, {"shop.py": "OLD, PRICE = 0, 1\n", "test_shop.py": TESTS}, test_command=command, **checkpoint)


def verify(project, base="main"):
    return project.arios("verify", "--base", base, "--json").json


def counts(report):
    [result] = report["checkpoints"]
    return report["exitCode"], [f["test"] or f["message"] for f in result["failures"]], result["knownFailures"]


@pytest.mark.long
def test_only_new_failures_count_and_the_base_runs_once(project):
    start_shop(project, f"{PYTEST} -x")
    project.write("shop.py", "OLD, PRICE, MORE = 0, 1, 2\n")
    ran = project.arios("verify", "--base", "main", env={"GITHUB_ACTIONS": "true"})
    headline = "No new failure, and 1 known failure that also occurs at main."
    assert (ran.code, project.report["verified"], project.report["knownFailures"]) == (0, True, 1)
    assert f"passed: {headline}" in ran.stdout + ran.stderr
    assert f"::{headline}" in ran.stdout + ran.stderr
    for format in ("markdown", "html", "junit", "sarif"):
        assert headline in project.arios("report", "--format", format).stdout, format
    assert len(project.trace()) == 3  # here, the control, and the base

    # Under -x, a plain run would stop at the known failure.
    project.write("shop.py", "OLD, PRICE = 0, 2\n")
    assert counts(verify(project)) == (1, ["test_shop.py::test_price"], 1)
    assert "1 new failure, and 1 known failure" in (project.report_dir / "report.md").read_text()
    assert len(project.trace()) == 4


def test_no_copy_is_made_for_a_green_tree_or_for_the_base_itself(project, tmp_path, monkeypatch):
    monkeypatch.setenv("ARIOS_WORK_DIR", str(tmp_path / "copies"))
    monkeypatch.setenv("OUTSIDE", str(project.outside))
    start_shop(project)
    result = arios.verify_checkpoint(project.path, base="main")
    assert (result.passed, result.known_failures) == (True, 1)
    project.write("shop.py", "OLD, PRICE = 1, 1\n")
    assert counts(verify(project)) == (0, [], 0)
    assert not (tmp_path / "copies").exists()


def test_lint_errors_are_matched_with_counts_across_moves_and_past_the_listed_ones(project):
    old = "".join(f"print(name{number})\n" for number in range(250))
    start(project, {"old.py": old + "print(twice)\n"}, lint_command=RUFF)
    (project.path / "old.py").unlink()
    project.write("new.py", "\n\n" + old + "print(twice)\nprint(twice)\n")
    code, [message], known = counts(verify(project))
    assert (code, known) == (1, 251)
    assert "twice" in message


def test_an_edit_that_git_is_told_to_overlook_is_not_taken_for_the_base(project):
    start_shop(project)
    project.git("update-index", "--assume-unchanged", "shop.py")
    project.write("shop.py", "OLD, PRICE = 0, 2\n")
    assert counts(verify(project)) == (1, ["test_shop.py::test_price"], 1)


def test_a_moved_unittest_module_keeps_its_known_failure(project):
    tests = "import unittest\nclass T(unittest.TestCase):\n    def test_old(self): self.fail()\n"
    start(project, {"test_old.py": tests}, test_command=f"{PYTHON} -B -m unittest")
    project.git("mv", "test_old.py", "test_new.py")
    project.commit()
    assert counts(verify(project)) == (0, [], 1)


@pytest.mark.long
def test_a_file_that_never_loaded_hides_no_new_failure(project):
    project.write("test_gone.py", "import gone\n")
    start_shop(project)
    project.write("shop.py", "OLD, PRICE = 0, 2\n")
    assert counts(verify(project)) == (1, ["test_shop.py::test_price"], 2)


@pytest.mark.parametrize(
    ("checkpoint", "reason"),
    [
        ({"test_command": "echo no good; exit 1"}, "names no test and no file"),
        ({"test_command": f"{PYTEST} && {RUFF}"}, "`ruff` may not have run"),
        ({"test_command": f"env -u PYTHONPATH {PYTEST} -x"}, "it stopped at an error"),
        ({"build_command": RUFF, "test_command": PYTEST}, "the checks after it can't run"),
        ({"test_command": f"{PYTHON} -B crash.py"}, "it stopped at an error"),
    ],
)
def test_a_failure_that_may_hide_others_still_counts(project, checkpoint, reason):
    project.write("crash.py", "unknown\n")
    start(project, {"shop.py": "OLD, PRICE = 0, 1\n", "test_shop.py": TESTS}, **checkpoint)
    report = verify(project)
    assert (report["exitCode"], report["knownFailures"]) == (1, 0)
    assert reason in report["warnings"][0]


def test_the_last_command_of_a_chain_can_be_compared(project):
    start_shop(project, f"{RUFF} && {PYTEST} | tee /dev/null && echo done")
    assert counts(verify(project)) == (0, [], 1)


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not installed")
def test_cargo_goes_on_after_a_known_failure(project):
    files = {
        ".gitignore": "target\nCargo.lock\n",
        "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\n',
        "tests/a.rs": "#[test] fn old() { panic!() }\n",
        "tests/b.rs": "#[test] fn price() {}\n",
    }
    start(project, files, test_command="cargo test --offline")
    assert counts(verify(project)) == (0, [], 1)
    project.write("tests/b.rs", "#[test] fn price() { panic!() }\n")
    assert counts(verify(project)) == (1, ["b > price"], 1)


@pytest.mark.skipif(not shutil.which("go"), reason="go is not installed")
def test_a_known_panic_counts_since_it_ends_the_package(project):
    test = 'package shop\nimport "testing"\nfunc TestOld(t *testing.T) { panic("old") }\n'
    start(project, {"go.mod": "module shop\n", "shop_test.go": test}, test_command="go test -vet=off ./...")
    assert counts(verify(project)) == (1, ["shop > TestOld"], 0)


def test_nothing_is_excused_by_a_copy_that_gives_another_result(project):
    tests = TESTS + "def test_place(): assert os.stat('.').st_ino == int(os.environ['FOLDER'])\n"
    files = {"shop.py": "OLD, PRICE = 0, 1\n", "test_shop.py": tests}
    start(project, files, test_command=PYTEST, env={"FOLDER": str(project.path.stat().st_ino)})
    project.write("README", "")
    report = verify(project)
    assert counts(report) == (1, ["test_shop.py::test_old"], 0)
    assert "test_shop.py::test_place gives another result" in report["unverified"][0]


def test_what_a_new_dependency_broke_is_not_excused(project):
    project.write(".gitignore", "node_modules\n")
    project.write("node_modules/lib/index.js", "module.exports = 2")
    files = {
        "package.json": '{"dependencies": {"lib": "1"}}',
        "a.test.js": 'require("node:test")("lib", () => require("assert").equal(require("lib"), 1));',
    }
    start(project, files, test_command="node --test")
    project.write("package.json", '{"dependencies": {"lib": "2"}}')
    report = verify(project)
    assert counts(report) == (1, ["lib"], 0)
    assert "setup_command" in report["unverified"][0]


def test_a_checkpoint_with_effects_is_not_run_at_the_base(project):
    start_shop(project, experiments=False)
    project.write("README", "")
    assert (verify(project)["exitCode"], project.trace()) == (1, ["run"])


@pytest.mark.long
def test_an_agent_is_told_only_of_new_failures_and_need_fix_no_others(project):
    project.write("arios.toml", 'base = "main"\n')
    start_shop(project)
    project.write("shop.py", "OLD, PRICE = 0, 2\n")
    project.commit()
    agent = project.agent('Path("shop.py").write_text("OLD = 0\\nPRICE = 1\\n")')
    report = project.arios("recover", "--isolate", "--agent-command", agent, "--json").json
    assert (report["status"], report["verified"], report["knownFailures"]) == ("recovered", True, 1)
    [request] = project.requests
    assert [failure["test"] for failure in request["checkpoint"]["failures"]] == ["test_shop.py::test_price"]
    assert "test_shop.py::test_old" not in request["prompt"]
    assert "AssertionError: broken long ago" not in request["prompt"]


@pytest.mark.long
def test_the_base_stays_where_it_was_when_a_step_commits(project):
    start_shop(project)
    plan = project.plan("sed -i 's/0, 1/0, 2/' shop.py && git commit -qam price", checkpoint="default")
    report = project.arios("execute", plan, "--base", "HEAD", "--max-attempts", 0, "--json").json
    assert counts(report) == (1, ["test_shop.py::test_price"], 1)


@pytest.mark.parametrize("revision", ["origin/main", "main", "HEAD~1"])
def test_a_missing_revision_is_refused_with_the_command_that_fetches_it(project, tmp_path, revision):
    start(project, {}, test_command="true")
    project.commit()
    clone = Project(tmp_path / "clone" / "project")
    clone.git("clone", "-q", "--depth=1", project.path.as_uri(), ".")
    ran = clone.arios("verify", "--base", revision, "--json")
    assert ran.code == 2
    subprocess.run(shlex.split(ran.json["errors"][0].split("`")[1]), cwd=clone.path, check=True, capture_output=True)
    assert clone.arios("verify", "--base", revision).code == 0
