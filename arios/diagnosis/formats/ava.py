"""AVA's default reporter."""

# ruff: noqa: RUF001  (the symbols are what the tool prints)
import re
from collections import Counter

from arios.diagnosis.formats.base import Format, Match, rule
from arios.diagnosis.paths import frames_in
from arios.diagnosis.stacks import js_frames, message_of

_TOTAL = r"  (\d{1,9}) (?:tests? (passed|failed|skipped|todo)|(known) failures?)$"


class Ava(Format):
    tool = "ava"
    precedence = 80

    @rule(("1 test ", " tests "), _TOTAL)
    def totals(self, match: Match) -> bool:
        if "  ─" not in self.log.behind(2):
            return False
        lines = self.log.recall()
        counts = Counter({match[2] or match[3]: int(match[1])})
        while total := self.log.take(_TOTAL):
            counts[total[2] or total[3]] = int(total[1])
        passed = 0
        for index, line in enumerate(lines):
            if result := re.match(r"  (✔|- \[(?:skip|todo)\]) (.*?)(?: \([\dms. ]+\))?$", line):
                passed += result[1] == "✔"
                self.evidence.record(_own_title(result[2]), "passed" if result[1] == "✔" else "skipped")
            elif line == "  ─":
                self._read_failures(lines[:index], lines[index + 1 :])
                break
        # The passed tests are not counted in the summary once one has failed.
        skipped = counts["skipped"] + counts["todo"] + counts["known"]
        self.report_totals(counts["passed"] or passed, counts["failed"], skipped)
        return True

    def _read_failures(self, listing: list[str], details: list[str]) -> None:
        """A failure's details start at a title that follows two blank lines, and that the listing marks as failed."""
        listed = "\n".join(line.removeprefix("  ✘ [fail]: ") + " " for line in listing if "✘ [fail]: " in line)
        starts = [
            index
            for index, line in enumerate(details)
            if line.strip() and not "".join(details[max(0, index - 2) : index]).strip()
            if f"\n{line.strip()} " in f"\n{listed}"
        ]
        for start, end in zip(starts, [*starts[1:], len(details)], strict=False):
            title, *block = (line.strip() for line in details[start:end])
            places = frames_in(r"(?m)^(\S+\.\w+):(\d+)$", "\n".join(block))
            stack = js_frames(line[2:] for line in block if line.startswith("› "))
            words = [line for line in block if not re.match(r"\d+:|› |─$|\S+:\d+$|\d+ tests? ", line)]
            self.evidence.record(_own_title(title), "failed")
            self.report_test(_own_title(title), message_of(words), places + stack)


def _own_title(title: str) -> str:
    """Drop the file before a title, which AVA puts there only when there are several files."""
    return title.rpartition(" › ")[2]
