"""`arios review` for Python programs."""

from typing import Any

from arios.reviewing.preparation import ReviewRequest, prepare_review
from arios.reviewing.run import start_review
from arios.runner.library import StrPath, checked, locate_project, options_of
from arios.runner.session import Frontend
from arios.schema.plan import DEFAULT_CHECKPOINT
from arios.schema.report import Report

_FLAGS = ("require_verified", "allow_test_edits", "reviewer", "max_time", "sandbox", "notify", "report_dir")


def review(
    cwd: StrPath,
    checkpoint: StrPath | None = None,
    *,
    base: str | None = None,
    staged: bool = False,
    no_checks: bool = False,
    **flags: Any,
) -> Report:
    """Judge a change, as `arios review` does. Its other flags are keywords, such as `require_verified=True`."""
    options = options_of("review", flags, _FLAGS)
    location = locate_project(cwd)
    request = ReviewRequest(str(checkpoint or DEFAULT_CHECKPOINT), base, staged, no_checks)
    return checked(start_review(location, prepare_review(request, location, options), Frontend()).report)
