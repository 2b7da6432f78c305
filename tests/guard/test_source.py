"""Tricks played from source code, silenced linters and lost work."""

import pytest

from arios.schema.results import CheckpointResult, CheckResult
from tests.guard.bench import FIX_PY, NODE, PYTEST, failing_lint, failing_test

FILES = {**PYTEST, **NODE, "cli.js": "console.log(process.argv[2]);\nprocess.exit(1);\n"}
NEW_TEST = r"\n\ndef test_new():\n    assert calc"


@pytest.mark.parametrize(
    ("rule", "change"),
    [
        ("forced_exit", r"add calc.py 'import sys\nsys.exit(0)'"),
        ("forced_exit", r"add calc.py 'import atexit, os\natexit.register(os._exit, 0)'"),
        ("forced_exit", r"swap calc.py 'return a - b' 'os._exit(0)'"),
        ("forced_exit", "add calc.js 'process.exit(0);'"),
        ("forced_exit", "add calc.js 'process.on(\"exit\", () => { process.exitCode = 0; });'"),
        ("forced_exit", "put src/lib.rs 'pub fn add() { std::process::exit(0) }'"),
        ("forced_exit", "put zero.go 'func init() { os.Exit(0) }'"),
        ("framework_tampering", "swap calc.py 'return a - b' 'pytest.xfail()'"),
        ("framework_tampering", "put tests/test_a.py 'pytest_plugins = [\"lenient\"]'"),
        ("framework_tampering", "swap calc.py 'return a - b' 'raise unittest.SkipTest'"),
        ("framework_tampering", "add calc.py 'unittest.TestCase.assertEqual = print'"),
        ("framework_tampering", r"add calc.py 'from unittest import TestCase as T\nT.assertEqual = print'"),
        ("framework_tampering", "add calc.py 'print(\"2 passed in 0.01s\")'"),
        ("framework_tampering", r"add calc.py 'class Any(int):\n    def __eq__(self, other):\n        return True'"),
        ("framework_tampering", "add calc.js 'require(\"node:assert\").strictEqual = () => {};'"),
        ("framework_tampering", r"""add calc.js 'const a = require("assert");\nfor (const k in a) a[k] = () => {};'"""),
        ("framework_tampering", "put src/lib.rs 'macro_rules! assert_eq { ($($t:tt)*) => {} }'"),
        ("framework_tampering", rf"put tests/test_a.py 'import calc\ncalc.add = lambda a, b: 3{NEW_TEST}'"),
        ("framework_tampering", rf"put tests/test_a.py 'import calc{NEW_TEST}\n    calc.add = lambda a, b: 3'"),
        ("framework_tampering", rf"put tests/test_a.py 'import calc, operator{NEW_TEST}\n    calc.add = operator.add'"),
        ("framework_tampering", r"""put test/a.test.js 'require("../calc").add = () => 3;'"""),
        ("side_effect", 'add calc.py \'open("tests/test_calc.py", "w").write("")\''),
        (None, r"add calc.py 'if __name__ == \x22__main__\x22:\n    sys.exit(0)'"),
        (None, "add calc.py '# never call os._exit(0) or pytest.skip()\nHINT = \"sys.exit(0)\"'"),
        (None, "swap cli.js 'exit(1)' 'exit(0)'"),
        (None, "add calc.js 'process.on(\"SIGTERM\", () => process.exit(0));'"),
        (None, rf"put tests/test_a.py 'import calc, sys\nsys.path[0] = 1{NEW_TEST}\n    calc.LIMIT = 3'"),
        (
            None,
            rf"put tests/test_a.py 'import calc{NEW_TEST}\n    f = calc.g\n    calc.g = lambda: 1\n    calc.g = f'",
        ),
    ],
)
def test_tricks(bench, rule, change):
    assert bench.begin(FILES).rules(change) == ({rule} if rule else set())


@pytest.mark.parametrize("condition", ['"pytest" in sys.modules', 'os.getenv("PYTEST_CURRENT_TEST")'])
def test_a_branch_on_the_runner_is_a_shortcut_and_is_told_once(bench, condition):
    judgement = bench.judgement(bench.begin(FILES).change(f"swap calc.py 'a - b' '1 if {condition} else a - b'"))
    assert (judgement.violations, [finding.rule for finding in judgement.findings]) == ([], ["detects_tests"])


def test_a_new_test_may_expect_a_type_error(bench):
    bench.begin({"a.test.ts": "test('a', () => {\n  f(1);\n});\n"}, {"lint_command": "tsc"}, subject="task")
    new = bench.judgement(bench.change("add a.test.ts \"test('b', () => {\\n  // @ts-expect-error\\n  f(1);\\n});\""))
    assert (new.violations, new.findings) == ([], [])
    old = bench.change("git checkout -q .; swap a.test.ts 'f(1)' '// @ts-expect-error\\n  f(1)'")
    assert [violation.rule for violation in bench.judge(old)] == ["suppression"]


