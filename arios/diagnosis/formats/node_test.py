"""node:test's spec and dot reporters, and what its TAP shares with them."""

# ruff: noqa: RUF001  (the symbols are what the tool prints)
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from arios.diagnosis.evidence import MOST_FAILURES, Basis
from arios.diagnosis.formats.base import EVERY, Format, Match, Outline, rule
from arios.diagnosis.log import Log
from arios.diagnosis.paths import Frame, frame
from arios.diagnosis.stacks import js_error, last_match, uncaught_js_error
from arios.schema.results import Verdict

_RESULT = r"( *+)([✔✖﹣⚠▶]) (.*) \(\d+\.\d+ms\)( # .*)?$"
_VERDICTS: dict[str, Verdict] = {"✔": "passed", "✖": "failed"}


@dataclass
class FailedTest:
    id: str
    message: str
    frames: list[Frame]


def is_file(name: str) -> bool:
    """Say whether a test is a whole file, which node:test reports when the file dies or has no tests of its own."""
    return bool(re.fullmatch(r"(?:/.*|\S+)\.[cm]?[jt]sx?", name))


def report_failed_tests(log_format: Format, tool: str, tests: Sequence[FailedTest], basis: Basis = "counted") -> None:
    """Report the tests of a run. `basis` is weaker where no summary showed that a runner printed them."""
    # A test that was cancelled is the victim of another failure.
    for test in sorted(tests, key=lambda test: "did not finish before its parent" in test.message):
        if re.fullmatch(r"'?\d+ subtests? failed'?", test.message):
            continue
        if is_file(test.id) and not re.match(r"AssertionError|'?test (?:failed|timed out)", test.message):
            log_format.report_unloadable(test.message, [*test.frames, frame(test.id)], tool=tool)
        else:
            log_format.report_test(test.id, test.message, test.frames, tool=tool, basis=basis)


def read_totals(log: Log, mark: str) -> Counter[str]:
    """Read the lines that follow "tests N"."""
    counts: Counter[str] = Counter()
    while count := log.take(rf"{mark} ([a-z_]+) +(\d{{1,9}})[\d.]*$"):
        counts[count[1]] = int(count[2])
        if count[1] == "duration_ms":
            break
    return counts


def verdict_counts(counts: Counter[str]) -> tuple[int, int, int]:
    failed = counts["fail"] + counts["cancelled"]
    return counts["pass"], failed, counts["skipped"] + counts["skip"] + counts["todo"]


class NodeTest(Format):
    tool = "node-test"
    precedence = 50

    def reset(self) -> None:
        self._suites = Outline()
        self._failed: list[FailedTest] = []

    @rule(("✔", "✖", "﹣", "⚠", "▶"), rf"{_RESULT}|( *+)▶ (.*)", limit=EVERY)
    def result(self, match: Match) -> None:
        indent = len(match[1] if match[2] else match[5])
        closes_suite = self._suites.get(indent) == match[3]
        self._suites.leave(indent)
        if not match[2]:
            self._suites[indent] = match[6]
            return
        test = " > ".join([*self._suites.values(), match[3]])
        verdict = "skipped" if match[4] else _VERDICTS.get(match[2], "skipped")
        has_failed = verdict == "failed"
        if not closes_suite and match[2] != "▶" and not (has_failed and is_file(test)):
            self.evidence.record(test, verdict)
        if match[2] not in "✖⚠":
            return
        crash = self._crash_behind() if is_file(test) else None
        message, frames = js_error(self.log.take_until(rf" {{0,{min(indent, 40)}}}\S| *[✔✖﹣⚠▶] "))
        if has_failed and (message or not closes_suite) and len(self._failed) < MOST_FAILURES:
            self._failed.append(FailedTest(test, *(crash or (message, frames))))

    @rule("ℹ tests ", r"ℹ tests \d+$", limit=EVERY)
    def totals(self, match: Match) -> None:
        counts = read_totals(self.log, "ℹ")
        if "duration_ms" not in counts:
            return
        self.log.take_while("$|ℹ (?!tests )")
        if self.log.take("✖ failing tests:"):
            self._read_recap()
        report_failed_tests(self, "node-test", self._failed)
        self.report_totals(*verdict_counts(counts))
        self.reset()

    def finish(self) -> None:
        report_failed_tests(self, "node-test", self._failed, basis="reported")

    def _crash_behind(self) -> tuple[str, list[Frame]] | None:
        lines = self.log.behind(60)
        if not any(line.startswith("Node.js v") for line in lines[-2:]):
            return None
        start = last_match(" *[✔✖﹣] ", lines)
        return uncaught_js_error(lines[start + 1 :])

    def _read_recap(self) -> None:
        """Read the list of failing tests. It adds where each is, and from Node 22 it alone has the errors."""
        unmatched = list(self._failed)
        while True:
            self.log.take_while("$")
            place = self.log.take(r"test at (.*):(\d+):\d+$")
            result = self.log.take(_RESULT)
            if not result:
                return
            message, frames = js_error(self.log.take_indented())
            test = next((test for test in unmatched if f" > {test.id}".endswith(f" > {result[3]}")), None)
            if test:
                unmatched.remove(test)
            elif result[4] or len(self._failed) >= MOST_FAILURES:
                continue
            else:
                test = FailedTest(result[3], "", [])
                self._failed.append(test)
            test.message = test.message or message
            test.frames += frames
            if place and not is_file(test.id):
                test.frames.append(frame(place[1], place[2]))
