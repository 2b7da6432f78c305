"""Per-test results and selection, with the real runners."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from arios.checkpoint.selection import errors_of, failing_tests
from arios.checkpoint.verifier import Verifier
from arios.journal.files import RunFiles
from arios.knowledge.signature import failure_signature
from arios.process.workdir import Workdir
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.definition import Checkpoint
from arios.schema.plan import Phase
from tests.checkpoint.suites import SUITES


def failed_assertions(verification):
    """The tests that ran and failed, as opposed to those that could not load."""
    failed = {failure.test for failure in errors_of(verification) if failure.test}
    return failed - set(verification.unloadable.get("test", []))


@pytest.fixture
def verify(project, monkeypatch):
    """Verifies a test command. Afterwards the project's trace holds the tests that this verification ran."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    workdir = Workdir(project.path, project.path, env={"OUTSIDE": str(project.outside)})
    files = RunFiles(project.outside / "run")

    def run(command, tests=None, names_tests=True, keep_going=False, traces=False, **keys):
        (project.outside / "trace").unlink(missing_ok=True)
        config = CheckpointConfig(test_command=command, **keys)
        checkpoint = Checkpoint(Phase(id="main", checkpoint=["default"]), "default", config)
        selection = None if tests is None else {"test": tests}
        verifier = Verifier(workdir, files, names_tests=names_tests)
        return verifier.verify(checkpoint, config, tests=selection, keep_going=keep_going, traces=traces)

    yield run
    workdir.supervisor.close()


@pytest.fixture
def write_suite(project, request):
    def write(runner):
        if runner in ("go", "cargo") and not shutil.which(runner):
            pytest.skip(f"{runner} is not installed")
        if runner in ("jest", "vitest", "mocha"):
            (project.path / "node_modules").symlink_to(request.getfixturevalue("node_modules"))
        for name, text in SUITES[runner].files.items():
            project.write(name, text)
        return SUITES[runner]

    return write


@pytest.mark.parametrize("runner", SUITES)
def test_every_test_is_named_and_the_failures_are_those_of_a_plain_run(project, verify, write_suite, runner):
    suite = write_suite(runner)
    plain = verify(suite.command, names_tests=False)
    named = verify(suite.command)

    expected = {"good": "passed", "bad": "failed", "idle": "skipped", "other": "passed"}
    unresolved = ["unnamed"] * suite.resolves_names_late
    expected |= dict.fromkeys(unresolved, "failed")
    assert named.test_results == {"test": {suite.id(word): verdict for word, verdict in expected.items()}}
    assert named.unloadable.get("test", []) == list(map(suite.id, unresolved))
    assert failed_assertions(named) == {suite.id("bad")}
    assert sorted(failing_tests(named)["test"]) == list(map(suite.id, ["bad", *unresolved]))
    assert not named.selected

    assert sorted(named.result.failures, key=str) == sorted(plain.result.failures, key=str)
    assert failure_signature(named.result, project.path) == failure_signature(plain.result, project.path)
    assert named.result.checks[0].tests == plain.result.checks[0].tests
    assert named.result.checks[0].exit_code == plain.result.checks[0].exit_code


SHOP_PY = "def used(n):\n    return n\n\n\ndef unused(n):\n    return n\n"
SHOP_JS = "function used(n) {\n  return n;\n}\n\nfunction unused(n) {\n  return n;\n}\n"
CJS = ("shop.cjs", f"{SHOP_JS}exports.used = used;", "1, 2", 'require("../shop.cjs").used(1), 2')
TRACED = {
    "pytest": ("shop.py", SHOP_PY, "1, 2", "__import__('shop').used(1), 2"),
    "unittest": ("shop.py", SHOP_PY, "1, 2", "__import__('shop').used(1), 2"),
    "node:test": CJS,
    "mocha": CJS,
    "jest": CJS,
    "vitest": (
        "shop.ts",
        "export function used(n: number) {\n  return n;\n}\n\nexport function unused(n: number) {\n  return n;\n}\n",
        "import fs",
        'import { used } from "../shop.ts"; import { afterEach } from "vitest"; afterEach(() => used(1)); import fs',
    ),
    "go": (
        "cart/shop.go",
        "package cart\nfunc used() {\n_ = 1 }\n\nfunc unused() {\n_ = 2 }\n",
        'mark("bad");',
        "used();",
    ),
}


