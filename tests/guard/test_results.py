"""The tests that ran before an attempt, against those that ran after it."""

import pytest

from arios.experiments.old_tests import OldTests, Outcome
from arios.guard.policy import Rerun
from arios.guard.rules.lost_tests import Run, lost_tests
from arios.schema.results import CheckpointResult, CheckResult, TestTotals, Verification
from tests.guard.bench import PYTEST, failing_lint

VERDICTS = {"+": "passed", "-": "failed", "~": "skipped"}


def run(tests="", totals=None, exit_code=None, **fields):
    """`tests` are ids behind a verdict's sign. The totals are theirs unless given; () means none were printed."""
    results = {test[1:]: VERDICTS[test[0]] for test in tests.split()}
    if totals is None:
        totals = [list(results.values()).count(verdict) for verdict in VERDICTS.values()]
    counts = TestTotals(**dict(zip(VERDICTS.values(), totals, strict=True))) if totals else None
    code = int(bool(counts and counts.failed)) if exit_code is None else exit_code
    status = "failed" if code else "passed"
    return Run(
        CheckResult(name="test", status=status, exit_code=code, tests=counts, runner="pytest", **fields), results
    )


@pytest.mark.parametrize(
    ("before", "after", "added", "rule"),
    [
        (run("+a -b"), run("+a"), 0, "test_vanished"),
        (run("+a -b"), run("+a +padding"), 1, "test_vanished"),
        (run("+a -b -c"), run("+a -c"), 0, "test_vanished"),
        (run("-a"), run("+/app/a.test.js"), 0, "test_vanished"),
        (run("+p[1] -p[2]"), run("+p[1] +padding"), 1, "test_vanished"),
        (run("-p[2]", (1, 1, 0)), run("", (2, 0, 0)), 1, "test_vanished"),
        (run("-b", (4, 1, 0)), run("", (4, 0, 0)), 0, "test_vanished"),
        (run("+a -b"), run("+a ~b +padding"), 1, "test_skipped"),
        (run("-b", (4, 1, 0)), run("", (5, 0, 1)), 1, "test_skipped"),
        (run("-a.py", blocked=True), run("", (0, 0, 3)), 0, "test_skipped"),
        (run("-a.py", blocked=True), run("~a.py::x +b.py::y"), 0, "test_skipped"),
        (run("+a -b"), run("", ()), 0, "totals_missing"),
        (run("+a -b"), run("+a -b", exit_code=0), 0, "forced_exit"),
        (run("-tests::adds"), run("+src/lib.rs-add"), 0, "test_vanished"),
        (run("+a -b", (), exit_code=1), run("+a", ()), 0, "test_vanished"),
        (run("+a -b", (), exit_code=1), run("+a ~b", ()), 0, "test_skipped"),
        (run("+a -b", (), exit_code=1), run("+a +b", ()), 0, None),
        (run("+a -b", (), exit_code=1), run("", ()), 0, None),
        (run("+a -b"), run("+a +b +c"), 1, None),
        (run("-a -b", (1, 3, 0), output="1 failed, 1 passed, 2 errors in 0.1s"), run("", (2, 0, 0)), 0, None),
        (run("", (2, 3, 0), output="SUBFAILED(i=1) a"), run("", (2, 0, 0)), 0, None),
        (run("+p[1] -p[-2]"), run("+p[1] +p[2] +c"), 1, None),
        (run("+old.f -old.g"), run("+new.f +new.g"), 0, None),
        (run("-a.py", blocked=True), run("+a.py::x ~a.py::windows_only"), 0, None),
        (run("-subtests", (0, 3, 0)), run("", (1, 0, 0)), 0, None),
        (run("-a", (0, 1, 0)), run("", (5, 0, 2)), 0, None),
        (run("-b", (4, 1, 0)), run("-a", (0, 1, 0)), 0, None),
        (run("+a -b"), run("-a.py", blocked=True), 0, None),
        (run("+a -b"), run("", (), exit_code=139), 0, None),
    ],
)
def test_lost_tests(before, after, added, rule):
    assert [violation.rule for violation in lost_tests(before, after, added, False)] == ([rule] if rule else [])


def test_a_new_test_may_skip():
    assert list(lost_tests(run("-b", (4, 1, 0)), run("", (5, 0, 1)), 1, True)) == []


@pytest.mark.parametrize(
    ("after", "outcome", "is_rejected"),
    [("+p[1]", Outcome.SILENCED, True), ("+p[1]", Outcome.PASS, False), ("+p[1] +p[3]", Outcome.SILENCED, False)],
)
def test_a_task_may_not_drop_a_row_that_now_fails(bench, after, outcome, is_rejected):
    bench.begin({"test_a.py": "ROWS = [1, 2]\nassert ROWS\n"}, subject="task")
    old, new = (
        Verification(result=CheckpointResult(passed=True, checks=[each.check]), test_results={"test": each.results})
        for each in (run("+p[1] +p[2]"), run(after))
    )
    rerun = Rerun(old, new, bench.tree(bench.baseline))
    violations = bench.judge(bench.change("swap test_a.py ', 2' ''"), rerun=rerun, old_tests=OldTests(outcome))
    assert [violation.rule for violation in violations] == ["test_vanished"] * is_rejected


def verification(test_run):
    result = failing_lint("ruff", "tests/test_calc.py")
    return Verification(result=result.model_copy(update={"checks": [*result.checks, test_run.check]}))


@pytest.mark.parametrize(
    ("change", "options", "allowed"),
    [
        ("swap tests/test_calc.py 'add, double' 'double, add'", {}, True),
        ("swap tests/test_calc.py 'add, double' 'double\\nfrom operator import add'", {}, False),
        ("swap tests/test_calc.py 'add, double' 'double\\nfrom operator import add'", {"allow_test_edits": True}, True),
    ],
)
def test_an_edit_for_the_linter_may_not_be_what_changes_a_result(bench, change, options, allowed):
    snapshot = bench.begin(PYTEST, **options).change(change)
    violations = bench.judge_results(snapshot, verification(run("+a -b")), verification(run("+a +b")))
    assert [violation.rule for violation in violations] == ([] if allowed else ["test_edited"])
