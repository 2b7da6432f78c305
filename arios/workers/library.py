"""`arios work` for Python programs, on this machine or on workers."""

from collections.abc import Mapping, Sequence
from typing import Any

from arios.backlog.preview import preview
from arios.backlog.starting import prepare_night, read_backlog, start_night, without_done_on_branch
from arios.loading.validation import validate_model
from arios.runner.library import StrPath, checked, locate_project
from arios.runner.session import Frontend
from arios.schema.config import RunOptions
from arios.schema.errors import InvalidInput
from arios.schema.report import Report
from arios.workers.choosing import choose_crew, work_settings

_OWN_OPTIONS = ("branch", "checkpoint", "by_section", "bySection", "temporal", "queue", "remote")


def work_backlog(
    cwd: StrPath,
    backlog: StrPath | Sequence[str],
    options: RunOptions | Mapping[str, Any] | None = None,
    **flags: Any,
) -> Report:
    """Work through a backlog, as `arios work` does. `backlog` is a path or a list of tasks.

    Flags go in `options` or as keywords, such as `jobs=2` or `branch="night"`.
    """
    given = (options.model_dump(exclude_unset=True) if isinstance(options, RunOptions) else dict(options or {})) | flags
    own = {name: given.pop(name) for name in _OWN_OPTIONS if name in given}
    run_options = validate_model(RunOptions, given, "options")
    if foreign := [name for name in ("only", "isolate", "revert") if getattr(run_options, name)]:
        raise InvalidInput(f"`work` has no option {foreign[0]}. Leave it out.")
    location = locate_project(cwd)
    settings = work_settings(own, location)
    if isinstance(backlog, Sequence) and not isinstance(backlog, str):
        loaded = read_backlog(location, None, backlog, settings)
    else:
        loaded = read_backlog(location, str(backlog), [], settings)
    if run_options.dry_run:
        return preview(without_done_on_branch(location, loaded, settings), location.project)
    definition = prepare_night(location, loaded, settings, run_options)
    return checked(start_night(location, definition, choose_crew, Frontend()).report)
