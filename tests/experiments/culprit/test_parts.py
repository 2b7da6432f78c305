"""The parts of the search that run nothing, against random histories and changes."""

import math
import random
import stat

import pytest

from arios.experiments.culprit.grouping import by_name
from arios.experiments.culprit.hunks import Hunk, followed, hunks_of, undone
from arios.experiments.culprit.narrowing import smaller_sets
from arios.experiments.culprit.outcomes import Symptoms
from arios.experiments.culprit.probing import bounds, next_position
from arios.schema.results import CheckpointResult, CheckResult, Failure, TestTotals, Verification
from arios.workspace.substitution import File


def probe(history, hints=()):
    known = {0: "fails"}
    while (position := next_position(known, len(history), hints)) is not None:
        assert position not in known
        known[position] = history[position]
    return known


def test_boundary_is_found_in_logarithmic_time_also_behind_commits_that_lack_the_test():
    chance = random.Random(1)
    for _ in range(500):
        failing, passing, absent = (chance.randint(low, 300) for low in (1, 1, 0))
        history = ["fails"] * failing + ["passes"] * passing + ["absent"] * absent
        known = probe(history, [chance.randrange(len(history))] * chance.randint(0, 1))
        assert bounds(known) == (failing - 1, failing)
        assert len(known) <= 2 * math.log2(len(history)) + 4


def test_range_always_holds_the_culprit_whatever_can_not_be_judged():
    chance = random.Random(2)
    for _ in range(500):
        failing = chance.randint(1, 60)
        history = ["fails"] * failing + ["passes"] * chance.randint(1, 60)
        start = chance.randrange(1, len(history))
        for position in [*range(start, start + chance.choice([1, 3, 40])), chance.randrange(1, len(history))]:
            history[position : position + 1] = ["unjudged"]
        known = probe(history)
        bad, good = bounds(known)
        assert bad < failing <= (good or len(history))
        assert len(known) < 40
        if good and history.count("unjudged") < 5:
            assert set(history[bad + 1 : good]) <= {"unjudged"}


def test_narrowing_keeps_just_the_needed_parts_and_those_that_they_build_with():
    chance = random.Random(3)
    for _ in range(300):
        parts = list(range(chance.randint(2, 60)))
        needed = set(chance.sample(parts, chance.randint(1, 2)))
        user, used = chance.sample(parts, 2)

        def undo(chosen, needed=needed, user=user, used=used):
            if user in chosen and used not in chosen:
                return "unjudged"
            return "passes" if needed <= set(chosen) else "fails"

        *_, fewest = parts, *smaller_sets(parts, undo)
        assert set(fewest) == needed | ({used} if user in needed else set())


def test_hunks_that_share_a_new_name_go_together_also_through_a_third():
    lines = [b"Red = 1", b"i = 0", b"Blue = 2", b"i += 1", b"mix(Red, Blue)"]
    hunks = [Hunk("a.go", number, added=(line,)) for number, line in enumerate(lines)]
    parts = by_name(hunks, {b"Red", b"Blue"})
    assert [sorted(hunk.start for hunk in part) for part in parts] == [[1], [3], [0, 2, 4]]


def text_file(lines):
    return File(stat.S_IFREG | 0o644, b"".join(lines))


def edited(chance, lines, mark):
    lines = list(lines)
    for number in range(chance.randint(1, 4)):
        at = chance.randint(0, len(lines))
        lines[at : at + chance.randint(0, 2)] = [
            b"%s %d %d\r\n" % (mark, number, n) for n in range(chance.randint(0, 2))
        ]
    return lines


def test_hunks_undo_a_change_and_are_found_again_after_later_ones():
    chance = random.Random(4)
    for _ in range(500):
        old = [b"caf\xe9 \x0c %d\r\n" % number for number in range(chance.randint(0, 30))]
        new = edited(chance, old, b"culprit")
        later = edited(chance, new, b"later")
        hunks = hunks_of("file", text_file(old), text_file(new))
        assert undone(text_file(new), hunks) == text_file(old)
        for hunk in hunks:
            moved, is_intact = followed(hunk, text_file(new), text_file(later))
            if is_intact:
                assert tuple(later[moved.start : moved.end]) == hunk.added
                assert undone(text_file(later), [moved]).content.count(b"later") == b"".join(later).count(b"later")


@pytest.mark.parametrize(("new", "only_adds"), [(b"[1,  2],\n[10, 20]\n", True), (b"[1, 3],\n[10, 20]\n", False)])
def test_new_row_only_adds_although_it_changes_the_layout_of_the_last(new, only_adds):
    [hunk] = hunks_of("cases.json", text_file([b"[1, 2]\n"]), text_file([new]))
    assert hunk.only_adds == only_adds


def test_blank_line_parts_two_hunks_also_in_a_long_file():
    rest = [line for number in range(200) for line in (b"line %d\n" % number, b"\n")]
    old = text_file([b"a = 1\n", b"\n", b"b = 1\n", *rest])
    new = text_file([b"a = 2\n", b"\n", b"b = 2\n", *rest])
    assert [hunk.added for hunk in hunks_of("file", old, new)] == [(b"a = 2\n",), (b"b = 2\n",)]


def verification(*failures, results=None, status=None, unloadable=(), **check):
    status = status or ("failed" if failures else "passed")
    result = CheckResult(**{"name": "test", "status": status, "exit_code": int(status == "failed"), **check})
    failures = [failure.model_copy(update={"check": "test"}) for failure in failures]
    return Verification(
        result=CheckpointResult(passed=status == "passed", checks=[result], failures=failures),
        test_results={"test": results or {}},
        unloadable={"test": list(unloadable)},
    )


TEST = Failure(test="a", category="test_failure", message="1 != 2")
OTHER_TEST = Failure(test="b", category="test_failure")
LINT = Failure(category="lint", file="a.py", line=3, message="unused x")
SYNTAX = Failure(category="syntax_error", file="a.py", message="bad")
OPAQUE = Failure(message="wrong")
OUTCOMES = {
    "a test passes among failures": (TEST, verification(OTHER_TEST, results={"a": "passed"}), "passes"),
    "a test fails": (TEST, verification(TEST), "fails"),
    "a test is not there": (TEST, verification(results={"b": "passed"}), "absent"),
    "a test is skipped": (TEST, verification(results={"a": "skipped"}), "absent"),
    "a test can't load": (TEST, verification(TEST, unloadable=["a"]), "unjudged"),
    "the code doesn't compile": (TEST, verification(SYNTAX, blocked=True), "unjudged"),
    "the build fails": (TEST, verification(status="skipped"), "unjudged"),
    "the tests hang": (TEST, verification(OPAQUE, exit_code=None), "unjudged"),
    "another test may have stopped the run": (TEST, verification(OTHER_TEST, tests=TestTotals(failed=1)), "unjudged"),
    "a finding is on another line": (LINT, verification(LINT.model_copy(update={"line": 9})), "fails"),
    "a finding is in a file that moved": (LINT, verification(LINT.model_copy(update={"file": "b.py"})), "unjudged"),
    "only other findings are there": (LINT, verification(LINT.model_copy(update={"message": "long"})), "passes"),
    "a syntax error hides findings": (LINT, verification(SYNTAX), "unjudged"),
    "a script fails in another way": (OPAQUE, verification(Failure(message="no such file")), "unjudged"),
}


@pytest.mark.parametrize(("failure", "then", "expected"), OUTCOMES.values(), ids=OUTCOMES)
def test_outcome_on_an_older_tree(failure, then, expected):
    assert list(Symptoms(verification(failure)).outcomes(then).values()) == [expected]
