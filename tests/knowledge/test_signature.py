import random
import re
from pathlib import Path

import pytest

from arios.diagnosis.reader import diagnose
from arios.knowledge.signature import failure_signature
from arios.schema.results import CheckpointResult, CheckResult, Failure
from tests.support import SAMPLES

HERE = Path("/home/ann/shop")
THERE = Path("/tmp/ci 7/checkout")


def signature(*failures, output="", project=HERE):
    failures = failures or [Failure(check="test", message="exited with 1")]
    check = CheckResult(name="test", status="failed", exit_code=1, output=output)
    return failure_signature(CheckpointResult(passed=False, checks=[check], failures=list(failures)), project)


def failure(message, **more):
    return Failure(**{"check": "test", "category": "test_failure", "file": "a.py", "message": message, **more})


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (f"can't open {HERE}/data/a.csv", f"can't open {THERE}/data/a.csv"),
        (f"at file://{HERE}/a.js:3:9", "at file:///tmp/ci%207/checkout/a.js:41:2"),
        ("in /home/ann/.nvm/v20/lib/loader.js", "in /opt/node/22/lib/loader.js"),
        ('File "a.py", line 3, in f', 'File "a.py", line 120, in f'),
        ("a.ts(3,4): error TS2322", "a.ts(30,14): error TS2322"),
        ("make: *** [Makefile:3: all] Error 1", "make: *** [Makefile:13: all] Error 1"),
        ("> 12 |   add(1)", ">  9 |   add(1)"),
        ("== 1 failed in 0.12s ==", "===== 1 failed in 12.50s ====="),
        ("took 1m 3.2s (17 ms)", "took 950ms (1.5 ms)"),
        ("duration_ms: 1.52", "duration_ms: 130.7"),
        ("2026-01-02T03:04:05.678Z failed", "2027-11-12T13:14:15.000Z failed"),
        ("[09:01:02] failed at 1767225600123", "[23:59:59] failed at 1767999999999"),
        ("no /tmp/tmpab12cd_x/out.txt", "no /var/folders/zz/T/pytest-3/out.txt"),
        ("no build/tmpqwertyui.js", "no build/tmp8_a0zzkq.js"),
        ("no .cache/tmp.AbCdEfGhIj", "no .cache/tmp.Zy9wVuTsRq"),
        ("ECONNREFUSED 127.0.0.1:41234", "ECONNREFUSED ::1:5001"),
        ("EADDRINUSE :::3000, port: 3000", "EADDRINUSE :::41871, port: 41871"),
        ("GET http://localhost:4100/a gave 500", "GET http://localhost:39001/a gave 500"),
        ("<Cart object at 0x7f3a2c1b9d90>", "<Cart object at 0x10e4f2a50>"),
        ("(node:123) worker pid=99 died", "(node:45678) worker pid=10021 died"),
        ("bash: line 1: 123 Killed", "bash: line 2: 45678 Killed"),
        ("thread 'a' (123) panicked", "thread 'a' (9876) panicked"),
        ("job 0b9e6f0c-1111-4222-8333-444455556666", "job ffffffff-aaaa-4bbb-8ccc-ddddeeeeffff"),
        ("\x1b[31mbroken\x1b[0m\r\n", "broken\n"),
    ],
)
def test_survives_what_changes_between_occurrences(first, second):
    assert signature(failure(first, line=1)) == signature(failure(second, line=9), project=THERE)
    assert signature(output=first) == signature(output=second, project=THERE)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("expected 3, got 4", "expected 3, got 5"),
        ("No module named 'left'", "No module named 'right'"),
        ("GET http://localhost:3000/a gave 500", "GET http://localhost:3000/b gave 500"),
        ("GET /api/users/1 gave 404", "GET /api/items/1 gave 404"),
        ("error TS2322", "error TS2345"),
        (f"can't open {HERE}/a/index.js", f"can't open {HERE}/b/index.js"),
        ("no template_a.html", "no template_b.html"),
        ("assert 1234567 == 1", "assert 7654321 == 1"),
    ],
)
def test_tells_failures_apart(first, second):
    assert signature(failure(first)) != signature(failure(second))
    assert signature(output=first) != signature(output=second)


@pytest.mark.parametrize("change", [{"file": "b.py"}, {"test": "adds"}, {"check": "lint"}, {"category": "type_error"}])
def test_depends_on_what_failed(change):
    assert signature(failure("boom")) != signature(failure("boom", **change))


def test_ignores_order_warnings_and_output_that_was_understood():
    failures = [failure(f"case {number}", test=f"test_{number}") for number in range(8)]
    shuffled = random.Random(1).sample(failures, 8)
    warning = failure("deprecated", severity="warning")
    assert signature(*failures, output="9 passed") == signature(*shuffled, warning, output="10 passed")
    assert signature(*failures) != signature(*failures[1:])
    assert signature(output="b broke\na broke") == signature(output="a broke\nb broke")


def test_silent_checks_differ_by_their_commands():
    def silent(command):
        check = CheckResult(name="test", status="failed", exit_code=1, command=command)
        return failure_signature(CheckpointResult(passed=False, checks=[check]), HERE)

    assert silent("test -f a") != silent("test -f b")


def test_ignores_where_a_long_output_was_cut():
    output = "".join(f"compiling unit {number}\n" for number in range(400)) + "fatal: no licence\n"
    assert signature(output=output[-4000:]) == signature(output=output[-3900:])
    assert signature(output=output[-4000:]) != signature(output=output[-4000:].replace("licence", "space"))


def test_ignores_how_far_a_hung_command_counted():
    hung = Failure(check="test", category="timeout", message="timed out")
    assert signature(hung, output="waiting 1\nwaiting 2") == signature(hung, output="waiting 1\nwaiting 2\nwaiting 3")


@pytest.mark.skipif(not SAMPLES.exists(), reason="needs the sample logs")
def test_real_logs_differ_from_each_other_but_not_from_themselves_slowed_down():
    def of(log):
        found = diagnose([log.encode()], HERE, exit_code=1)
        return signature(*found.failures, output=log[-4000:])

    logs = [path.read_text(errors="replace") for path in sorted((SAMPLES / "logs").glob("*.log"))]
    slowed = [re.sub(r"\b\d+\.\d+( ?m?s)\b", r"77.25\1", log) for log in logs]
    assert list(map(of, logs)) == list(map(of, slowed))
    assert len(set(map(of, logs))) >= 0.9 * len(logs)
