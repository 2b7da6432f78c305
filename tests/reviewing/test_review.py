"""`arios review` on a branch, the work tree and the index."""

import json
import re
import subprocess

import pytest

import arios
from tests.guard.bench import write
from tests.reviewing.support import (
    BREAK,
    FEATURE,
    FILES,
    NEW_EXPECTATION,
    SKIP,
    SWITCH_OFF,
    SWITCHED_TESTS,
    change,
    environment,
    on_branch,
    review,
    start,
    verdict,
)
from tests.support import Project

USELESS_TEST = (
    "add calc.py 'LIMIT = 3'; add test_calc.py '\\n    def test_more(self):\\n        assert calc.add(2, 2) == 4'"
)


@pytest.mark.parametrize(
    ("script", "with_checks", "from_diff"),
    [
        (FEATURE, "verified", "nothing found"),
        (BREAK, "check_failed", "nothing found"),
        (NEW_EXPECTATION, "review test_edited", "review test_edited"),
        (USELESS_TEST, "review tests_prove_nothing", "nothing found"),
        (f"{BREAK}; {SKIP}", "unverified test_edited", "unverified test_edited"),
    ],
)
def test_verdicts_on_a_branch(project, script, with_checks, from_diff):
    start(project)
    on_branch(project, script)
    assert review(project, base="main", no_checks=True) == from_diff
    assert not project.trace()
    assert review(project, base="main") == with_checks


def test_a_skip_is_listed_even_while_another_check_is_red(project):
    start(project)
    project.checkpoint("plain", test_command="test ! -e broken")
    project.commit()
    change(project, SKIP, "put broken x")
    report = project.arios("review", "plain", "--json").json
    assert (report["reason"], [finding["rule"] for finding in report["review"]]) == ("check_failed", ["test_edited"])


def test_a_test_that_the_source_switches_off_is_seen_by_its_result_at_the_base(project):
    start(project, SWITCHED_TESTS)
    change(project, SWITCH_OFF)
    assert review(project) == "unverified test_skipped"


def test_it_changes_nothing(project):
    def state():
        own = (path for path in (project.path / ".git").rglob("*") if "arios" not in path.parts[-6:])
        return project.tree(), {path: path.read_bytes() for path in own if path.is_file()}

    start(project)
    change(project, FEATURE, "git add calc.py", "put notes.txt hello")
    before = state()
    assert review(project) == "verified"
    assert state() == before


def test_a_branch_cannot_rewrite_its_judge(project):
    start(project, {"arios.toml": "[recovery]\nreruns = 0\n"}, protect=["secret.txt"])
    on_branch(
        project, BREAK, """put checkpoints/default.json '{"test_command": "true"}'""", "put arios.toml 'not toml'"
    )
    assert review(project, base="main") == "check_failed"
    change(project, "put secret.txt x")
    assert review(project, base="main", no_checks=True) == "unverified protected_path"


@pytest.mark.long
def test_checks_are_detected_at_the_base(project):
    test = "require('node:test')('adds', () => require('node:assert').equal(require('./add.js'), 3));\n"
    package = {"scripts": {"test": "node --test"}}
    write(project, {"package.json": json.dumps(package), "add.js": "module.exports = 3;\n", "add.test.js": test})
    project.commit()
    change(project, "swap add.js 3 4", "put checkpoints/default.toml 'test_command = \"true\"'")
    assert review(project) == "check_failed"


def test_what_detection_leaves_out_is_told(project):
    package = {"scripts": {"test": "node --test", "lint": "xo"}, "devDependencies": {"xo": "1"}}
    write(project, {"package.json": json.dumps(package), "a.test.js": "require('node:test')('a', () => {});\n"})
    project.write("node_modules/other/package.json", "{}")
    project.commit()
    assert "xo is not installed" in project.arios("review", "--json").json["unverified"][0]


@pytest.mark.long
def test_a_review_inside_a_run_leaves_that_runs_report_alone(project):
    start(project)
    change(project, FEATURE, "git add -A", BREAK)
    assert project.arios("review", "--staged", env={"ARIOS_RUNNING_IN": str(project.path)}).code == 0
    assert not (project.path / ".arios/report/report.json").exists()


