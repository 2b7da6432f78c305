"""Reads the files that a report names: redacted, and never from outside their folder."""

import os
import stat
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from arios.process.redaction import Redactor
from arios.reports.paths import is_plain_relative, named_documents
from arios.schema.report import Report

REDACTED = "redacted"


def open_inside(folder: Path, name: str) -> BinaryIO | None:
    """The regular file `name`, reached through no symlink; None if there is no such file."""
    if not is_plain_relative(name):
        return None
    *parents, leaf = name.split("/")
    try:
        with ExitStack() as opened:
            parent = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            opened.callback(os.close, parent)
            for part in parents:
                parent = os.open(part, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
                opened.callback(os.close, parent)
            descriptor = os.open(leaf, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
    except OSError:
        return None
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        return os.fdopen(descriptor, "rb")
    os.close(descriptor)
    return None


def write_atomically(path: Path, text: str) -> None:
    aside = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(aside, "x", encoding="utf-8", errors="replace", newline="") as file:
            file.write(text)
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


class ReportFiles:
    """The files of a report folder, or of a run's private folder. With no folder, every file is missing."""

    def __init__(self, folder: Path | None, redactor: Redactor | None = None) -> None:
        self._folder = folder
        self._given_redactor = redactor
        self._documents: dict[str, str | None] = {}

    @cached_property
    def _redactor(self) -> Redactor:
        return self._given_redactor or Redactor()

    def open(self, name: str) -> BinaryIO | None:
        return open_inside(self._folder, name) if self._folder else None

    def document(self, name: str) -> str | None:
        """A debug plan or patch, redacted."""
        if name not in self._documents:
            from arios.reports.secrets import redact_document

            text = self._read(f"{REDACTED}/{name}" if self._has_redacted_copy(name) else name)
            self._documents[name] = text and redact_document(name, text, self._redactor)
        return self._documents[name]

    def was_altered(self, name: str) -> bool:
        from arios.reports.secrets import MARK

        return (self.document(name) or "").startswith(MARK)

    def keep_redacted(self, name: str) -> None:
        """Stores the redacted form beside the exact one, for later readers, who may not know the run's secrets."""
        if self._folder and self.was_altered(name):
            copy = self._folder / REDACTED / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(copy, self.document(name) or "")

    def head(self, name: str, limit: int) -> str | None:
        """The start of a debug plan or patch."""
        text = self.document(name)
        if text is None or len(text) <= limit:
            return text
        return f"{text[:limit]}\n… {len(text) - limit:,} more characters in the file"

    def tail(self, name: str, limit: int) -> str | None:
        """The end of a log, as plain text."""
        from arios.process.text import plain_text

        if not (file := self.open(name)):
            return None
        with file:
            skipped = file.seek(max(file.seek(0, os.SEEK_END) - limit, 0))
            text = self._redactor.text(plain_text(file.read(limit)))
        return f"… {skipped:,} earlier bytes are in the file\n{text}" if skipped else text

    def marked(self, report: Report) -> Report:
        """`report`, saying which of its patches redaction altered."""
        altered = {name for name in named_documents(report) if self.was_altered(name)}
        if not altered:
            return report
        checkpoints = []
        for result in report.checkpoints:
            if recovery := result.recovery:
                attempts = [
                    attempt.model_copy(update={"patch_replayable": False}) if attempt.patch_path in altered else attempt
                    for attempt in recovery.attempts
                ]
                recovery = recovery.model_copy(update={"attempts": attempts})
            checkpoints.append(result.model_copy(update={"recovery": recovery}))
        warning = f"Not replayable, since secrets in them were redacted: {', '.join(sorted(altered))}"
        warnings = list(dict.fromkeys([*report.warnings, warning]))
        return report.model_copy(update={"checkpoints": checkpoints, "warnings": warnings})

    def _has_redacted_copy(self, name: str) -> bool:
        if not self._folder or not is_plain_relative(name):
            return False
        try:
            return (self._folder / REDACTED / name).lstat().st_mtime_ns >= (self._folder / name).lstat().st_mtime_ns
        except OSError:
            return False

    def _read(self, name: str) -> str | None:
        if not (file := self.open(name)):
            return None
        with file:
            return file.read().decode(errors="replace")
