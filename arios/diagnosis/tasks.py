"""Untangles the output of a monorepo's tasks, which run at once and put their names before their lines."""

import re
from collections import defaultdict
from collections.abc import Iterator

_NAME = r"[\w@][\w@/.-]{0,100}+"
_TASK = r"[a-z][\w-]{0,40}+(?::[\w-]{1,40}+){0,3}"
# As in `cart: `, `cart:unit: `, `packages/cart unit: `, `[cart]: ` and `[cart] `. pnpm opens a task with `$`.
_LABELLED = rf"(?m)^(\[{_NAME}\]|{_NAME}(?:[: ]{_TASK})?)(?::|\$(?= )|(?<=\]))(?: |$)"
_SURELY_A_TASK = (
    r"\[?@[\w.-]+/[\w.-]+(?:[]: ]|$)"
    # "Total tests: " and "Failed build: " begin sentences.
    r"|(?![A-Z][a-z]+ )[^: ]+[: ](?:test|build|lint|check|typecheck|type-check|dev|start)[\w:-]*$"
)
_NEVER_A_TASK = r"(?i)\W*(?:error|warn|warning|note|hint|help|info|debug|remote|fatal|std(?:out|err)|expected|actual)\b"
_OPENING = r"\$ |: (?:[>$] \S|cache (?:miss|hit|bypass)|Process started)"
_FEWEST_LINES = 3
_STUDIED_LINES = 200
_MOST_TASKS = 100
_PROBE_CHARS = 1000
_PROBE_EVERY = 8000


class Tasks:
    def __init__(self) -> None:
        self._labels: set[str] = set()

    def untangled(self, text: str) -> Iterator[tuple[str, str]]:
        """Yield each task's label with its lines, and last an empty label with all other lines."""
        if _may_hold_labels(text) or self._labels:
            self._learn(text)
            text = re.sub(_LABELLED, self._unless_stray, text)
        if not self._labels:
            yield "", text
            return
        by_label: dict[str, list[str]] = defaultdict(list)
        others = []
        for line in text.split("\n")[1:-1]:
            match = re.match(_LABELLED, line)
            if match and match[1] in self._labels:
                by_label[match[1]].append(line[match.end() :])
            else:
                others.append(line)
        for label, own in [*by_label.items(), ("", others)]:
            if own:
                yield label, "\n".join(["", *own, ""])

    def _learn(self, text: str) -> None:
        found: dict[str, list[str]] = defaultdict(list)
        for match in re.finditer(f"{_LABELLED}.*", text):
            if len(found[match[1]]) < _STUDIED_LINES:
                found[match[1]].append(_after_label(match))
        for label, endings in found.items():
            if len(self._labels) < _MOST_TASKS and len(endings) >= _FEWEST_LINES and _is_task(label, endings):
                self._labels.add(label)

    def _unless_stray(self, match: re.Match[str]) -> str:
        """Take the label off a task that printed only a line or two, and leave those lines where they are."""
        is_stray = match[1] not in self._labels and re.match(_SURELY_A_TASK, match[1])
        return "" if is_stray else match[0]


def package_of(label: str) -> str:
    """Return the name or the folder of the package whose task has this label."""
    return re.split("[: ]", label.strip("[]"))[0]


def _after_label(match: re.Match[str]) -> str:
    """Return the rest of the line, from the colon on. A label in brackets may lack that, and is given one."""
    rest = match[0][len(match[1]) :]
    return rest if rest.startswith((":", "$")) else f":{rest}"


def _may_hold_labels(text: str) -> bool:
    """Look at samples of a long text, since reading every line of a flood is slow."""
    if len(text) > 4 * _PROBE_EVERY:
        starts = [*range(0, len(text), _PROBE_EVERY), len(text) - _PROBE_CHARS]
        samples = (text[start : start + _PROBE_CHARS].partition("\n")[2] for start in starts)
        text = "\n".join(sample.rpartition("\n")[0] for sample in samples)
    for match in re.finditer(f"{_LABELLED}.{{0,20}}", text):
        is_telling = re.match(_SURELY_A_TASK, match[1]) or re.match(rf"{_OPENING}|:   |: ?$", _after_label(match))
        if is_telling and not re.match(_NEVER_A_TASK, match[1]):
            return True
    return False


def _is_task(label: str, endings: list[str]) -> bool:
    """Any program may start lines with one word. A task's lines also hold its command, or blank and indented lines."""
    if re.match(_SURELY_A_TASK, label):
        return True
    if re.match(_NEVER_A_TASK, label) or not label.islower():
        return False
    if any(re.match(_OPENING, ending) for ending in endings[:_FEWEST_LINES]):
        return True
    indented = {ending for ending in endings if ending.startswith(":   ")}
    return len(indented) >= _FEWEST_LINES and any(ending.strip() == ":" for ending in endings)
