"""`file` and `url` checks."""

import codecs
import os

from arios.checkpoint.outcome import CheckOutcome, failed, unmet_content
from arios.process.workdir import Workdir
from arios.schema.checkpoint import Check

_URL_TIMEOUT = 10.0
_LARGEST_FILE = 64 * 1024 * 1024
_BODY_SHOWN = 2000


def check_file(workdir: Workdir, check: Check) -> CheckOutcome:
    path = workdir.folder(check.cwd) / (check.file or "")
    shown = os.path.relpath(path, workdir.project)
    if not check.exists:
        is_there = os.path.lexists(path)
        return failed("missing_output", f"{shown} exists, and must not", shown) if is_there else CheckOutcome()
    if not os.path.exists(path):
        return failed("missing_output", f"{shown} does not exist", shown)
    if not (check.contains or check.matches or check.min_lines):
        return CheckOutcome()
    if not path.is_file():
        return failed("missing_output", f"{shown} is not a file, so its content can't be checked", shown)
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE)
    except OSError as error:
        return failed("permission", f"{shown} can't be read: {error.strerror}", shown)
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")
    lines = text.count("\n") + (bool(text) and not text.endswith("\n"))
    if lines < (check.min_lines or 0):
        return failed("missing_output", f"{shown} has {lines} lines, fewer than {check.min_lines}", shown)
    unmet = unmet_content(check, text)
    return failed("missing_output", f"{shown} {unmet}", shown) if unmet else CheckOutcome()


def check_url(workdir: Workdir, check: Check) -> CheckOutcome:
    from arios.checkpoint.probe import fetch

    with_body = bool(check.contains or check.matches)
    response = fetch(workdir.supervisor, check.url or "", check.timeout or _URL_TIMEOUT, with_body)
    body = workdir.redactor.text(response.body)[:_BODY_SHOWN]
    if response.status is None:
        return failed("not_ready", f"GET {check.url} {response}")
    if not response.has_status(check.status):
        wanted = " or ".join(map(str, check.status)) or "2xx or 3xx"
        message = f"GET {check.url} {response}, not {wanted}"
        return failed("runtime_error" if response.status >= 500 else "missing_output", message, output=body)
    unmet = unmet_content(check, response.body)
    return failed("missing_output", f"The response of {check.url} {unmet}", output=body) if unmet else CheckOutcome()
