"""The parts of source files, logs and patches that are worth a prompt's space."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from arios.agents.passages import Passage, passages_of
from arios.agents.prompt_budget import Block, fenced, inline, size
from arios.agents.sources import Source, looks_secret
from arios.process.redaction import Redactor
from arios.process.text import plain_text
from arios.project.paths import is_lock_file
from arios.schema.results import CheckResult, Failure

_LONGEST_LINE = 1000
_HEADING_BYTES = 70
_LONGEST_BRIDGE = 3
_SMALLEST_USEFUL = 40
_MOST_FILES = 20
_SOURCES_WEIGHT = 30
_LOG_SEARCHED = 2_000_000
_LOG_SHOWN = 12_000
# A row of pytest's dots or a test that it skipped, a TAP assertion that held, or a frame inside Node.
_NOISE = r"(?m)^(?:(?:\S+\.py )?[.sx]+ +\[ *\d+%\]|SKIPPED \[.*|ok \d+ .*| +at .*\bnode:.*)\n"


def sources_block(sources: Sequence[Source], failures: Sequence[Failure], project: Path, redactor: Redactor) -> Block:
    """Fill the space with the code likeliest to hold the fault, and then with what lies around it."""
    sources = [replace(source, text=redactor.text(source.text)) for source in sources]
    names = {source.path: inline(redactor.text(os.path.relpath(source.path, project.resolve()))) for source in sources}
    passages = passages_of(sources, failures)

    def render(limit: int) -> str:
        excerpts = {source.path: _Excerpt(names[source.path], source.lines) for source in sources}
        files = 0
        for passage in passages:
            if limit < _SMALLEST_USEFUL:
                break
            excerpt = excerpts[passage.path]
            new = excerpt.lacking(passage)
            cost = excerpt.cost_of(new)
            if new and cost <= limit and (excerpt.shown or files < _MOST_FILES):
                limit -= cost
                files += not excerpt.shown
                excerpt.shown |= new
        return "\n\n".join(excerpt.quoted() for excerpt in excerpts.values() if excerpt.shown)

    return Block(render, _SOURCES_WEIGHT)


class _Excerpt:
    """The lines of one file that have been chosen so far."""

    def __init__(self, name: str, lines: Sequence[str]) -> None:
        self.shown: set[int] = set()
        self._name = name
        self._lines = lines

    def lacking(self, passage: Passage) -> set[int]:
        """Return the passage's lines that aren't shown yet, and a few between it and a neighbour, to save a gap."""
        lines = passage.lines
        if not lines:
            return set()
        before = (line for line in range(lines.start - _LONGEST_BRIDGE - 1, lines.start) if line in self.shown)
        after = (line for line in range(lines.stop, lines.stop + _LONGEST_BRIDGE + 1) if line in self.shown)
        wanted = {*range(max(before, default=lines.start), min(after, default=lines.stop)), passage.heading or 0}
        return {line for line in wanted - self.shown if 1 <= line <= len(self._lines)}

    def cost_of(self, new: set[int]) -> int:
        """Return the most bytes that the new lines add. Those that join two runs of lines save a label."""
        started = sum(line - 1 not in new and line - 1 not in self.shown for line in new)
        joined = sum(line + 1 in self.shown for line in new)
        label = len(self._label(len(self._lines), len(self._lines))) + 1
        heading = 0 if self.shown else size(self._name) + _HEADING_BYTES
        return heading + (started - joined) * label + sum(size(_short(self._lines[line - 1])) + 1 for line in new)

    def quoted(self) -> str:
        """Quote the chosen lines. They bear no numbers, so that they can be copied."""
        if len(self.shown) == len(self._lines) and all(len(line) <= _LONGEST_LINE for line in self._lines):
            return f"## Source: {self._name} (whole)\n" + fenced("\n".join(self._lines))
        parts = []
        for _, run in groupby(enumerate(sorted(self.shown)), lambda pair: pair[1] - pair[0]):
            numbers = [number for _, number in run]
            parts.append(self._label(numbers[0], numbers[-1]))
            parts += [_short(self._lines[number - 1]) for number in numbers]
        return f"## Source: {self._name} (excerpts)\n" + fenced("\n".join(parts))

    def _label(self, first: int, last: int) -> str:
        return f"[lines {first}-{last} of {len(self._lines)}]"


def _short(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else line[:200] + " [... cut ...]"


def check_output(check: CheckResult, failure: Failure | None, log_dir: str | None) -> str:
    """A short log whole. Of a long one, the part about `failure`, which the tail seldom holds, and then the tail."""
    # The log holds the known failures too, which are not the agent's to fix.
    if check.known_failures or not (log_dir and check.log):
        return check.output
    try:
        with Path(log_dir, check.log).open("rb") as file:
            log = plain_text(file.read(_LOG_SEARCHED))
    except OSError:
        return check.output
    log = re.sub(_NOISE, "", log)
    if len(log) <= _LOG_SHOWN:
        return log or check.output
    clues = [failure.message.strip().partition("\n")[0][:60], failure.location, failure.test] if failure else []
    position = next((log.find(clue) for clue in clues if clue and clue in log), 0)
    start = log.find("\n", position - 1000, position) + 1 or position if position > 1000 else 0
    if len(log) - start <= _LOG_SHOWN:
        return log[start:]
    return f"{log[start : start + _LOG_SHOWN // 2]}\n[... cut ...]\n{check.output}"


def readable_patch(patch: str, is_needless: Callable[[str], bool] = is_lock_file) -> str:
    """Without the contents of secret-looking, binary and needless files."""
    parts = []
    for part in re.split(r"^(?=diff --git )", patch, flags=re.MULTILINE):
        header = part.partition("\n")[0]
        names = [name.strip('"') for name in header.split()[2:]] if header.startswith("diff --git ") else []
        is_noise = "\nGIT binary patch\n" in part or any(map(is_needless, names))
        parts.append(f"{header}\n[contents left out]\n" if is_noise or any(map(looks_secret, names)) else part)
    return "".join(parts)
