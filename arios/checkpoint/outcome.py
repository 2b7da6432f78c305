"""What one check found."""

from dataclasses import dataclass, field
from pathlib import Path

from arios.process.command import Outcome
from arios.process.text import last_line
from arios.schema.checkpoint import Check
from arios.schema.errors import PatternTooSlow
from arios.schema.patterns import as_path_if_plain, search_pattern
from arios.schema.results import Category, Diagnosis, Failure

_LONGEST_SEARCH_SECONDS = 20.0


@dataclass(frozen=True)
class CheckOutcome:
    error: str | None = None
    """None when the check passed."""
    failures: list[Failure] = field(default_factory=list)
    diagnosis: Diagnosis = field(default_factory=Diagnosis)
    exit_code: int | None = None
    output: str = ""
    log: Path | None = None
    replay: str | None = None
    """For a result that came from a cache or an installed copy: which one, and what to change."""
    screenshot: Path | None = None
    kept_going: bool = False
    selected: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    unloadable: list[str] = field(default_factory=list)
    called: dict[str, list[int]] = field(default_factory=dict)
    """This and the four fields above it are described in `Verification`."""


def failed(category: Category, message: str, file: str | None = None, output: str = "") -> CheckOutcome:
    return CheckOutcome(message, [Failure(category=category, message=message, file=file)], output=output)


def failure_of(ran: Outcome, timeout: float) -> str | None:
    """How a command failed, with the last that it said."""
    error = ran.error(timeout)
    return error and ": ".join(filter(None, (error, last_line(ran.tail))))


def unmet_content(check: Check, text: str) -> str | None:
    """The first of `contains` and `matches` that the text doesn't satisfy."""
    text = text.replace("\r\n", "\n")
    for wanted in check.contains:
        if wanted not in text:
            return f"does not contain {wanted!r}"
    seconds = min(check.timeout or _LONGEST_SEARCH_SECONDS, _LONGEST_SEARCH_SECONDS)
    try:
        if check.matches and not search_pattern(as_path_if_plain(check.matches), text, seconds):
            return f"does not match {check.matches!r}"
    except PatternTooSlow as error:
        return f"could not be checked: {error}"
    return None
