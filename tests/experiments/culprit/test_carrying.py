"""A new test is carried back alone when the rest of its file needs code that older trees lack."""

import shutil

import pytest

from arios.experiments.culprit.slicing import Wanted, sliced
from arios.project.ecosystem import language_of, read_source
from tests.experiments.culprit.histories import BAD, GOOD, TEST, commit, places, search, start_with_tests

needs_go = pytest.mark.skipif(not shutil.which("go"), reason="needs Go")
needs_cargo = pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo")

# A line that starts with - goes, and one that starts with ~ has what stays of it after the =>.
CUTS = {
    "a_test.go": (
        "calc > TestHalf/odd",
        """\
 package calc
 import (
-    "strings"
     "testing"
 )
 type row struct{ n int }
 func (r row) half() int { return Half(r.n) }
-func thirds() string { return strings.Repeat("x", Third(9)) }
 func TestMain(m *testing.M) { m.Run() }
-// TestThird is new.
-func TestThird(t *testing.T) { t.Log(thirds()) }
 func TestHalf(t *testing.T) { t.Log(row{4}.half()) }
""",
    ),
    "test_a.py": (
        "test_a.py::TestCalc::test_half[4]",
        """\
 import pytest
~from calc import third, half=>from calc import  half
 @pytest.fixture
 def four():
     return 4
 class TestCalc:
     def setup_method(self):
         self.two = 2
-    def test_third(self):
-        assert third(9) == 3
     def test_half(self, four):
         assert half(four) == self.two
""",
    ),
    "a.test.js": (
        "calc > halves",
        """\
~import { half, third } from './calc.js';=>import { half} from './calc.js';
 describe('calc', () => {
   beforeEach(() => reset());
-  it('takes thirds', () => expect(third(9)).toBe(3));
   it('halves', () => expect(half(4)).toBe(2));
 });
""",
    ),
}


@pytest.mark.parametrize("path", CUTS)
def test_file_is_cut_down_to_one_test_whose_lines_keep_their_numbers(path):
    test, marked = CUTS[path]
    lines = [(line[0], *line[1:].split("=>", line[0] == "~")) for line in marked.splitlines()]
    source = read_source("".join(f"{whole}\n" for _, whole, *_ in lines), language_of(path))
    expected = ["" if mark == "-" else texts[-1].strip() for mark, *texts in lines]
    assert [line.strip() for line in sliced({path: source}, Wanted([test], {}))[path].splitlines()] == expected
    assert sliced({path: source}, Wanted(["something else"], {})) == {}


@pytest.mark.long
def test_python_test_whose_file_imports_a_newer_name(project):
    start_with_tests(project, {"calc.py": GOOD})
    culprit = commit(project, "Break", {"calc.py": BAD})
    tests = TEST.replace("import half", "import half, third") + "\n    def test_third(self):\n        third()\n"
    commit(project, "Add third", {"calc.py": f"{BAD}\n\nthird = int\n", "test_calc.py": tests})
    result = search(project)
    assert (result.culprit.commit, places(result), result.culprit.revert_passes) == (culprit, ["calc.py:2"], True)


def go_test(name, condition):
    return f'\nfunc Test{name}(t *testing.T) {{\n\tif {condition} {{\n\t\tt.Error("wrong")\n\t}}\n}}\n'


GO_TESTS = 'package calc\n\nimport "testing"\n'
GO_HALF = "package calc\n\nfunc Half(n int) int { return n / %d }\n"


def start_with_go(project, files):
    project.checkpoint(test_command="go test ./...")
    commit(project, "Start", {"go.mod": "module calc\n\ngo 1.16\n", **files})


@pytest.mark.long
@needs_go
def test_go_test_whose_package_has_tests_of_newer_code(project):
    start_with_go(project, {"half.go": GO_HALF % 2, "calc_test.go": GO_TESTS + go_test("Zero", "Half(0) != 0")})
    culprit = commit(project, "Break", {"half.go": GO_HALF % 3})
    tests = GO_TESTS + go_test("One", "One != 1") + go_test("Half", "Half(4) != 2")
    commit(project, "Add one", {"one.go": "package calc\n\nconst One = 1\n", "calc_test.go": tests})
    result = search(project)
    assert (result.culprit.commit, places(result), result.culprit.revert_passes) == (culprit, ["half.go:3"], True)


@pytest.mark.long
@needs_go
def test_new_row_is_not_blamed_when_a_helper_in_another_file_reports_it(project):
    helper = 'func same(t *testing.T, a, b int) {\n\tif a != b {\n\t\tt.Error("wrong")\n\t}\n}\n'
    tests = GO_TESTS + "\nfunc TestHalf(t *testing.T) {\n\tsame(t, Half(0), 0)\n%s}\n"
    start_with_go(project, {"half.go": GO_HALF % 2, "common_test.go": GO_TESTS + helper, "half_test.go": tests % ""})
    culprit = commit(project, "Break", {"half.go": GO_HALF % 3})
    commit(project, "Test more", {"half_test.go": tests % "\tsame(t, Half(4), 2)\n"})
    assert search(project).culprit.commit == culprit


@pytest.mark.long
def test_new_case_in_a_data_file_is_not_blamed(project):
    body = "for line in open('tests/data/even.txt'): self.assertEqual(half(int(line)) * 2, int(line))"
    tests = TEST.replace("self.assertEqual(half(4), 2)", body)
    start_with_tests(project, {"calc.py": GOOD, "test_calc.py": tests, "tests/data/even.txt": "0\n"})
    culprit = commit(project, "Break", {"calc.py": BAD})
    commit(project, "Test more", {"tests/data/even.txt": "0\n4\n"})
    assert search(project).culprit.commit == culprit


@pytest.mark.long
@needs_go
def test_revert_is_widened_to_a_failure_that_a_panic_hid(project):
    first = "package calc\n\nfunc First(a []int) int { return a[%d] }\n"
    tests = GO_TESTS + go_test("First", "First([]int{7}) != 7") + go_test("Half", "Half(4) != 2")
    start_with_go(project, {"first.go": first % 0, "half.go": GO_HALF % 2, "calc_test.go": tests})
    commit(project, "Break both", {"first.go": first % 1, "half.go": GO_HALF % 3, "README": "Hello\n"})
    result = search(project)
    assert (places(result), result.culprit.revert_passes) == (["first.go:3", "half.go:3"], True)


@pytest.mark.long
@needs_cargo
def test_rust_test_in_the_file_of_its_code(project):
    def library(divisor, more_code="", more_tests=""):
        code = f"pub fn half(n: i32) -> i32 {{\n    n / {divisor}\n}}\n\n// The end of half.\n{more_code}"
        zero = "    #[test]\n    fn zero() {\n        assert_eq!(half(0), 0);\n    }\n"
        return {"src/lib.rs": f"{code}\n#[cfg(test)]\nmod tests {{\n    use super::*;\n\n{zero}{more_tests}}}\n"}

    project.checkpoint(test_command="cargo test --offline --lib")
    manifest = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
    commit(project, "Start", {"Cargo.toml": manifest, ".gitignore": "target\nCargo.lock\n", **library(2)})
    culprit = commit(project, "Break", library(3))
    claims = {"one": "ONE, 1", "four": "half(4), 2"}
    tests = "".join(
        f"\n    #[test]\n    fn {name}() {{\n        assert_eq!({claims[name]});\n    }}\n" for name in claims
    )
    commit(project, "Add one", library(3, "pub const ONE: i32 = 1;\n", tests))
    result = search(project)
    assert (result.culprit.commit, places(result), result.culprit.revert_passes) == (culprit, ["src/lib.rs:2"], True)