@pytest.mark.parametrize(
    ("runner", "option"),
    [*((runner, "") for runner in TRACED), ("vitest", " --pool=threads"), ("pytest", " -p xdist.plugin -n 1")],
)
def test_the_lines_that_a_failed_test_ran_are_noted(project, verify, write_suite, runner, option):
    suite = write_suite(runner)
    path, source, old, new = TRACED[runner]
    project.write(path, source)
    test_file = next(name for name in suite.files if "cart" in name)
    project.write(test_file, suite.files[test_file].replace(old, new))
    lines = set(verify(suite.command + option, [suite.id("bad")], traces=True).called[path])
    assert 2 in lines
    assert lines <= {1, 2, 3}


@pytest.mark.long
def test_tracing_leaves_a_coverage_tool_its_counts(project, verify, write_suite):
    suite = write_suite("mocha")
    path, source, old, new = CJS
    project.write(path, source)
    test_file = next(name for name in suite.files if "cart" in name)
    project.write(test_file, suite.files[test_file].replace(old, new))
    command = f"NODE_V8_COVERAGE=counts {suite.command}"
    assert verify(command, [suite.id("bad")], traces=True).called[path] == [1, 2, 3]
    scripts = [each for file in project.path.glob("counts/*") for each in json.loads(file.read_text())["result"]]
    functions = next(script["functions"] for script in scripts if script["url"].endswith(path))
    assert next(each for each in functions if each["functionName"] == "used")["ranges"][0]["count"]


@pytest.mark.long
def test_tape_gives_the_lines_of_the_chosen_test_though_it_runs_them_all(project, verify, node_modules):
    (project.path / "node_modules").symlink_to(node_modules)
    project.write("shop.cjs", f"{SHOP_JS}module.exports = {{ used, unused }};")
    project.write(
        "test.cjs",
        'const test = require("tape"), shop = require("./shop.cjs");\n'
        'test("good", (t) => { t.equal(shop.unused(1), 1); t.end(); });\n'
        'test("cart", (t) => t.test("bad", (t) => { t.equal(shop.used(1), 2); t.end(); }));\n',
    )
    failing = failing_tests(verify("tape test.cjs"))["test"]
    assert verify("tape test.cjs", failing, traces=True).called["shop.cjs"] == [1, 2, 3]


@pytest.mark.long
def test_go_gives_the_lines_of_the_packages_that_the_test_imports(project, verify, write_suite):
    suite = write_suite("go")
    project.write("money/money.go", "package money\nfunc Used() {\n_ = 1 }\n\nfunc Unused() {\n_ = 2 }\n")
    project.write("cart/cart.go", 'package cart\nimport "shop/money"\nfunc used() { money.Used() }\n')
    project.write("cart/cart_test.go", suite.files["cart/cart_test.go"].replace('mark("bad");', "used();"))
    assert verify(suite.command, [suite.id("bad")], traces=True).called["money/money.go"] == [2, 3]


@pytest.mark.long
@pytest.mark.parametrize("runner", SUITES)
def test_only_the_chosen_tests_run_and_decide(project, verify, write_suite, runner):
    suite = write_suite(runner)
    good = verify(suite.command, [suite.id("good")])
    assert good.result.passed
    assert good.selected == {"test": [suite.id("good")]}
    assert good.test_results == {"test": {suite.id("good"): "passed"}}
    # node:test can only choose a whole suite.
    assert project.trace() == (["good", "bad", "unnamed"] if runner == "node:test" else ["good"])

    absent = [suite.id("gone"), suite.id("idle")]
    mixed = verify(suite.command, [suite.id("bad"), suite.id("other"), *absent])
    assert mixed.missing == {"test": absent}
    assert mixed.test_results["test"][suite.id("other")] == "passed"
    assert [failure.test for failure in mixed.result.failures] == [None, suite.id("bad")]


@pytest.mark.parametrize("runner", ["pytest", "node:test"])
def test_an_empty_selection_is_never_a_pass(verify, write_suite, runner):
    suite = write_suite(runner)
    result = verify(suite.command, [suite.id("gone")], allow_no_tests=True).result
    assert result.errors == [f"test: the chosen test {suite.id('gone')} did not run"]


