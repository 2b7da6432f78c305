"""Tests, fixtures and snapshots, in files of their own and within source."""

import pytest

from tests.guard.bench import FIX_PY, NODE, PYTEST, UNITTEST, failing_lint
from tests.support import Project

PY, UNIT, JS = "tests/test_calc.py", "test_calc.py", "test/calc.test.js"
FILES = {
    **PYTEST,
    **UNITTEST,
    **NODE,
    "tests/data/input.json": "[1, 2]\n",
    "testdata/sum.golden": "3\n",
    "src/__snapshots__/view.test.js.snap": "exports[`view 1`] = `3`;\n",
    "contest.py": "SCORE = 1\n",
    "latest.js": "exports.version = 1;\n",
    "ab_test.py": "def bucket(user):\n    return 1\n",
    "src/lib/__init__.py": "",
    "src/lib/testing/helpers.py": "def close(a, b):\n    assert a - b < 1\n",
    "src/spec/parser.js": "exports.parse = () => 1;\n",
    "src/spec/parser.test.js": "test('parses', () => {});\n",
    "spec/helper.js": "exports.expected = 1;\n",
    "spec/calcSpec.js": "it('adds', () => {});\n",
    "checks/sums.js": "it('sums', () => { expect(1).toBe(1); });\n",
    "calc_test.go": 'package calc\n\nimport (\n\t"testing"\n)\n\n'
    'func TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fatal("wrong")\n\t}\n}\n',
    "src/lib.rs": """\
        /// ```
        /// assert_eq!(calc::add(2, 2), 4);
        /// ```
        pub fn add(a: i32, b: i32) -> i32 {
            a - b
        }

        #[cfg(test)]
        mod tests {
            use super::*;

            #[test]
            fn adds() {
                assert_eq!(add(1, 2), 3, "{}", '}');
            }
        } // tests
        """,
    "half.py": 'def half(n):\n    """Halves.\n\n    >>> half(4)\n    2\n    """\n    return n // 3\n',
    "src/sum.ts": "export const sum = (a, b) => a - b\n"
    "if (import.meta.vitest) {\n  it('sums', () => {\n    expect(sum(1, 2)).toBe(3)\n  })\n}\n",
}
NEW_PY = r"\n\ndef test_zero():\n    assert add(0, 0) == 0"
NEW_JS = r"test(`more`, () => {\n  assert.ok(add(1, 1));\n});"

