"""The Test Anything Protocol, as node:test, tape, node-tap, mocha and bats write it."""

import re
from collections import Counter
from dataclasses import dataclass, field

from arios.diagnosis.evidence import MOST_FAILURES
from arios.diagnosis.formats.base import EVERY, Format, Match, Outline, rule
from arios.diagnosis.formats.node_test import FailedTest, is_file, read_totals, report_failed_tests, verdict_counts
from arios.diagnosis.paths import Frame, frames_in
from arios.diagnosis.stacks import (
    indent_of,
    js_error,
    js_frames,
    last_match,
    message_of,
    named_places,
    uncaught_js_error,
)
from arios.schema.results import Verdict

_MOST_UNCONFIRMED = 5000
_BATS_PLACE = r"in (?:test )?file (\S+), line (\d+)"


@dataclass
class _Run:
    is_tap: bool = False  # a line that starts with "ok" proves nothing; a version, plan or summary does
    plan: int | None = None
    last_indent: int = 0
    group: str = ""
    parents: Outline = field(default_factory=Outline)
    results: list[tuple[str, Verdict]] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    failed: list[FailedTest] = field(default_factory=list)


class Tap(Format):
    precedence = 60

    def reset(self) -> None:
        self._run = _Run()

    @rule("TAP version ", r"TAP version \d+$")
    def banner(self, match: Match) -> None:
        self.finish()
        self._run.is_tap = True
        self.evidence.start_run(None)

    @rule("\n1..", r"1\.\.(\d{1,9})(?: #.*)?$", limit=EVERY)
    def plan(self, match: Match) -> None:
        if self._run.plan is not None:
            self.finish()
        self._run.plan = int(match[1])

    @rule("# Subtest: ", r"( *+)# Subtest: (.*)", limit=EVERY)
    def subtest(self, match: Match) -> None:
        self._run.parents.leave(len(match[1]))
        self._run.parents[len(match[1])] = _unescaped(match[2])

    @rule("ok ", r"( *+)(not )?ok \d+(?: (?:- )?(.*))?$", limit=EVERY)
    def result(self, match: Match) -> None:
        run = self._run
        indent = len(match[1])
        if not run.is_tap and run.plan is None and run.counts.total() >= _MOST_UNCONFIRMED:
            return
        name, _, directive = f"{match[3] or ''} ".partition(" # ")
        name = _unescaped(re.sub(r" in \d+ms$", "", name.strip()))
        is_excused = directive.upper().startswith(("SKIP", "TODO"))
        verdict: Verdict = "failed" if match[2] else "passed"
        if is_excused:
            verdict = "skipped"
        is_subtest = indent in run.parents
        has_children = run.last_indent > indent
        run.parents.leave(indent)
        if directive.endswith("{ "):  # Vitest gives a suite's result before its tests
            run.parents[indent] = name
            return
        # tape names a test in a comment, and reports each of its assertions.
        if not is_subtest and (comment := re.match(r"# (.*)", self.log.previous())) and run.is_tap:
            run.group = comment[1]
        test = " > ".join(filter(None, [run.group, *run.parents.values(), name]))
        crash = self._crash_behind() if verdict == "failed" and is_file(test) else None
        details = self._details(indent, verdict)
        run.last_indent = indent
        is_suite = any(line.strip() == "type: 'suite'" for line in details)
        if not is_suite and not (verdict == "failed" and is_file(test)):
            run.results.append((test, verdict))
            if run.is_tap or run.plan is not None:
                self._record_results()
        run.counts[verdict] += not (is_suite or has_children)
        if verdict == "failed" and (details or not has_children) and len(run.failed) < MOST_FAILURES:
            run.failed.append(FailedTest(test, *(crash or _explanation(details))))

    @rule("# tests ", r"# tests \d+$", limit=EVERY)
    def totals(self, match: Match) -> None:
        counts = read_totals(self.log, "#")
        if "pass" in counts:
            counts.setdefault("skipped", 0 if "skip" in counts else self._run.counts["skipped"])
            self._end("node-test" if "duration_ms" in counts else "tap", verdict_counts(counts))

    def finish(self) -> None:
        run = self._run
        if run.plan == 0 or (run.plan and run.counts):
            self._end("tap", (run.counts["passed"], run.counts["failed"], run.counts["skipped"]))
        elif run.is_tap:
            self.evidence.recognise("tap")
            report_failed_tests(self, "tap", run.failed)
        else:
            report_failed_tests(self, "tap", run.failed, basis="reported")
        self._run = _Run()

    def _end(self, runner: str, totals: tuple[int, int, int]) -> None:
        self._record_results()
        report_failed_tests(self, runner, self._run.failed)
        self.report_totals(*totals, tool=runner)
        self._run = _Run()

    def _record_results(self) -> None:
        for test, verdict in self._run.results:
            self.evidence.record(test, verdict)
        self._run.results = []

    def _details(self, indent: int, verdict: Verdict) -> list[str]:
        margin = " " * min(indent, 40)
        if self.log.take(r" +---$"):
            lines = self.log.take_until(rf"{margin}  \.\.\.$| {{0,{len(margin)}}}\S")
            self.log.take(r" +\.\.\.$")
            return lines
        if verdict != "failed":
            return []
        return self.log.take_while(r"  (?! *(?:(?:not )?ok \d|# Subtest))|# (?:\(in |  |`)")

    def _crash_behind(self) -> tuple[str, list[Frame]] | None:
        """Read the error of a file that died, which node:test passes on as comments."""
        lines = self.log.behind(60)[:-1]
        start = last_match("(?!#)", lines)
        comments = [_unescaped(line[2:]) for line in lines[start + 1 :]]
        return uncaught_js_error(comments) if any(line.startswith("Node.js v") for line in comments) else None


def _unescaped(text: str) -> str:
    return re.sub(r"\\([#\\])", r"\1", text) if "\\" in text else text


def _explanation(lines: list[str]) -> tuple[str, list[Frame]]:
    fields = _yaml_fields(lines)
    if not {"error", "message", "stack", "at", "operator"} & set(fields):
        message, frames = js_error([line.removeprefix("#") for line in lines])
        return message, frames + frames_in(_BATS_PLACE, message)
    text = {
        key: message_of(value).strip("'\"") if len(value) == 1 else message_of(value) for key, value in fields.items()
    }
    error = text.get("error") or text.get("message", "")
    parts = [f"{text['name']}: {error}" if "name" in text and error else error]
    if "\n" not in error:
        parts += [f"{key}: {text[key]}" for key in ("operator", "expected", "actual", "diff") if key in text]
    places = [*fields.get("stack", []), *fields.get("at", []), text.get("location", "")]
    return "\n".join(filter(None, parts)), js_frames(place.strip(" '\"") for place in places) + named_places(error)


def _yaml_fields(lines: list[str]) -> dict[str, list[str]]:
    """Return the lines of each top-level key. TAP's YAML is often not valid, so no YAML parser will do."""
    fields: dict[str, list[str]] = {}
    value: list[str] = []
    for line in lines:
        key = re.match(r" *(\w+):(?: +(.*))?$", line) if indent_of(line) == indent_of(lines[0]) else None
        if key:
            value = fields[key[1]] = [] if key[2] in (None, "|", "|-", ">", ">-") else [key[2]]
        else:
            value.append(line)
    return fields
