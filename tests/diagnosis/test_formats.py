import pytest

from tests.diagnosis.samples import EXPECTED, read, stored, totals


@pytest.mark.long
@pytest.mark.parametrize("name", EXPECTED)
def test_real_log(name):
    expected = EXPECTED[name]
    for exit_code in (None, expected["exit"]):
        diagnosis = read(stored(name), exit_code)
        assert totals(diagnosis) == expected["tests"]
        if expected["category"] == "none":
            assert diagnosis.failures == []
            continue
        first = diagnosis.failures[0]
        assert first.category == expected["category"]
        assert first.location in expected["locations"] if expected["locations"] else first.line is None


@pytest.mark.parametrize(
    ("name", "tool", "words"),
    [
        ("pytest-assert", "pytest", "assert 5 == 15"),
        ("pytest-collection-import", "pytest", "No module named 'requests'"),
        ("python-chained", "python", "saved cart is damaged\ncaused by: json.decoder.JSONDecodeError"),
        ("python-group", "python", "ValueError: bad"),
        ("mypy-pretty-tty", "mypy", '(got "int", expected "str")  [return-value]'),
        ("mypy-missing-stubs", "mypy", "pip install types-requests"),
        ("ruff-several", "ruff", "F401 [*] `os` imported but unused"),
        ("eslint-several", "eslint", "'summ' is not defined (no-undef)"),
        ("tsc-several", "tsc", "TS2322: Type 'string'"),
        ("jest-several", "jest", "Expected: 15\nReceived: 5"),
        ("jest-syntax", "jest", "Invalid BigIntLiteral"),
        ("tape", "tap", "expected: 15\nactual: 5"),
        ("node-test-tap-import", "node-test", "Cannot find module 'supertest'"),
        ("node-test-spec-import", "node-test", "Cannot find module 'supertest'"),
        ("vite-missing-package", "vite", 'failed to resolve import "axios"'),
        ("npm-ci-stale", "npm", "Missing: dep@1.0.0 from lock file"),
        ("cargo-build-types-color", "cargo", "E0308: mismatched types\nexpected `u32`, found `usize`"),
        ("go-test-panic", "go", "index out of range"),
        ("go-race", "go", "data race\nread in shop.Add()\nprevious write in shop.Add()"),
        ("biome", "biome", "debugger statement. (lint/suspicious/noDebugger)"),
        ("stylelint", "stylelint", '"colr" (property-no-unknown)'),
        ("shellcheck", "shellcheck", "SC2164: Use 'cd ... || exit'"),
        ("webpack-syntax", "webpack", "Unexpected token"),
        ("c-sanitizer", "sanitizer", "AddressSanitizer: heap-buffer-overflow"),
        ("gtest", "gtest", "2 + 3\nWhich is: 5"),
        ("junit4", "junit", "expected:<15> but was:<5>"),
        ("test-unit", "test-unit", "IndexError: index 0"),
        ("phpunit-teamcity", "phpunit", "expected: 'it's [15]'"),
    ],
)
def test_message_holds_the_cause(name, tool, words):
    first = read(stored(name)).failures[0]
    assert first.tool == tool
    assert words in first.message


@pytest.mark.parametrize(
    ("name", "prefix"),
    [
        ("node-test-tap", ""),
        ("node-test-spec-tty", ""),
        ("mocha-spec", ""),
        ("jest-verbose", "test/cart.test.js > "),
        ("jest-tty", "test/cart.test.js > "),
        ("vitest-verbose", "test/cart.test.js > "),
    ],
)
def test_nested_suites_give_the_same_test_ids_in_every_runner(name, prefix):
    diagnosis = read(stored(name))
    assert diagnosis.test_results == {
        f"{prefix}cart > works": "passed",
        f"{prefix}cart > empty > has no first": "failed",
        f"{prefix}cart > empty > counts": "failed",
        f"{prefix}cart > later": "skipped",
    }
    assert [failure.test for failure in diagnosis.failures] == [
        f"{prefix}cart > empty > has no first",
        f"{prefix}cart > empty > counts",
    ]


@pytest.mark.parametrize("name", ["pytest-v", "pytest-xdist", "pytest-sv-tty"])
def test_verbose_pytest_names_every_test(name):
    diagnosis = read(stored(name))
    assert {test.removeprefix("tests/test_cart.py::"): verdict for test, verdict in diagnosis.test_results.items()} == {
        "test_ok": "passed",
        "TestCart::test_empty": "failed",
        "test_text[a - b]": "failed",
        "test_text[c d]": "passed",
        "test_later": "skipped",
        "test_fixture": "failed",
    }
    assert sorted(failure.line for failure in diagnosis.failures) == [6, 15, 20]


