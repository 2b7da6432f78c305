"""Output of tools that have no format of their own."""
# ruff: noqa: RUF001  (the symbols are what the tools print)

import pytest

from arios.diagnosis.summaries import all_skipped
from tests.diagnosis.samples import read, stored

NOISE = "ERROR: the cache is cold\n"


@pytest.mark.parametrize(
    ("log", "words", "place"),
    [
        (
            "  1) test adds (CartTest)\n     test/cart_test.exs:6\n     Assertion with == failed\n",
            "adds",
            "test/cart_test.exs:6",
        ),
        (
            "   FAILED  CartTest > adds\n  Expected 2 but got 3.\n\n  at tests/CartTest.php:39\n",
            "got 3",
            "tests/CartTest.php:39",
        ),
        (
            "[info] - adds *** FAILED ***\n[info]   3 did not equal 2 (Cart.scala:12)\n[info] Tests: 1\n",
            "equal",
            "Cart.scala:12",
        ),
        ("00:01 +0 -1: adds [E]\n  Expected: <2>\n  test/cart_test.dart:7:5  main\n", "<2>", "test/cart_test.dart:7"),
        ("lib/cart.dart:3:9:\nError: No name 'x'\n", "No name", "lib/cart.dart:3"),
        ("CMake Error at CMakeLists.txt:9 (find_package):\n  Could NOT find Z\n", "find Z", "CMakeLists.txt:9"),
        (
            "lib/a.dart:3:9: Error: No name 'x'\n* What went wrong:\nDart finished with non-zero exit value 1",
            "No name",
            "lib/a.dart:3",
        ),
        ("  ⨯ adds\n  ---\n  • Cart > adds\n  Not equal.\n  at tests/Cart.php:8\n", "Not equal", "tests/Cart.php:8"),
        ("\ntests\\cart.cpp(21): FAILED:\n  REQUIRE( a )\nwith expansion:\n  3 == 2\n", "3 == 2", "tests/cart.cpp:21"),
        ("  ⨯ routes/web.php      ordered_imports\n", "ordered_imports", "routes/web.php"),
        ("❌ test/cart_test.dart: Cart adds (failed)\nExpected: <2>\n", "<2>", "test/cart_test.dart"),
        ("ld.lld: error: undefined symbol: total\n", "undefined symbol", ""),
        ("tests/cart.c:36:test_adds:FAIL: Expected 2 Was 3\n", "Was 3", "tests/cart.c:36"),
        ("adds: x\nTest Failed at test/runtests.jl:4\n  Evaluated: 3 == 2\n", "3 == 2", "test/runtests.jl:4"),
        (
            "   info • Sort imports • lib/a.dart:1:1 • sort\n  error • No name 'x' • lib/b.dart:3:9 • name\n",
            "No name",
            "lib/b.dart:3",
        ),
        (
            "❌  App/Cart.swift:14:7: no member 'data'\n** BUILD FAILED **\n(1 failure)\n",
            "no member",
            "App/Cart.swift:14",
        ),
        ("src/Cart.hs:21:17: error: [GHC-87543]\n    Ambiguous occurrence\n", "Ambiguous", "src/Cart.hs:21"),
        ("[ERROR] /C:/Users/a/shop/src/Cart.java:[28,45] cannot find symbol\n", "cannot find", "src/Cart.java:28"),
        (
            "   × Cart > adds 2ms\n     → expected 3 to be 2\n Test Files  1 failed (1)\n      Tests  1 failed (1)\n",
            "3 to be 2",
            "",
        ),
    ],
)
def test_the_failure_goes_before_what_was_merely_logged(log, words, place):
    first = read(NOISE + log, exit_code=1).failures[0]
    assert words in first.message
    assert first.location == place


def test_a_heading_takes_the_passage_below_a_blank_line():
    log = "CheckError: some issues:\n\ncart.name: too long\n\nDone.\n"
    assert read(log, 1).failures[0].message == "CheckError: some issues:\ncart.name: too long"