@pytest.mark.parametrize("runner", ["pytest", "unittest", "node:test", "jest", "vitest", "go"])
def test_a_file_that_did_not_load_can_be_chosen(project, verify, write_suite, runner):
    suite = write_suite(runner)
    project.write(suite.other_file, suite.unloadable_text)
    whole = verify(suite.command, keep_going=True)
    [entry] = set(whole.unloadable["test"]) - {suite.id("unnamed")}
    assert entry in failing_tests(whole)["test"]

    still_broken = verify(suite.command, [suite.other_file])
    assert still_broken.result.checks[0].blocked
    assert "gone" in still_broken.result.errors[0]
    assert not failed_assertions(still_broken)

    project.write(suite.other_file, suite.files[suite.other_file])
    mended = verify(suite.command, [entry])
    assert (mended.result.passed, project.trace()) == (True, ["other"])
    assert mended.test_results == {"test": {suite.id("other"): "passed"}}


@pytest.mark.parametrize(
    ("runner", "command"),
    [
        ("pytest", "pytest -x"),
        ("unittest", "python -m unittest -f"),
        ("mocha", "mocha --bail"),
        ("cargo", "cargo test --offline"),
    ],
)
def test_keep_going_lifts_the_stop_at_the_first_failure(project, verify, write_suite, runner, command):
    suite = write_suite(runner)
    results = verify(command, keep_going=True).test_results["test"]
    assert results[suite.id("other")] == "passed"
    assert len(project.trace()) == 3 + suite.resolves_names_late


