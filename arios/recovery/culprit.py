"""Has the culprit of a red checkpoint searched for, within the time allowed, and records the result."""

import math
import posixpath
import time
from functools import partial

from arios.experiments.culprit import reasons
from arios.experiments.culprit.dependencies import Dependencies
from arios.experiments.culprit.finding import Finding
from arios.experiments.culprit.history import History, Point
from arios.experiments.culprit.hunks import Hunk, lines_of
from arios.experiments.culprit.outcomes import Symptoms
from arios.experiments.culprit.search import Search
from arios.experiments.lab import Lab
from arios.project.paths import is_lock_file
from arios.recovery.context import RunContext
from arios.recovery.experimenter import has_outside_server, may_run_again
from arios.recovery.run_points import uncommitted_points
from arios.schema.base import format_duration
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.definition import Checkpoint
from arios.schema.errors import CopyError, OutOfTime
from arios.schema.events import CulpritSearched
from arios.schema.results import Culprit, CulpritHunk, Verification
from arios.workspace.copies.lending import borrow_copy
from arios.workspace.git import GitError
from arios.workspace.snapshot import printable
from arios.workspace.substitution import File

_LEAST_SECONDS = 60.0
# A revert may uncover failures that a crash had hidden, and a wider one then needs another run.
_WHOLE_RUNS_ON_REQUEST = 4
_MOST_HUNKS = 50
_MOST_SUSPECTS = 100
_MOST_LINES_SHOWN = 20
_LONGEST_LINE = 300


def search_within_recovery(
    context: RunContext, checkpoint: Checkpoint, config: CheckpointConfig, red: Verification, snapshot: str | None
) -> None:
    """Searches once for each time that the checkpoint is red. Without a `snapshot`, it takes the tree as it is."""
    seconds = context.settings.recovery.bisect_time
    if seconds is None:
        seconds = max(_LEAST_SECONDS, 3 * sum(check.duration_seconds for check in red.result.checks))
    is_allowed = may_run_again(checkpoint, config) and not config.starts_processes and context.recorder.journal
    if not seconds or not is_allowed or context.state.checkpoint(checkpoint.id).search:
        return
    if deadline := context.workdir.supervisor.deadline:
        seconds = min(seconds, (deadline - time.monotonic()) / 2)  # The rest is for the repair.
    search_for_culprit(context, checkpoint, config, red, snapshot or context.workspace.snapshot(), seconds)


def search_for_culprit(
    context: RunContext,
    checkpoint: Checkpoint,
    config: CheckpointConfig,
    red: Verification,
    snapshot: str,
    seconds: float = math.inf,
) -> None:
    history = History(context.workspace, context.workdir.supervisor, snapshot)
    try:
        finding = _find(context, checkpoint, config, red, history, seconds)
    except (CopyError, GitError) as error:
        finding = Finding(note=f"The cause was not searched for. {error}")
    searched = CulpritSearched(
        gate=checkpoint.id,
        culprit=_culprit(context, history, finding),
        detail=finding.note and printable(finding.note),
        suspects=[point.id for point in finding.suspects[:_MOST_SUSPECTS] if point.is_commit],
    )
    context.recorder.record(searched)