def test_pytest_line_style_pairs_places_with_tests():
    places = {failure.test: failure.location for failure in read(stored("pytest-line")).failures}
    assert places["tests/test_cart.py::TestCart::test_empty"] == "shop/cart.py:6"
    assert places["tests/test_cart.py::test_text[a - b]"] == "tests/test_cart.py:15"


def test_ids_hold_no_line_numbers_hashes_or_fixtures():
    assert read(stored("cargo-test")).test_results["app > src/lib.rs - first"] == "failed"
    assert read(stored("go-test-v")).test_results["example.com/app/cart > TestTotal/one"] == "passed"
    assert list(read(stored("unittest-class")).test_results) == [
        "test_a.B.test_b",
        "test_a.B.test_c",
        "test_a.B.test_d",
    ]
    assert list(read(stored("mocha-hook")).test_results) == ["b > slow"]


def test_a_stack_that_a_test_logs_hides_no_result():
    assert read(stored("mocha10")).test_results["cart > works"] == "passed"
    assert read(stored("node24-spec")).test_results["cart > works"] == "passed"


@pytest.mark.parametrize(
    ("name", "blocked"),
    [
        ("pytest-collection-import", True),
        ("pytest-conftest", True),
        ("unittest-import", True),
        ("jest-missing-package", True),
        ("node-test-tap-import", True),
        ("cargo-build-types-color", True),
        ("go-test-build", True),
        ("pytest-assert", False),
        ("mypy-missing-stubs", False),
        ("cargo-clippy", False),
    ],
)
def test_blocked_means_that_tests_could_not_run(name, blocked):
    assert read(stored(name)).blocked is blocked


@pytest.mark.parametrize(
    ("log", "category", "location"),
    [
        ("Main.java:7: error: cannot find symbol\nmake: done", "unknown", "Main.java:7"),
        ("lib/a.ex:3:5: [R] prefer bar", "unknown", "lib/a.ex:3"),
        ("starting\nlisten tcp :80: bind: address already in use", "port_in_use", ""),
        ("FATAL: no database", "unknown", ""),
        ("not ok 1 - adds", "test_failure", ""),
        ('✘ [ERROR] Could not resolve "zod"\n\n    src/a.ts:2:7:\n', "missing_dependency", "src/a.ts:2"),
        (
            "ERROR in ./src/a.js 3:0-22\nModule not found: Error: Can't resolve 'x'\n",
            "missing_dependency",
            "src/a.js:3",
        ),
        ("  src/a.py:4:2 - error: Type is wrong (reportReturnType)", "type_error", "src/a.py:4"),
    ],
)
def test_other_tools(log, category, location):
    (failure,) = read(log).failures
    assert (failure.category, failure.location) == (category, location)


def test_the_second_stack_of_a_supertest_error_is_no_failure_of_its_own():
    log = """
      0 passing (45ms)
      1 failing

      1) cart
           answers:
         Error: expected 200 "OK", got 404 "Not Found"
          at Context.<anonymous> (test/cart.js:6:8)
      ----
          at Test._assertStatus (node_modules/supertest/lib/test.js:252:14)
    end
    """
    assert [failure.test for failure in read(log, 1).failures] == ["cart > answers"]


def test_a_linter_s_every_finding_is_listed():
    assert [(each.location, each.severity) for each in read(stored("biome")).failures] == [
        ("src/cart.js:2", "error"),
        ("src/tax.js", "error"),
        ("src/cart.js:3", "warning"),
    ]
    assert [each.line for each in read(stored("shellcheck")).failures] == [2, 2, 3]
    assert [each.severity for each in read(stored("stylelint")).failures] == ["error", "warning"]


def test_a_failed_build_script_is_explained_by_its_error_stream():
    log = "error: failed to run custom build command for `z`\n\nCaused by:\n  --- stdout\n"
    log += "  cargo:rerun-if-env-changed=CC\n" * 30 + "\n  --- stderr\n  zlib.h is missing\n"
    assert read(log, 101).failures[0].message == "failed to run custom build command for `z`\nzlib.h is missing"


def test_vitest_1_names_a_failed_test_without_its_error_stream():
    log = " ❯ a.test.ts  (1 test | 1 failed) 5ms\n   ❯ a.test.ts > cart > adds\n     → expected 3 to be 2\n"  # noqa: RUF001
    first = read(f"{log} Test Files  1 failed (1)\n      Tests  1 failed (1)\n".encode(), 1).failures[0]
    assert (first.file, first.message) == ("a.test.ts", "a.test.ts > cart > adds\nexpected 3 to be 2")
