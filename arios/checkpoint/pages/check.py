"""Runs a `page` check. The browser is driven by a process of its own, so that it is stopped like any command."""

import sys
from pathlib import Path

from pydantic import ValidationError

from arios.checkpoint.outcome import CheckOutcome
from arios.checkpoint.pages.browsers import HOW_TO_GET_ONE, installed_browser, what_pages_lack
from arios.checkpoint.pages.visits import LOAD_SECONDS, PageError, Visit, VisitOrder
from arios.diagnosis.paths import Paths, frame
from arios.process.command import Command
from arios.process.text import last_line
from arios.process.workdir import Workdir
from arios.schema.checkpoint import Check, CheckpointConfig
from arios.schema.errors import RunFailed
from arios.schema.results import Failure

_BROWSER_SECONDS = 90.0
"""For starting the browser, the screenshot and closing."""
_TEXT_SHOWN = 2000


def check_page(workdir: Workdir, config: CheckpointConfig, check: Check, log: Path) -> CheckOutcome:
    if lack := what_pages_lack():
        raise RunFailed("check_failed", "; ".join(lack))
    order = VisitOrder(check=check.model_copy(update={"cwd": None, "env": {}}), browser=installed_browser())
    command = Command(
        [sys.executable, "-P", "-m", "arios.checkpoint.pages.visitor"],
        workdir.project,
        workdir.environment(workdir.project, {}),
        (check.timeout or LOAD_SECONDS) + _BROWSER_SECONDS,
        stdin=order.model_dump_json().encode(),
        capture=None,
        split_stderr=True,
    )
    ran = workdir.run(command)
    try:
        visit = Visit.model_validate_json(ran.output)
    except ValidationError:
        cause = ran.error(command.timeout) or "gave no answer"
        said = last_line(ran.stderr.decode(errors="replace"))
        message = f"the browser {cause}" + (f": {said}" if said else "")
        visit = Visit(errors=[PageError(category="timeout" if ran.timed_out else "unknown", message=message)])
    if visit.launch_error:
        # No change to the project could mend this, so it must not reach an agent.
        raise RunFailed("check_failed", f"The browser can't start ({visit.launch_error}); {HOW_TO_GET_ONE}.")
    return _outcome(workdir, Paths(workdir.project, workdir.folder(config.cwd)), visit, log)


def _outcome(workdir: Workdir, paths: Paths, visit: Visit, log: Path) -> CheckOutcome:
    redacted = workdir.redactor.text
    text = redacted(visit.text)
    lines = [*visit.console, *(line for error in visit.errors for line in error.lines())]
    # No redaction reaches into a picture.
    shows_secret = text != visit.text
    if shows_secret:
        lines.append("No screenshot was kept, because the page shows a secret.")
    shown = f"The page's text:\n{text[:_TEXT_SHOWN]}" if text.strip() else "The page shows no text."
    output = "\n".join([*map(redacted, lines), shown, ""])
    log.write_text(output, encoding="utf-8", errors="replace")
    screenshot = log.with_suffix(".png")
    screenshot.unlink(missing_ok=True)
    is_kept = visit.screenshot and not shows_secret
    if is_kept:
        screenshot.write_bytes(visit.screenshot)
    failures = [_failure(paths, error) for error in visit.errors]
    error = failures[0].first_line if failures else None
    return CheckOutcome(error, failures, output=output[-4000:], log=log, screenshot=screenshot if is_kept else None)


def _failure(paths: Paths, error: PageError) -> Failure:
    frames = [frame(_file_behind(place.address), str(place.line or "") or None) for place in error.places]
    file, line = paths.locate([each for each in frames if paths.may_be_source(each.path)], paths.origin)
    is_elsewhere = error.places and not file
    message = f"{error.message} (at {error.places[0]})" if is_elsewhere else error.message
    return Failure(category=error.category, message=message, file=file, line=line, tool="browser")


def _file_behind(address: str) -> str:
    """A guess, which counts only if the project has such a file. The server may render the page itself."""
    return f"{address}index.html" if address.endswith("/") else address
