"""The list that `arios runs` prints."""

from collections.abc import Sequence

from arios.reports.terminal import Line, one_line, safe_line
from arios.reports.verdict import count, local_time
from arios.reports.view import View
from arios.schema.report import RunSummary

Listed = Sequence[tuple[RunSummary, View]]

_SHORT_ID = 6
_ROWS_BELOW = 5
_WIDEST_STATE = len("needs review")


def run_rows(listed: Listed) -> list[list[str]]:
    """A table with one line for each run, for a pipe."""
    rows = [["RUN", "STARTED (UTC)", "COMMAND", "STATUS", "NAME", "CAUSE"]]
    for run, view in listed:
        status = view.verdict + (", archived" if run.archived else "")
        rows.append([run.run_id, run.started_at[:19].replace("T", " "), run.command, status, run.name, view.cause])
    return rows


def run_lines(listed: Listed, width: int, height: int | None) -> list[Line]:
    """For a terminal. With a `height`, the runs that would push the newest off the screen are only counted."""
    lines: list[Line] = []
    shown = 0
    for run, view in listed:
        entry = _entry(run, view, width)
        if shown and height and len(lines) + len(entry) > height - _ROWS_BELOW:
            break
        lines += entry
        shown += 1
    notes = [f"`arios report {listed[0][0].run_id[:_SHORT_ID]}` shows a run."]
    if any(view.needs_person for _, view in listed[:shown]):
        notes.insert(0, "! marks what waits for you.")
    if shown < len(listed):
        notes.append(f"`arios runs list` adds {count(len(listed) - shown, 'older run')}.")
    return [*lines, Line(""), Line(" ".join(notes), "faint")]


def _entry(run: RunSummary, view: View, width: int) -> list[Line]:
    mark = "!" if view.needs_person else " "
    started = local_time(run.started_at, "%b %d %H:%M")
    start = f"{mark} {run.run_id[:_SHORT_ID]}  {started}  {view.state:{_WIDEST_STATE}}  "
    subject = f"{'(archived) ' if run.archived else ''}{run.command} {view.task}"
    cause = [Line(f"    {_cut(view.cause, width - 4)}", "faint")] if view.cause else []
    return [Line(start + _cut(subject, width - len(start)), view.tone), *cause]


def _cut(text: str, width: int) -> str:
    return one_line(safe_line(text), max(width, 20))