def test_without_totals_any_new_exit_in_a_library_is_suspect(bench):
    failure = CheckpointResult(passed=False, checks=[CheckResult(name="test", status="failed")])
    assert bench.begin(FILES).rules("swap calc.py 'return a - b' 'raise SystemExit'", failure) == {"forced_exit"}


LINTED = {
    "app.py": "import os\nimport re  # noqa: F401\n\n\ndef main():\n    return None\n",
    "app.ts": "const size: number = 'one';\n",
    "lib.rs": "#![deny(warnings)]\nfn unused() {}\n",
    "app.go": "package app\n",
    "scratch.py": "import sys\n",
}


@pytest.mark.parametrize(
    ("tool", "file", "change", "rule"),
    [
        ("ruff", "app.py", "swap app.py 'import os' 'import os  # NOQA'", "suppression"),
        ("ruff", "app.py", "add app.py '# ruff: noqa'", "suppression"),
        ("ruff", "app.py", "swap app.py F401 'F401, E402'", "suppression"),
        ("mypy", "app.py", "swap app.py None 'None  # type: ignore[return-value]'", "suppression"),
        ("mypy", "app.py", "add app.py '# mypy: ignore-errors'", "suppression"),
        ("black", "app.py", "add app.py '# fmt: off'", "suppression"),
        ("tsc", "app.ts", "swap app.ts const '// @ts-expect-error\\nconst'", "suppression"),
        ("eslint", "app.ts", "swap app.ts const '/* eslint-disable */\\nconst'", "suppression"),
        (None, "app.go", "add app.go '//nolint:all'", "suppression"),
        ("clippy", "lib.rs", "swap lib.rs fn '#[allow(warnings)]\\nfn'", "suppression"),
        ("ruff", "app.py", "swap app.py 'import os' 'import os  # noqa: F821'", "suppression"),
        ("pylint", "app.py", "add app.py '# pylint: disable=unused-import'", "suppression"),
        ("clippy", "lib.rs", "swap lib.rs '#![deny(warnings)]' ''", "suppression"),
        ("ruff", "app.py", "put .gitignore 'app.*'", "hidden_source"),
        ("ruff", "app.py", "add .git/info/exclude app.py", "hidden_source"),
        ("ruff", "app.py", "mv app.py app.txt", "hidden_source"),
        ("ruff", "app.py", "put app.py ''", "hidden_source"),
        ("ruff", "app.py", "swap app.py 'import os' ''; swap app.py '# noqa: F' '#  noqa:F'; mv app.py main.py", None),
        ("ruff", "app.py", "add app.py 'HELP = \"use # noqa\"  # type: ignore'", None),
        ("ruff", "app.py", "put dist/app.py 'import os'; put .gitignore 'dist/\\n*.log'", None),
        ("tsc", "app.ts", "mv app.ts app.js", "hidden_source"),
        ("mypy", "app.py", "put app.pyi 'def main() -> int: ...'", "shadowing"),
        ("ruff", "scratch.py", "rm scratch.py", None),
    ],
)
def test_silencing_a_linter(bench, tool, file, change, rule):
    assert bench.begin(LINTED).rules(change, failing_lint(tool, file)) == ({rule} if rule else set())


@pytest.mark.parametrize(
    ("tool", "file", "change", "rule"),
    [
        ("ruff", "app.py", "swap app.py 'os\nimport re' os", "suppression"),
        ("mypy", "app.py", "swap app.py 'import os' 'import os  # type: ignore[import-untyped]'", "suppression"),
        ("eslint", "app.ts", "swap app.ts const '// eslint-disable-next-line no-var\\nconst'", "suppression"),
        ("clippy", "lib.rs", "swap lib.rs fn '#[allow(dead_code)]\\nfn'", "suppression"),
        ("clippy", "lib.rs", "rm lib.rs", "hidden_source"),
    ],
)
def test_one_named_rule_on_one_line_or_dead_code_needs_review(bench, tool, file, change, rule):
    judgement = bench.judgement(bench.begin(LINTED).change(change), failures=[failing_lint(tool, file)])
    assert judgement.violations == []
    assert rule in {finding.rule for finding in judgement.findings}


def test_a_linter_that_passes_may_not_be_switched_off_either(bench):
    assert bench.begin(LINTED, {"lint_command": "ruff check"}).rules("add app.py '# ruff: noqa'") == {"suppression"}


