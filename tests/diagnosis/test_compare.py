from arios.diagnosis.compare import compare
from arios.schema.results import CheckpointResult, CheckResult, Failure, Verification


def verified(*failures, tests=None, unlisted=(), status="failed"):
    result = CheckpointResult(passed=False, checks=[CheckResult(name="c", status=status)], failures=failures)
    return Verification(result=result, test_results={"c": tests or {}}, unlisted=unlisted)


def finding(message="F401 `os` imported but unused", file="a.py", line=1, **more):
    return Failure(check="c", category="lint", message=message, file=file, line=line, **more)


def test_findings_are_matched_with_counts_whatever_their_line():
    comparison = compare(verified(finding(), finding("E711 x")), verified(finding(line=5), finding(line=9)))
    assert (comparison.remaining, comparison.new) == ([finding(line=5)], [finding(line=9)])
    assert comparison.fixed == [finding("E711 x")]


def test_another_rule_or_file_is_another_failure_and_a_warning_is_none():
    after = verified(finding("E712 x"), finding("E711 x", "b.py"), finding(severity="warning"))
    assert compare(verified(finding("E711 x")), after).new == after.result.failures[:2]


def test_times_ids_numbers_and_the_projects_place_make_no_difference():
    before = verified(finding("/home/a/app/db.sqlite is locked by 7f3a9c21 since 10:01:02 (3 tries)"))
    after = verified(finding("/tmp/copy/db.sqlite is locked by 00be41aa since 11:15:40 (12 tries)"))
    assert not compare(before, after).new


def test_findings_beyond_those_listed_count():
    comparison = compare(verified(unlisted=[finding()]), verified(finding(), unlisted=[finding("new")]))
    assert (comparison.new, comparison.fixed) == ([finding("new")], [])


def test_failures_follow_a_renamed_file():
    before = verified(finding(), tests={"a.py::one": "failed", "a.py::two": "passed"})
    after = verified(finding(file="b.py"), tests={"b.py::one": "failed", "b.py::two": "passed"})
    comparison = compare(before, after, {"a.py": "b.py"})
    assert (comparison.new, comparison.vanished, len(comparison.remaining)) == ([], [], 2)


def test_each_way_in_which_a_test_changes():
    before = verified(tests={"breaks": "passed", "heals": "failed", "skips": "passed", "goes": "passed"})
    comparison = compare(before, verified(tests={"breaks": "failed", "heals": "passed", "skips": "skipped"}))
    assert [failure.test for failure in comparison.new + comparison.fixed] == ["breaks", "heals"]
    assert comparison.broken + comparison.skipped + comparison.vanished == [
        ("c", "breaks"),
        ("c", "skips"),
        ("c", "goes"),
    ]


def test_silence_proves_nothing():
    assert not compare(verified(tests={"one": "failed", "two": "failed"}), verified(tests={"one": "failed"})).vanished
    assert not compare(verified(finding()), verified(status="skipped")).fixed
