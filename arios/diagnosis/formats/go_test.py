"""`go test`, and panics."""

import re
from collections import Counter
from dataclasses import dataclass, field

from arios.diagnosis.causes import cause_of
from arios.diagnosis.evidence import MOST_FAILURES
from arios.diagnosis.formats.base import EVERY, Format, Match, rule
from arios.diagnosis.paths import Frame, frame, frames_in
from arios.diagnosis.stacks import message_of
from arios.schema.results import Verdict

_MOST_TESTS = 50_000
_MOST_NOTES = 20
_VERDICTS: dict[str, Verdict] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}


@dataclass
class _Note:
    text: str
    frames: list[Frame]


@dataclass
class _Package:
    """Held back until its last line, since only that names it."""

    is_verbose: bool = False
    current: str = ""
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    notes: dict[str, list[_Note]] = field(default_factory=dict)
    race: _Note | None = None
    """The race detector's report, which comes before the name of the test that it fails."""


class GoTest(Format):
    tool = "go"
    precedence = 110

    def reset(self) -> None:
        self._package = _Package()
        self._has_empty_package = False
        self._has_failed_package = False
        self._has_uncounted_package = False

    @rule("\n=== ", r"=== (?:RUN|CONT|NAME) +(\S+)$", limit=EVERY)
    def running(self, match: Match) -> None:
        self._package.is_verbose = True
        self._package.current = match[1]

    @rule("--- ", r" *+--- (PASS|FAIL|SKIP): (\S+) \(\d[\d.]*s\)$", limit=EVERY)
    def result(self, match: Match) -> None:
        package = self._package
        verdict = _VERDICTS[match[1]]
        package.current = match[2] if verdict == "failed" else ""
        package.counts[verdict] += 1
        if len(package.verdicts) < _MOST_TESTS and package.verdicts.get(match[2]) != "failed":
            package.verdicts[match[2]] = verdict
        if verdict != "failed":
            package.notes.pop(match[2], None)
        elif self.log.take("got:$"):
            self._note(_Note(message_of(["got:", *self.log.take_until("FAIL|--- |=== ")]), []))

    @rule(".go:", r"(    ++)([\w.-]+\.go|/.*?\.go):(\d+): ?(.*)", limit=EVERY)
    def logged(self, match: Match) -> bool:
        if self._package.current:
            more = self.log.take_while(rf" {{{min(len(match[1]), 40) + 4}}}(?! *--- )")
            note = _Note(message_of([match[4], *more]), [frame(match[2], match[3])])
            if match[4].startswith("race detected") and self._package.race:
                note = self._package.race
                self._package.race = None
            self._note(note)
        return bool(self._package.current)

    @rule("goroutine ", r"goroutine \d+ .*\[.*\]:$")
    def panic(self, match: Match) -> None:
        said = re.findall(r"(?m)(?:panic|^fatal error): .*", "\n".join(self.log.behind(12)))
        stack = self.log.take_while(r"\t|created by |\S+\(.*\)$|$|goroutine \d")
        places = frames_in(r"(?m)^\t(.+\.go):(\d+)", "\n".join(stack))
        roots = tuple({root[0] for path, _ in places if (root := re.match(r".*/src/(?=runtime/|testing/)", path))})
        frames = [place for place in places if not place.path.startswith((*roots, "_testmain"))]
        if said and self._package.current:
            self._package.verdicts[self._package.current] = "failed"
            self._note(_Note(said[0], frames))
        elif said:
            category = "timeout" if "test timed out" in said[0] else cause_of(said[0], "runtime_error")
            self.report(category, said[0], frames, basis="printed")

    @rule("WARNING: DATA RACE", r"WARNING: DATA RACE$")
    def data_race(self, match: Match) -> None:
        report = "\n".join(self.log.take_until("={18}$"))
        accesses = re.findall(r"(?m)^((?:Previous )?(?i:read|write)) at .*\n  (?:\S*/)?(\S+)", report)
        message = message_of(["data race", *(f"{kind.lower()} in {function}" for kind, function in accesses)])
        race = _Note(message, frames_in(r"(?m)^ +(.+\.go):(\d+)", report))
        self._package.race = self._package.race or race

    @rule(
        ("ok  \t", "FAIL\t", "?   \t", "coverage: "),
        r"(ok  |FAIL|\?   |)\t(\S+)[\t ]+((?:[\d(\[]|coverage).*)",
        limit=EVERY,
    )
    def package_end(self, match: Match) -> None:
        self.evidence.recognise("go")
        if "[no test" in match[3] or not match[1]:
            self._has_empty_package = True
        elif not self._package.is_verbose:
            self._has_uncounted_package = True
        self._flush(match[2])
        self._has_failed_package |= match[1] == "FAIL"
        if not self._has_failed_package:
            self.evidence.end_run("go")

    def finish(self) -> None:
        self._flush("")
        if self._has_empty_package and not self._has_uncounted_package:
            self.evidence.count("go")

    def _note(self, note: _Note) -> None:
        notes = self._package.notes
        test = self._package.current
        if len(notes.get(test, [])) < _MOST_NOTES and (test in notes or len(notes) < MOST_FAILURES):
            notes.setdefault(test, []).append(note)

    def _flush(self, name: str) -> None:
        package = self._package
        self._package = _Package()
        if package.is_verbose or package.verdicts:
            self.evidence.recognise("go")
        if package.is_verbose and package.counts:
            self.evidence.count("go", **package.counts)
        failed = [test for test, verdict in package.verdicts.items() if verdict == "failed"][: 2 * MOST_FAILURES]
        prefix = f"{name} > " if name else ""
        for test, verdict in package.verdicts.items():
            self.evidence.record(prefix + test, verdict)
        for test in failed:
            notes = package.notes.get(test, [])
            if notes or not any(other.startswith(f"{test}/") for other in failed):
                # t.Log and t.Error print alike.
                complaints = [note for note in notes if re.search(r"(?i)panic|want|expect|got |error|fail", note.text)]
                places = [place for note in complaints or notes[::-1] for place in note.frames]
                frames = [self._in_package(place, name) for place in places]
                self.report_test(prefix + test, "\n".join(note.text for note in notes), frames)

    def _in_package(self, place: Frame, package: str) -> Frame:
        """A test's log names only the file; the package's import path ends in its folder."""
        if "/" in place.path:
            return place
        below_module = re.sub(r"^(?:(?:github|gitlab)\.com/[^/]+/|[^/]+\.[^/]+/)?[^/]+/(?:v\d+/)?", "", f"{package}/")
        found = self.evidence.paths.existing_suffix(f"{package}/{place.path}")
        return place._replace(path=found or f"{below_module}{place.path}".lstrip("/"))