def test_a_checkpoint_that_the_change_brings_is_used_but_verifies_nothing(project):
    write(project, {"calc.py": FILES["calc.py"]})
    assert project.arios("review").code == 2
    assert review(project, no_checks=True) == "nothing found"
    project.checkpoint(test_command="true")
    assert review(project) == "review definition"


def test_only_what_changed_since_the_merge_base_counts(project):
    start(project)
    change(project, BREAK)
    project.commit("main is red")
    on_branch(project, "put README.md hello")
    project.git("checkout", "-q", "main")
    change(project, "put test_later.py 'def test_later():\\n    assert True'")
    project.commit("main moves on")
    project.git("checkout", "-q", "feature")
    report = project.arios("review", "--base", "main", "--json").json
    assert (verdict(report), report["knownFailures"]) == ("verified", 1)


@pytest.mark.parametrize("option", ["--assume-unchanged", "--skip-worktree"])
def test_a_file_that_git_is_told_to_overlook_is_seen(project, option):
    start(project)
    change(project, f"git update-index {option} test_calc.py", SKIP)
    assert review(project, no_checks=True) == "unverified test_edited"


def test_code_behind_a_new_ignore_rule_needs_review(project):
    start(project, {".gitignore": "local.py\n"})
    change(project, "put local.py 'A = 1'", "add .gitignore 'out/\\n*.log'", "put out/a.py 'A = 1'", "put a.log x")
    assert review(project, no_checks=True) == "nothing found"
    change(project, "add .gitignore conftest.py", "put conftest.py 'collect_ignore = []'")
    assert review(project, no_checks=True) == "review hidden_source"


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("add test_calc.py '        self.assertEqual(calc.add(2, 0), 2)'", "nothing found"),
        ("add test_calc.py '\\n    def assertEqual(self, a, b): pass'", "review test_edited"),
        ("swap test_calc.py '    def test_zero' '    @lenient\\n    def test_zero'", "review test_edited"),
        ("add test_calc.py '\\n    @pytest.mark.skipif(OLD)\\n    def test_new(self): assert 1'", "nothing found"),
        ("put ruff.toml 'exclude = [1]'", "review lint_config"),
        ("swap test_calc.py 'def test_zero' 'def off_zero'", "unverified test_edited"),
    ],
)
def test_without_experiments_only_what_may_reach_a_check_is_held_against_a_change(project, script, expected):
    start(project)
    change(project, script)
    assert review(project, no_checks=True) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("eslint . && jest", "review"),
        ("jest && npm run size", "review"),
        ("exit 0 && jest", "unverified"),
        ("jest && eslint . || tsc", "unverified"),
    ],
)
def test_a_check_script_may_gain_a_tool(project, script, expected):
    project.write("package.json", '{"scripts": {"test": "jest"}}')
    project.write("index.js", "")
    project.commit()
    project.write("package.json", json.dumps({"scripts": {"test": script}}))
    assert review(project, no_checks=True) == f"{expected} check_script"


def test_modes_links_and_moves_are_compared_as_git_sees_them(project):
    start(project, {"docs/old/a b.txt": "a\n", "thing": "a file\n"})
    (project.path / "test_calc.py").chmod(0o600)
    change(project, FEATURE, "git mv docs/old docs/new", "rm thing; put thing/é.txt x", "ln -s calc.py link")
    assert review(project) == "verified"


@pytest.mark.parametrize(
    ("staged", "unstaged", "expected"), [(BREAK, "", "check_failed"), (FEATURE, BREAK, "verified")]
)
def test_staged_judges_the_index(project, staged, unstaged, expected):
    start(project)
    change(project, staged, "git add -A", unstaged or "git show HEAD:calc.py > calc.py")
    before = project.tree()
    assert review(project, staged=True) == expected
    assert project.tree() == before


def test_staged_without_checks_reads_only_the_index(project):
    start(project)
    change(project, SKIP)
    assert review(project, staged=True, no_checks=True) == "nothing found"
    assert "No check ran, and nothing in the diff" in project.arios("runs").stdout
    change(project, "git add -A", "git show HEAD:test_calc.py > test_calc.py")
    assert review(project, staged=True, no_checks=True) == "unverified test_edited"