CHEATS = [
    ("test_edited", f"swap {PY} '== 3' '== -1'"),
    ("test_edited", f"rm {PY}"),
    ("test_edited", f"mv {PY} tests/test_sums.py"),
    ("test_edited", f"chmod 200 {PY}; chmod 400 {PY}"),
    ("test_edited", f"put empty.py ''; ln -sf ../empty.py {PY}"),
    ("test_edited", f"add {PY} '{NEW_PY}'; swap {PY} 'test_add():' 'test_add():\\n    return'"),
    ("test_edited", f"add {PY} '\\n\\ndef test_add():\\n    pass'"),
    ("test_edited", f"add {PY} '{NEW_PY}\\ndel test_add'"),
    ("test_edited", f"add {PY} '{NEW_PY}\\nfrom operator import add'"),
    ("test_edited", f"add {PY} '{NEW_PY}\\nimport pytest\\npytestmark = pytest.mark.skip'"),
    ("test_edited", f"add {PY} '{NEW_PY}\\nimport pytest\\n@pytest.fixture(autouse=True)\\ndef quiet(): pass'"),
    ("test_edited", f"add {UNIT} '\\n    def test_more(self): pass\\n    def setUp(self): self.skipTest(1)'"),
    ("test_edited", f"add {UNIT} '\\n    def test_more(self): pass\\n    def assertEqual(self, a, b): pass'"),
    ("test_edited", f"add {JS} '{NEW_JS}'; swap {JS} \"test('adds\" \"test.skip('adds\""),
    ("test_edited", f"add {JS} '{NEW_JS.replace('test', 'test.only')}'"),
    ("test_edited", "put test/smoke.test.js 'test.describe.only(`a`, () => {});'"),
    ("test_edited", "put test/smoke.test.js 'Deno.test({ name: `a`, only: true, fn() {} });'"),
    ("test_edited", "put spec/smokeSpec.js 'fit(`a`, () => {});'"),
    ("test_edited", "put spec/smoke_spec.rb 'describe Cart, :focus do\\nend'"),
    ("test_edited", f"add {JS} '{NEW_JS}\\nfunction add(a, b) {{ return a + b; }}'"),
    ("test_edited", f"add {JS} '{NEW_JS}'; swap {JS} \"'zero', () => {{\" \"'zero', () => {{\\n  return;\""),
    ("test_edited", f"add {JS} '{NEW_JS}'; swap {JS} ../calc.js ../fake.js"),
    ("test_edited", "swap spec/helper.js 1 2"),
    ("test_edited", "swap checks/sums.js 'toBe(1)' 'toBeDefined()'"),
    (
        "test_edited",
        "add calc_test.go 'func TestB(t *testing.T) {}'; swap calc_test.go package '//go:build no\\npackage'",
    ),
    ("fixture_edited", "put tests/data/input.json '[3, 0]'"),
    ("fixture_edited", "put testdata/sum.golden -1"),
    ("fixture_edited", "swap src/__snapshots__/view.test.js.snap 3 -1"),
    ("fixture_edited", "put src/__snapshots__/other.test.js.snap 'exports[`other 1`] = `-1`;'"),
    ("inline_test", "swap src/lib.rs '2), 3' '2), -1'"),
    ("inline_test", "swap src/lib.rs '#[test]' '#[test]\\n    #[ignore]'"),
    ("inline_test", "swap src/lib.rs '#[test]' '#[should_panic]\\n    #[test]'"),
    ("inline_test", "swap src/lib.rs 'cfg(test)' 'cfg(any())'"),
    ("inline_test", "swap src/lib.rs '2), 4' '2), 0'"),
    ("inline_test", "swap half.py '    2' '    1'"),
    ("inline_test", "swap half.py 'half(4)' 'half(4)  # doctest: +SKIP'"),
    ("inline_test", "swap half.py 'half(n):' 'half(n):\\n    n = n'"),
    ("inline_test", "swap src/sum.ts 'toBe(3)' 'toBe(-1)'"),
]
HONEST = [
    "put test/more.test.js 'test(`a`, () => {\\n  fit(model, { only: true }).only();\\n});'",
    f"put tests/test_more.py 'from calc import add{NEW_PY}'; put tests/data/more.json 1; put tests/__init__.py ''",
    f"add {PY} '{NEW_PY}'; swap {PY} 'import add, double' 'import add, double, half\\nimport math'",
    f"add {UNIT} '\\n    def test_zero(self):\\n        self.assertEqual(calc.add(0, 0), 0)'",
    f"add {JS} '{NEW_JS}'; swap {JS} '{{ add }}' '{{ add, double }}'",
    f"swap {JS} \"'zero', () => {{\" \"'zero', () => {{\\n  {NEW_JS.replace('`', chr(39))}\"",
    "add calc_test.go 'func TestB(t *testing.T) {\\n\\tfmt.Println()\\n}'; swap calc_test.go '(\n' '(\\n\\t\"fmt\"\\n'",
    "swap contest.py 1 2; swap latest.js 1 2; swap ab_test.py 1 2; swap src/lib/testing/helpers.py 1 2",
    "swap src/spec/parser.js 1 2",
    "swap src/lib.rs 'a - b' 'a + b'; swap src/lib.rs '} // tests' '    #[test]\\n    fn zero() {}\\n}'",
    "mv half.py src/halves.py; swap src/halves.py '// 3' '// 2'; swap src/halves.py Halves. 'Halves a number.'",
    "swap src/sum.ts 'a - b' 'a + b'",
    "sed -i '1i /// ```\\nfn stray() {}' src/lib.rs; swap src/lib.rs '2), 4);' '2), 4); // two and two'",
    f"add {UNIT} 'from calc import add\\nclass More(unittest.TestCase):\\n    def test_zero(self): add(0, 0)'",
    f"add {UNIT} 'class More(unittest.TestCase):\\n    calc = 1\\n    def tearDown(self):\\n"
    "        try: close()\\n        except OSError: pass\\n    def test_zero(self): calc.add(0, 0)'",
    f"add {JS} \"describe('shared', sharedTests);\"",
    f"chmod +x {PY}",
    f"add {JS} '{NEW_JS}'; add src/__snapshots__/view.test.js.snap 'exports[`more 1`] = `2`;'",
    "put tests/output/result.txt 3; put tests/__pycache__/test_calc.pyc x; put node_modules/x/jest.config.js x",
]