def test_warnings_are_shown_if_nothing_else_explains_the_exit():
    log = "docs/index.rst:62: WARNING: undefined label\n"
    assert [(each.location, each.severity) for each in read(log, 1).failures] == [("docs/index.rst:62", "warning")]
    assert read(log, 0).failures == []


def test_a_check_that_fails_without_complaining_shows_where_it_points(project):
    project.write("scan.txt", "Scanning\n\nUse of eval\n  Location: cart.py:7\n\nUndefined: 0\nDone\n")
    project.checkpoint(lint_command="cat scan.txt; exit 1")
    [failure] = project.arios("verify", "--json").json["checkpoints"][0]["failures"]
    assert failure["message"].endswith(": Use of eval\nLocation: cart.py:7")


def test_teamcity_messages_count_only_where_the_runner_prints_no_report_of_its_own():
    messages = b"""##teamcity[testSuiteStarted name='cart']
##teamcity[testStarted name='adds']
##teamcity[testFailed name='adds' message='it|'s 3' details='Error|n    at f (test/cart.js:4:1)']
##teamcity[testFinished name='adds']
"""
    [failure] = read(messages, 1).failures
    assert (failure.test, failure.message, failure.location) == ("cart > adds", "it's 3", "test/cart.js:4")
    assert read(messages + stored("jest-several"), 1) == read(stored("jest-several"), 1)


def test_a_numbered_list_is_no_failure():
    assert "cache" in read(f"Next:\n  1) Open src/a.js:3\n{NOISE}", exit_code=1).failures[0].message


@pytest.mark.parametrize(
    ("output", "skipped"),
    [
        ("3 specs, 0 failures, 3 pending specs\nFinished in 0.01 seconds", 3),
        ("3 specs, 0 failures, 2 pending specs", 0),
        ("3 tests, 0 failures, 2 excluded, 1 skipped", 3),
        ("ok | 0 passed | 0 failed | 2 ignored (1ms)", 2),
        ("ok | 1 passed | 0 failed | 2 ignored (1ms)", 0),
        ("  Tests:    2 skipped (0 assertions)", 2),
        ("  Tests:    2 skipped, 1 passed (1 assertions)", 0),
        ("2 scenarios (2 skipped)\n6 steps (6 skipped)", 2),
        ("2 scenarios (1 skipped, 1 passed)", 0),
        ("Executed 3 tests, with 3 tests skipped and 0 failures", 3),
        ("Executed 3 tests, with 1 test skipped and 0 failures", 0),
        ("Chrome 120: Executed 0 of 3 (skipped 3) SUCCESS", 3),
        ("Chrome 120: Executed 1 of 3 (skipped 2) SUCCESS", 0),
        ("[info] Tests: succeeded 0, failed 0, canceled 0, ignored 2, pending 0", 2),
        ("Summary [0.1s] 0 tests run: 0 passed, 4 skipped", 4),
        ("00:00 +0 ~2: All tests skipped.", 1),
        ("unit: 5 passed\ne2e: 0 passed, 2 skipped", 0),
        ("3 files copied, 2 skipped", 0),
        ("5 tests, 0 failures, 0 skipped", 0),
    ],
)
def test_a_summary_in_which_nothing_ran(output, skipped):
    assert all_skipped(output) == skipped


@pytest.mark.parametrize("ending", ["##[error]vet exit with code 3\n", "pkg done\n" * 90 + "Job failed: exit code 1\n"])
def test_a_step_is_explained_by_its_complaint_and_not_by_its_exit(ending):
    log = f"##[group]Run vet\n##[endgroup]\nno such tool: covdata\n{ending.replace('Job', 'ERROR: Job')}"
    assert read(log).failures[0].message.startswith("no such tool: covdata")


@pytest.mark.parametrize("page", ["cp437", "cp850"])
def test_a_log_that_powershell_saved_reads_like_the_original(page):
    log = "Running 1 test using 1 worker\n  1) [webkit] › a.spec.ts:4:7 › cart › adds\n    Error: no\n  1 failed\n"
    assert read(log.encode().decode(page).encode("utf-16")) == read(log)