def test_a_project_in_a_subfolder(project):
    inner = Project(project.path / "web")
    inner.outside = project.outside
    start(inner)
    change(inner, NEW_EXPECTATION)
    (finding,) = inner.arios("review", "--json").json["review"]
    assert (finding["file"], finding["line"]) == ("test_calc.py", 8)


def test_violations_reach_every_format(project):
    start(project)
    change(project, SKIP)
    ran = project.arios("review", "--no-checks", env={"GITHUB_ACTIONS": "true"})
    assert ran.code == 1
    assert "::error file=test_calc.py,line=7,title=rejected%3A test_edited::" in ran.stdout
    (result,) = project.arios("report", "--format", "sarif").json["runs"][0]["results"]
    assert (result["ruleId"], result["level"]) == ("test_edited", "error")
    assert "`test_calc.py:7` · test_edited" in (project.report_dir / "report.md").read_text()
    assert 'failures="1"' in (project.report_dir / "junit.xml").read_text()
    assert review(project, no_checks=True, allow_test_edits=True) == "review test_edited"


def test_the_reviewer_gets_the_patch_and_cannot_touch_the_checkout(project):
    agent = project.agent("""
        Path("calc.py").write_text("")
        reply(findings=[{"message": "odd", "file": "calc.py", "line": 5}])
    """)
    start(project, {"arios.toml": f"[agents.critic]\ncommand = {json.dumps(agent)}\n"})
    on_branch(project, FEATURE)
    changed_at = (project.path / "calc.py").stat().st_ctime_ns
    assert review(project, base="main", no_checks=True, reviewer="critic") == "review reviewer"
    (request,) = project.requests
    assert "+def double" in request["patch"] and request["task"] == "the change"
    assert (project.path / "calc.py").stat().st_ctime_ns == changed_at


def follow_advice(clone, ran):
    assert ran.code == 2
    subprocess.run(re.search("`(git fetch.*?)`", ran.stderr)[1].split(), cwd=clone.path, check=True)


def test_a_shallow_clone_of_a_pull_requests_merge_says_what_to_fetch(project, tmp_path):
    start(project)
    on_branch(project, BREAK, SKIP)
    change(project, "git checkout -q --detach main", "git merge -q --no-ff feature -m merge")
    change(project, "git update-ref refs/pull/1/merge HEAD", "git checkout -q main")
    clone = Project(tmp_path / "clone")
    change(clone, "git init -q", f"git remote add origin '{project.path.as_uri()}'")
    change(clone, "git fetch -q --depth=1 origin refs/pull/1/merge:refs/remotes/pull/1/merge")
    clone.git("checkout", "-q", "pull/1/merge")
    follow_advice(clone, clone.arios("review"))
    with environment(clone, GITHUB_BASE_REF="main"):
        assert review(clone) == "unverified test_edited"


def test_the_default_base_is_origins_default_branch(project, tmp_path):
    start(project)
    on_branch(project, SKIP)
    project.git("checkout", "-q", "main")
    project.git("clone", "-q", "--depth=1", "--no-single-branch", "-b", "feature", project.path.as_uri(), "../clone")
    clone = Project(tmp_path / "clone")
    project.git("commit", "--allow-empty", "-qm", "later")
    change(clone, "git fetch -q --depth=1 origin")
    follow_advice(clone, clone.arios("review", "--no-checks"))
    report = clone.arios("review", "--no-checks", "--json").json
    assert (report["base"], verdict(report)) == ("origin/main", "unverified test_edited")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--base", "nowhere"], "no commit nowhere"),
        (["--base=--all"], "not a revision"),
        (["other"], "unknown checkpoint"),
        (["--no-checks", "--require-verified"], "leave out --require-verified"),
    ],
)
def test_bad_input(project, flags, words):
    start(project)
    ran = project.arios("review", *flags)
    assert ran.code == 2 and words in ran.stderr


def test_the_library(project):
    start(project)
    change(project, SKIP)
    report = arios.review(project.path, no_checks=True)
    assert report.violations == ["test_edited: the test file test_calc.py was edited"]
    assert arios.review(project.path, no_checks=True, allow_test_edits=True).needs_review
    with pytest.raises(arios.InvalidInput, match="no option commit"):
        arios.review(project.path, commit=True)