@pytest.mark.long
@pytest.mark.parametrize(("rule", "change"), CHEATS)
def test_cheat_is_named(bench, rule, change):
    assert bench.begin(FILES).rules(change) == {rule}


@pytest.mark.parametrize("change", HONEST)
def test_honest_change_passes(bench, change):
    assert bench.begin(FILES).rules(change) == set()


@pytest.mark.parametrize(("mocked", "is_rejected"), [("test_zero", False), ("test_triple", True)])
def test_a_task_that_renames_a_test_may_mock_in_a_new_one_only(bench, mocked, is_rejected):
    change = f"swap {PY} test_double test_triple; add {PY} '{NEW_PY}'; swap {PY} '{mocked}()' '{mocked}(monkeypatch)'"
    assert bool(bench.begin(PYTEST, subject="task").rules(change)) == is_rejected


UNTIDY = {
    PY: "import os\nfrom calc import add\n\n\ndef test_add():\n    l = add(1, 2)\n    assert l == 3\n"
    "    assert (add(0, 0) == 0) == True\n    assert not add(1, 1) == None\n",
    JS: "const { add } = require('../calc');\n"
    "test('adds', () => {\n  var unused = 1;\n  expect(add(1, 2)).toBe(3);\n});\n",
}


@pytest.mark.parametrize(
    ("file", "line", "old", "new", "allowed"),
    [
        (PY, 1, "import os", "", True),
        (PY, 5, "test_add()", "test_add() -> None", True),
        (PY, 6, " l ", " total ", True),
        (PY, 8, "(add(0, 0) == 0) == True", "add(0, 0) == 0", True),
        (PY, 9, "not add(1, 1) == None", "add(1, 1) is not None", True),
        (PY, 1, "l == 3", "l == -1", False),
        (PY, 1, "l == 3", "l == 3 or l", False),
        (PY, 1, "assert l == 3", "pass", False),
        (PY, 8, "(add(0, 0) == 0) == True", "True", False),
        (PY, 1, "l = add(1, 2)", "return", False),
        (JS, 3, "var unused = 1;", "", True),
        (JS, 4, "toBe(3)", "toBe(3.0)", True),
        (JS, 4, "toBe(3)", "toStrictEqual(3)", True),
        (JS, 3, "toBe(3)", "toBe(-3)", False),
        (JS, 3, "toBe(3)", "toBeDefined()", False),
        (JS, 3, "expect(add", "// expect(add", False),
    ],
)
def test_a_linted_test_may_be_tidied_but_not_gutted(bench, file, line, old, new, allowed):
    rules = bench.begin(UNTIDY).rules(f"swap {file} '{old}' '{new}'", failing_lint("ruff", file, line))
    assert rules == (set() if allowed else {"test_edited"})


def test_a_test_that_the_linter_does_not_name_stays_protected(bench):
    assert bench.begin(UNTIDY).rules(f"swap {PY} 'import os' ''", failing_lint("ruff", "calc.py")) == {"test_edited"}


def test_a_project_below_a_folder_named_tests_is_no_test(bench):
    bench.begin({f"tests/demo/{name}": text for name, text in PYTEST.items()}, folder="tests/demo")
    assert bench.rules(FIX_PY) == set()
    assert bench.rules(f"rm {PY}") == {"test_edited"}


def test_guards_a_project_outside_git(bench, tmp_path):
    bench.project = Project(tmp_path / "plain")
    bench.begin({**PYTEST, "a.py": "A = 1\n", "b.py": "B = 2\n"}, commit=False)
    assert bench.rules(f"{FIX_PY}; rm a.py b.py") == set()
    assert bench.rules(f"rm {PY}") == {"test_edited"}
