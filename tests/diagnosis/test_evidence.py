import pytest

from arios.diagnosis.evidence import LONGEST_MESSAGE, MOST_FAILURES
from tests.diagnosis.samples import read, stored, totals

BANNER = "=== test session starts ===\ncollected 1 item\n"


@pytest.mark.parametrize(
    ("name", "runner"),
    [
        ("pytest-none", "pytest"),
        ("unittest-none", "unittest"),
        ("jest-none", "jest"),
        ("vitest-none", "vitest"),
        ("mocha-grep", "mocha"),
        ("node-test-none", "node-test"),
        ("go-none", "go"),
        ("go-filtered", "go"),
        ("cargo-none", "cargo"),
    ],
)
def test_a_run_of_no_tests_is_recognised(name, runner):
    diagnosis = read(stored(name), exit_code=0)
    assert (diagnosis.runner, totals(diagnosis), diagnosis.failures) == (runner, [0, 0, 0], [])


@pytest.mark.parametrize(
    ("log", "runner"),
    [
        (stored("pytest-exit"), "pytest"),
        (stored("go-pass"), "go"),
        (stored("go-pass") + stored("pytest-none"), "go"),
        (b" RUN  v4.1.0 /app\n", "vitest"),
        (b"TAP version 13\nok 1 - a\n", "tap"),
    ],
)
def test_a_runner_without_totals_is_not_one_without_tests(log, runner):
    diagnosis = read(log, exit_code=0)
    assert (diagnosis.runner, diagnosis.tests) == (runner, None)


@pytest.mark.parametrize(
    "log",
    ["running 3 tests\nall good", "PASS test/a.js", "✔ built (1.5ms)", "Fetching ... [ 50%]", "ok 200", "A::b PASSED"],
)
def test_a_plain_script_is_not_taken_for_a_runner(log):
    diagnosis = read(log, exit_code=0)
    assert (diagnosis.runner, diagnosis.tests, diagnosis.failures) == (None, None, [])


def test_runs_sum_and_failures_keep_their_order():
    names = ["jest-several", "pytest-assert", "mocha-several", "node-test-tap", "pytest-pass-skipped", "cargo-test"]
    diagnosis = read(b"".join(map(stored, names)))
    assert totals(diagnosis) == [sum(column) for column in zip(*(totals(read(stored(n))) for n in names), strict=True)]
    tools = list(dict.fromkeys(failure.tool for failure in diagnosis.failures))
    assert tools == ["jest", "pytest", "mocha", "node-test", "cargo"]


@pytest.mark.parametrize(
    "log",
    [
        BANNER + "=== 9 passed in 0.01s ===\n=== 1 failed in 0.02s ===\n",
        BANNER + "=== 1 failed in 0.02s ===\n=== 9 passed in 0.01s ===\n",
        BANNER + "9 passed in 0.01s\n=== FAILURES ===\n___ test_a ___\nE   no\n=== 1 failed in 0.02s ===\n",
        BANNER + "=== FAILURES ===\n___ test_a ___\nE   no\n--- Captured stdout call ---\n"
        f"{BANNER}=== 7 failed in 0.01s ===\n=== 1 failed in 0.02s ===\n",
    ],
)
def test_totals_printed_by_the_code_under_test_do_not_count(log):
    assert totals(read(log)) == [0, 1, 0]


def test_after_exit_0_only_failed_tests_are_failures():
    assert read(stored("node-uncaught") + stored("mypy-several"), exit_code=0).failures == []
    assert [failure.line for failure in read(stored("pytest-assert"), exit_code=0).failures] == [9]


def test_a_crash_printed_by_passing_tests_counts_only_if_nothing_else_explains_the_exit():
    log = stored("python-chained") + stored("unittest-pass-skipped")
    assert read(log).failures == []
    assert [failure.tool for failure in read(log, exit_code=1).failures] == ["python"]
    assert {failure.tool for failure in read(log + stored("ruff-several"), exit_code=1).failures} == {"ruff"}


def test_errors_come_before_warnings_and_warnings_alone_are_no_failure():
    assert [failure.severity for failure in read(stored("eslint-several")).failures] == ["error", "error", "warning"]
    assert read("a.c:1:1: warning: unused").failures == []
    assert len(read("a.c:1:1: warning: unused", exit_code=1).failures) == 1


def test_failures_are_deduplicated_and_bounded():
    assert len(read(stored("tsc-several") * 3).failures) == 2
    warnings = "".join(f"a.c:{line}:1: warning: unused\n" for line in range(1, 2000))
    errors = "".join(f"a.c:{line}:1: error: {'word ' * 200}\n" for line in range(1, 250))
    failures = read(warnings + errors).failures
    assert [failure.line for failure in failures] == list(range(1, MOST_FAILURES + 1))
    assert all(failure.severity == "error" and len(failure.message) <= LONGEST_MESSAGE for failure in failures)
    assert failures[0].message.endswith(" word…")


@pytest.mark.parametrize("diagnostic", ["a.py:{}:1: F401 unused\n", "a.sql:{}:1: a tool without a format\n"])
def test_diagnostics_beyond_the_listed_ones_are_kept_for_comparing(diagnostic):
    diagnosis = read("".join(diagnostic.format(line) for line in range(1, 3001)), 1)
    assert len(diagnosis.failures) == MOST_FAILURES
    assert [failure.line for failure in diagnosis.failures + diagnosis.unlisted] == list(range(1, 3001))