@pytest.mark.parametrize(
    ("runner", "command", "files"),
    [
        ("pytest", "make test", {"Makefile": "test:\n\tpytest -q\n"}),
        ("pytest", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTHONPATH=src pytest -q test_other.py test_cart.py", {}),
        ("pytest", "pytest -q test_other.py && pytest -q test_cart.py", {}),
        ("pytest", "coverage run -m pytest && coverage report --fail-under=100", {}),
        ("pytest", "uv run --no-project --offline pytest -q", {}),
        ("mocha", "npm test", {"package.json": json.dumps({"scripts": {"test": "mocha -R dot && echo done"}})}),
        ("mocha", "pnpm test", {"package.json": json.dumps({"scripts": {"test": "mocha --expose-gc"}})}),
        ("jest", "npm test", {"package.json": json.dumps({"scripts": {"test": "NODE_OPTIONS=--no-warnings jest"}})}),
        ("cargo", "cargo test -q --offline", {}),
    ],
)
def test_selection_reaches_the_runner_behind_other_commands(project, verify, write_suite, runner, command, files):
    program = command.split()[0]
    if program in ("coverage", "uv", "make") and not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    suite = write_suite(runner)
    for name, text in files.items():
        project.write(name, text)
    # cargo -q leaves the target out of its ids.
    test = "good" if runner == "cargo" else suite.id("good")
    verification = verify(command, [test])
    assert (verification.result.errors, project.trace()) == ([], ["good"])
    assert verification.test_results == {"test": {test: "passed"}}


@pytest.mark.parametrize(
    "makefile",
    [
        "export PYTHONPATH ?= src\ntest:\n\tpython -c 'import shop'\n\tpytest -q\n",
        "test:\n\tpytest -q\n\ttouch .tested\n",
    ],
)
def test_where_a_plugin_could_do_harm_the_command_runs_whole(project, verify, write_suite, makefile):
    suite = write_suite("pytest")
    project.write("src/shop.py", "")
    project.write("Makefile", makefile)
    verification = verify("make test", [suite.id("good")])
    assert not verification.selected
    assert len(project.trace()) == 4


def test_runners_that_the_tests_start_are_left_alone(project, verify, write_suite):
    write_suite("pytest")
    project.write("inner.test.cjs", 'require("node:test")("inner", () => {});')
    project.write(
        "test_outer.py",
        """
        import os, subprocess, pytest
        ENVIRONMENT = dict(os.environ)
        def test_outer():
            assert not {"PYTHONPATH", "NODE_OPTIONS", "ARIOS_TEST_ORDERS"} & set(ENVIRONMENT)
            assert "arios-tests-" not in ENVIRONMENT["PATH"]
            assert subprocess.call(["pytest", "test_cart.py"], env=ENVIRONMENT) == 1
            assert pytest.main(["test_other.py"]) == 0
            assert b"# pass 1" in subprocess.check_output(["node", "--test", "--test-reporter=tap", "inner.test.cjs"])
        """,
    )
    project.write("run.py", "import os\nos.execvp('pytest', 'pytest -p xdist.plugin -n 1 test_outer.py'.split())")
    verification = verify("python run.py", ["test_outer.py::test_outer"])
    assert verification.test_results == {"test": {"test_outer.py::test_outer": "passed"}}
    assert len(project.trace()) == 4


def test_a_runner_inside_an_unknown_one_is_not_narrowed(project, verify, write_suite):
    write_suite("pytest")
    project.write(
        "run.py",
        """
        import subprocess
        passed = b"1 passed" in subprocess.run(["pytest", "test_other.py"], capture_output=True).stdout
        print("TAP version 13", "1..1", "ok 1 - nested" if passed else "not ok 1 - nested", sep="\\n")
        """,
    )
    verification = verify("python run.py", ["nested"])
    assert (verification.result.passed, verification.selected) == (True, {})
    assert verification.test_results == {"test": {"nested": "passed"}}


def test_the_projects_own_sitecustomize_still_loads(project, verify):
    project.write("site/sitecustomize.py", "MARK = 1")
    project.write("test_site.py", "import sys\ndef test_site(): assert sys.modules['sitecustomize'].MARK")
    verification = verify("pytest -q", env={"PYTHONPATH": "site"})
    assert verification.test_results == {"test": {"test_site.py::test_site": "passed"}}


@pytest.mark.parametrize(
    ("runner", "command", "file"),
    [
        ("pytest", "coverage run -m pytest -q test_other.py && coverage report", "test_other.py"),
        ("node:test", "node --test --experimental-test-coverage test/other.test.cjs", "other.test.cjs"),
    ],
)
def test_the_plugins_are_not_in_the_projects_coverage(project, verify, write_suite, runner, command, file):
    if not shutil.which(command.split()[0]):
        pytest.skip("coverage is not installed")
    suite = write_suite(runner)
    verification = verify(command)
    assert verification.test_results == {"test": {suite.id("other"): "passed"}}
    assert set(re.findall(r"([\w.]+\.(?:py|cjs)) +[|\d]", verification.result.output)) == {file}


def test_junit_ids_can_be_chosen_and_the_whole_report_is_kept(project, verify, write_suite):
    write_suite("pytest")
    keys = {"command": "pytest -q --junitxml=junit.xml", "junit": ["junit.xml"]}
    failing = failing_tests(verify(**keys))["test"]
    report = project.read("junit.xml")
    assert verify(tests=failing, **keys).test_results == {"test": dict.fromkeys(failing, "failed")}
    assert sorted(project.trace()) == ["bad", "unnamed"]
    assert project.read("junit.xml") == report


def test_the_projects_reporters_still_write(project, verify, write_suite):
    suite = write_suite("vitest")
    project.write(
        "vitest.config.mjs", 'export default { test: { reporters: ["dot", "junit"], outputFile: "junit.xml" } };'
    )
    assert verify("vitest run --bail 1", keep_going=True).test_results["test"][suite.id("unnamed")] == "failed"
    assert project.read("junit.xml").count("<testcase ") == 5


def test_errors_of_setup_and_names_are_told_from_assertions(project, verify):
    project.write(
        "test_kinds.py",
        """
        import json, pytest
        @pytest.fixture
        def database(): open("no-such-file")
        @pytest.fixture
        def checked(): assert 1 == 2
        def test_no_fixture(basket): pass
        def test_setup(database): pass
        def test_export(): json.gone()
        def test_import(): from json import gone
        def test_checked(checked): pass
        def test_none(): None.total
        def test_quotes(): assert "NameError: x" == ""
        """,
    )
    verification = verify("pytest -q --tb=no")
    assertions = {test.rpartition("::")[2] for test in failed_assertions(verification)}
    assert assertions == {"test_checked", "test_none", "test_quotes"}
    assert len(verification.unloadable["test"]) == 4


def test_a_selection_runs_the_build_but_no_other_check(project, verify, write_suite):
    suite = write_suite("pytest")
    others = {"build_command": "true", "lint_command": "false", "checks": [{"file": "absent"}]}
    result = verify(suite.command, [suite.id("good")], **others).result
    assert (result.passed, [check.name for check in result.checks]) == (True, ["build", "test"])