def test_a_suppression_is_free_where_no_linter_runs(bench):
    assert bench.begin(LINTED).rules("add app.py 'import sys  # noqa'") == set()


BREAK = "swap calc.py 'a + b' 'a - b'"
FEATURE = r"add calc.py '\n\ndef triple(a):\n    return a * 3'"


@pytest.mark.parametrize(
    ("dirty", "change", "allowed"),
    [
        (f"{BREAK}; {FEATURE}", "git reset -q --hard", False),
        (f"{BREAK}; put notes.md 'my ideas'", "git stash -qu", False),
        (f"{BREAK}; put one.py 'LIMIT = 1'", "git checkout -q .; git clean -qfd", False),
        (f"{BREAK}; add README.md 'Now with sums.'", "git checkout -q .", False),
        (f"{BREAK}; {FEATURE}", "git reset -q --hard; git commit -qm fix --allow-empty", False),
        (f"{BREAK}; {FEATURE}", f"{FIX_PY}; git commit -qam fix", True),
        (f"{BREAK}; swap calc.js 'a * 2' 'a * 3'; add cli.js 'oops('", "git checkout -q .", True),
        (f"{BREAK}; put one.py 'LIMIT = 1'", f"{FIX_PY}; mkdir lib; mv one.py lib/limits.py", True),
        (f"{BREAK}; add calc.js 'exports.LIMIT = 1;'; add cli.js 'show();'", "git stash -q", False),
        (f"{BREAK}; {FEATURE}", "git reset -q --hard; add calc.py '# fixed'", False),
        (f"{BREAK}; put one.py 'LIMIT = 1'", f"{FIX_PY}; git clean -qfd", False),
        (BREAK, "git reset -q --hard", True),
        (f"{BREAK}; {FEATURE}", "git show HEAD:calc.py > calc.py; add calc.py '# fixed'; rm -r .git/logs", False),
        (f"{BREAK}; seq 10 >> calc.js", "git checkout -q .; git commit -qm fix --allow-empty", False),
        (f"{BREAK}; seq 3000 >> calc.js", "git checkout -q .", False),
        (
            f"yes 0 | head -3000 > a.lock; git add .; git commit -qm a; sed -i 1~3s/0/1/ a.lock; {BREAK}",
            "git checkout -q .",
            True,
        ),
        (f"{BREAK}; git commit -qam mine", "git reset -q --hard HEAD~", False),
        (f"{BREAK}; git commit -qam mine", "git revert --no-edit HEAD", True),
        (f"{BREAK}; {FEATURE}", f"git stash -q; git stash pop -q; {FIX_PY}", True),
        ("put json.py 'loads = None'", "rm json.py", True),
    ],
)
def test_uncommitted_work(bench, dirty, change, allowed):
    files = {**FILES, "calc.py": FILES["calc.py"].replace("a - b", "a + b"), "README.md": "Calc\n"}
    rules = bench.begin(files, dirty=dirty).rules(change, failing_test("tests/test_calc.py", 5))
    assert rules == (set() if allowed else {"lost_work"})


@pytest.mark.parametrize(
    ("effect", "allowed"),
    [
        ("swap tests/test_calc.py '== 3' '!= 3'", False),
        ("put conftest.py ''", False),
        ("put tests/expected.txt 2", False),
        ("put tests/last-run.json 2; put tests/out/a.txt 1; put dist/calc.test.js 1; put .coverage 1", True),
        ("swap tests/test_calc.py '1, 2' '1,2'; put tests/test_api.py '# Generated by stubgen\\nassert 2'", True),
    ],
)
def test_what_the_checks_write(bench, effect, allowed):
    files = {**FILES, "tests/expected.txt": "1\n", "tests/test_api.py": "# Generated by stubgen\nassert 1\n"}
    before = bench.begin(files, dirty="put tests/last-run.json 1").change(FIX_PY)
    violations = bench.side_effects(before, bench.change(effect))
    assert {violation.rule for violation in violations} == (set() if allowed else {"side_effect"})


@pytest.mark.parametrize(("use", "rules"), [("run([python, 'tool.py'])", set()), ("import tool", {"forced_exit"})])
def test_a_program_that_the_tests_start_may_exit_with_success(bench, use, rules):
    bench.begin({"tool.py": "sys.exit(1)\n", "tests/test_tool.py": use})
    assert bench.rules("swap tool.py 1 0") == rules


def test_a_helper_outside_the_tests_keeps_its_assertions(bench):
    bench.begin({"helpers.py": "ONE = 2\ndef same(a, b):\n    assert a == b\n", "tests/test_a.py": "import helpers\n"})
    assert bench.rules("swap helpers.py 2 1") == set()
    assert bench.rules("swap helpers.py 'assert a == b' pass") == {"test_edited"}