def _find(
    context: RunContext,
    checkpoint: Checkpoint,
    config: CheckpointConfig,
    red: Verification,
    history: History,
    seconds: float,
) -> Finding:
    definition = context.state.definition
    deadline = time.monotonic() + seconds
    failures = Symptoms(red).failures.values()
    if not failures:
        return Finding()
    if has_outside_server(context, config) and not config.starts_processes:
        return Finding(note=reasons.OUTSIDE_SERVER)
    if packages := Dependencies(history).not_installed(failures):
        return Finding(note=reasons.not_installed(packages))
    limit = definition.good or definition.base
    limit_name = limit.name if limit else None
    commits = history.commits(history.head, limit.commit if limit else None) if history.head else []
    points = [*uncommitted_points(context.state, history), *commits]
    is_asked = definition.command == "bisect"
    if len(points) < 2:
        return _without_history(history, points[0], limit_name, is_asked)
    journal = context.recorder.journal
    last_passed = journal.green_commit(checkpoint.name) if journal else None
    hints = {history.head, last_passed, commits[-1].id if limit and commits else None}

    tell = partial(_tell, context)
    tell(f"trying what fails on older trees, in a work copy{_for_at_most(seconds)}")
    supervisor = context.workdir.supervisor
    of_run = supervisor.deadline
    with borrow_copy(context.location, context.workdir) as copy:
        lab = Lab(copy, context.files, checkpoint, config)
        search = Search(lab, history, red, tell, deadline, whole_runs=_WHOLE_RUNS_ON_REQUEST if is_asked else 1)
        try:
            supervisor.deadline = of_run if math.isinf(seconds) else deadline
            search.run(points, set(filter(None, hints)), limit_name)
        except OutOfTime:
            search.note_time_is_up(_limit(seconds))
        finally:
            supervisor.deadline = of_run
    return search.finding


def _without_history(history: History, only: Point, good: str | None, is_asked: bool) -> Finding:
    if history.is_cut_off(only):
        return Finding(note=reasons.SHALLOW)
    if good:
        return Finding(note=f"Nothing has changed since {good}, so it fails there too.")
    return Finding(note="There is no earlier commit to compare with." if history.head or is_asked else None)


def _tell(context: RunContext, text: str) -> None:
    context.recorder.note("progress", f"Looking for the cause: {text}")


def _limit(seconds: float) -> str:
    if math.isinf(seconds):
        return "its time (--max-time)"
    return f"its {format_duration(math.ceil(seconds))} (recovery.bisect_time), a limit that `arios bisect` doesn't have"


def _for_at_most(seconds: float) -> str:
    return "" if math.isinf(seconds) else f", for at most {format_duration(math.ceil(seconds))}"


def _culprit(context: RunContext, history: History, finding: Finding) -> Culprit | None:
    bad, good, revert = finding.bad, finding.good, finding.revert
    if not bad or not good:
        return None
    hunks: list[Hunk] = []
    patch_path = None
    if revert:
        hunks = revert.hunks if finding.revert_passes else [*revert.hunks, *revert.conflicts]
    if revert and finding.offers_patch:
        patch_path = context.files.new("patches", "revert", ".patch")
        context.workspace.write_patch(history.now, revert.overlay.snapshot, context.files.folder / patch_path)
    hidden = context.state.definition.hidden
    hunks = [hunk for hunk in hunks if str(context.checkout.root / hunk.path) not in hidden]
    # The first one is the annotation's place, and a manifest says more than its lock file.
    hunks.sort(key=lambda hunk: (is_lock_file(hunk.path), hunk.path, hunk.start))
    shown = context.redactor.text
    return Culprit(
        commit=bad.id if bad.is_commit else None,
        subject=shown(printable(bad.subject))[:_LONGEST_LINE],
        author=bad.author and shown(printable(bad.author))[:_LONGEST_LINE],
        step=bad.step,
        last_green=good.id if good.is_commit else history.head if _is_head(history, good) else None,
        hunks=[_place(context, hunk, revert.files.get(hunk.path)) for hunk in hunks[:_MOST_HUNKS] if revert],
        revert_patch_path=patch_path,
        revert_passes=finding.revert_passes,
    )


def _is_head(history: History, snapshot: Point) -> bool:
    return bool(history.head) and not history.uncommitted(snapshot.id)


def _place(context: RunContext, hunk: Hunk, file: File | None) -> CulpritHunk:
    lines = []
    for sign, side in (("-", hunk.removed), ("+", hunk.added)):
        # Redacted whole, since a secret may span lines.
        text = context.redactor.text(b"".join(side).decode(errors="replace"))
        lines += [sign + line[:_LONGEST_LINE] for line in text.splitlines()[:_MOST_LINES_SHOWN]]
    return CulpritHunk(
        file=printable(posixpath.relpath(hunk.path, context.location.project_dir or ".")),
        line=min(hunk.start + 1, len(lines_of(file))) or None,
        text="\n".join(lines),
    )
