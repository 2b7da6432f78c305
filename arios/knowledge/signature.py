"""Names a failure by what stays the same each time it happens."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from arios.knowledge.items import digest
from arios.process.text import plain_text
from arios.schema.results import CheckpointResult, CheckResult, Failure

_LONGEST_LINE = 500
_WHOLE_OUTPUT = 3000
"""An output tail longer than this may have been cut, at a point that moves with the length of its paths."""
_LAST_LINES = 15

_PATH_PART = r"[^\s\"'`:,;()\[\]<>/]"
_SYSTEM_FOLDERS = "home|Users|root|usr|opt|var|srv|mnt|nix|private|github|builds|workspaces?|Library|Volumes"
_TIME_UNIT = r"(?:[nuµμm]?s|msecs?|secs?|(?:milli|micro|nano)?seconds?|mins?|minutes?)"
# Compiled on first use, which a green run never comes to.
_VOLATILE = [
    (r"\b\d{4}[-/]\d\d[-/]\d\d[T _]\d\d[:_-]\d\d(?:[:_-]\d\d)?(?:[._,]\d+)?(?:Z|[+-]\d\d:?\d\d)?", "<time>"),
    (r"\b(?:mon|tue|wed|thu|fri|sat|sun),? (?:\w{3} +\d\d?|\d\d? \w{3})\b", "<time>"),
    (r"(?<![\w:.])\d\d?:\d\d:\d\d(?:[.,]\d+)?(?: ?[ap]m\b)?", "<time>"),
    (r"(?<![\d.])1[5-9]\d{8}(?:\d{3}){0,3}(?:\.\d+)?(?!\d)", "<time>"),
    (rf"(?<![\w.])(?:\d\d?[hm] ?){{0,2}}\d+(?:\.\d+)? ?{_TIME_UNIT}\b", "<duration>"),
    (r"\b(duration\w*|elapsed\w*|took|time)\b[\"':= ]+\d[\d.]*", r"\1 <duration>"),
    (r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", "<id>"),
    (r"\b0x[0-9a-f]{6,}", "<address>"),
    (r"(?<![a-z0-9])(?=[a-f]{0,63}\d)(?=\d{0,63}[a-f])[0-9a-f]{7,}(?![a-z0-9])", "<id>"),
    (r"(?<![a-z])(te?mp)(?:[._-](?=\w{0,30}\d)\w+|\.\w{10}\b|(?<=tmp)[a-z0-9_]{8}\b)", r"\1<id>"),
    (r"(?:\blocalhost|\b\d{1,3}(?:\.\d{1,3}){3}|\[[0-9a-f:]{2,}\]|::1?|(?<!\S)(?=:\d)):\d{2,5}\b", "<socket>"),
    (r"'(?:localhost|[\d.:]*)', \d{2,5}\b", "<socket>"),
    (r"(://[\w.-]{1,255}):\d+", r"\1"),
    (r"\b(port|p?pid|process|thread|goroutine|worker|seed|node(?=:))[\"':= #(\[]{0,4}\d+", r"\1 <number>"),
    (r"(thread '[^']{0,200}') \(\d+\)|==\d+==|\[gw\d+\]|\[ *\d+%\]", r"\1"),
    (r"\d+ (killed|segmentation fault|aborted|terminated)", r"\1"),
    (r"\b([a-z][\w.-]{0,60})\[\d{3,}\]:", r"\1:"),
    (r"(\.[a-z]\w{0,9}|[\]>]|makefile)(?::\d+(?::\d+)?|\(\d+, ?\d+\))", r"\1"),
    (r"\b(lines?|col|column)[: ]+\d+(?:[:-]\d+)?|\(\d+:\d+\)$", r"\1"),
    (r"^[>\s]*\d+(?: ?[|│]|:\d+\b|\))", ""),
    (r"^\s*((?:not )?ok) \d+", r"\1"),
]
_TELLING = re.compile(r"error|fail|fatal|exception|panic|expect|assert|cannot|can't|denied|missing|not ", re.IGNORECASE)
_NAMES_ITS_CAUSE = {"missing_dependency", "command_not_found", "permission", "port_in_use", "missing_output"}


def failure_signature(result: CheckpointResult, project: Path) -> str:
    """The same for the same failures, wherever, whenever and in whatever order they happen."""
    return digest(sorted(set(_facts(result, Masker(project)))))


class Masker:
    """Hides the parts of a message that differ between two occurrences of one failure."""

    def __init__(self, project: Path) -> None:
        folders = {project.absolute(), project.resolve()} - {Path("/")}
        spellings = {spelling for folder in folders for spelling in (str(folder), quote(bytes(folder)))}
        self._project = re.compile(rf"(?:file://)?(?<![\w.])(?:{_any_of(spellings)})(?:/|(?![\w.-]))")
        temporary = _any_of({tempfile.gettempdir(), "/tmp", "/var/tmp", "/var/folders", "/dev/shm"})
        self._temporary = re.compile(rf"(?<![\w.])(?:/private)?(?:{temporary})(?:/{_PATH_PART}+)+")
        tops = _any_of({folder.parts[1] for folder in folders})
        self._elsewhere = re.compile(rf"(?<![\w.])/(?:{_SYSTEM_FOLDERS}|{tops})/(?:{_PATH_PART}+/)*")

    def line(self, text: str) -> str:
        text = self._project.sub("", text[: _LONGEST_LINE * 4])
        text = self._elsewhere.sub("<folder>/", self._temporary.sub("<temporary>", text))
        for pattern, mask in _VOLATILE:
            text = re.sub(pattern, mask, text, flags=re.IGNORECASE)
        # Runners pad their banners and columns to a width that depends on the rest of the line.
        return " ".join(text.strip("=_⎯─- \t").split())[:_LONGEST_LINE]

    def lines(self, text: str) -> list[str]:
        return [masked for line in plain_text(text).splitlines() if (masked := self.line(line))]


def _any_of(texts: set[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"


def _facts(result: CheckpointResult, masker: Masker) -> Iterator[tuple[str, ...]]:
    errors = [failure for failure in result.failures if failure.severity == "error"] or result.failures
    for failure in errors:
        place = (masker.line(part or "") for part in (failure.check, failure.category, failure.file, failure.test))
        yield (*place, *masker.lines(failure.message))
    failed = [check for check in result.checks if check.status == "failed"]
    for check in failed:
        own = [failure for failure in errors if failure.check in (check.name, None)]
        if not any(map(_is_specific, own)):
            hung = any(failure.category in ("timeout", "not_ready") for failure in own)
            yield (masker.line(check.name), *_evidence(check, masker, hung))
    if not failed and not any(map(_is_specific, errors)):
        yield tuple(sorted(masker.lines("\n".join([*result.errors, result.output]))))


def _is_specific(failure: Failure) -> bool:
    return bool(failure.file or failure.test) or failure.category in _NAMES_ITS_CAUSE


def _evidence(check: CheckResult, masker: Masker, hung: bool) -> list[str]:
    """What tells this failure from another of the same check, when its log was not understood."""
    lines = masker.lines(check.output)
    if hung:
        # How far a counter got before the deadline is chance.
        lines = [re.sub(r"\d+", "0", line) for line in lines]
    if len(check.output) > _WHOLE_OUTPUT:
        lines = [line for line in lines[1:] if _TELLING.search(line)][-_LAST_LINES:] or lines[-_LAST_LINES:]
    # Of a check that fails in silence, only its command says anything.
    return [
        str(check.exit_code),
        *masker.lines(check.error or ""),
        *sorted(set(lines or masker.lines(check.command or ""))),
    ]
