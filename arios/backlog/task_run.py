"""Carries out one order as an ordinary run in a work copy. It is all that a worker needs, here or elsewhere."""

from collections.abc import Callable, Collection
from contextlib import suppress

from arios.backlog.orders import STEP_ID, Answer, Order
from arios.backlog.outcomes import outcome_of
from arios.executor.registry import ToolRegistry
from arios.journal.state import RunState
from arios.recovery.agent_work import work_of_run
from arios.recovery.context import RunContext
from arios.reports.verdict import total_usage
from arios.runner.isolation import IsolatedRun, IsolatedSession
from arios.runner.session import Frontend
from arios.schema import events as e
from arios.schema.errors import AriosError
from arios.schema.report import Report
from arios.schema.tasks import TaskOutcome, TaskProgress
from arios.workspace.copies.branches import export_change
from arios.workspace.git import Git
from arios.workspace.location import Location


def carry_out(order: Order, location: Location, on_progress: Callable[[TaskProgress], None]) -> Answer | None:
    """Return the answer, whose commit is then among the objects of `location`. None if a signal stopped the run."""
    follower = _Follower(on_progress)
    try:
        with IsolatedSession(location, ToolRegistry(), Frontend(follower.on_event)) as session:
            context = session.start(order.definition)
            follower.after_agent = _restorer(context, order.untouched)
            report = IsolatedRun(context, session.frontend).to_its_end().report
            return None if report.status == "interrupted" else _answer(context, report, order)
    except AriosError as error:
        return Answer(outcome=TaskOutcome(verdict="failed", errors=error.messages, signature=type(error).__name__))


class _Follower:
    def __init__(self, on_progress: Callable[[TaskProgress], None]) -> None:
        self._on_progress = on_progress
        self._activity = "starting"
        self._attempts = 0
        self._is_in_call = False
        self.after_agent: Callable[[], None] = lambda: None

    def on_event(self, event: e.Event, state: RunState) -> None:
        attempt = state.attempt_in_flight
        prefix = f"attempt {attempt.attempt}: " if attempt else ""
        match event:
            case e.AgentCalled():
                self._activity = f"{prefix}agent at work"
                self._is_in_call = True
            case e.Noted(kind="progress") if self._is_in_call:
                self._activity = f"{prefix}{event.text}"
            case e.CheckStarted():
                self._activity = f"{prefix}check {event.name}"
            case e.AgentReturned():
                self._activity = f"{prefix}judging the change"
                self._is_in_call = False
                self.after_agent()
            case _:
                return
        usage = total_usage(state.agent_calls, state.agent_returns)
        self._attempts = max(self._attempts, attempt.attempt if attempt else 0)
        progress = TaskProgress(
            run_id=state.run_id,
            activity=self._activity,
            usage=usage,
            attempts=self._attempts,
            is_waiting=isinstance(event, e.Noted),
            is_being_checked=bool(state.agent_returns) and isinstance(event, e.AgentReturned | e.CheckStarted),
        )
        self._on_progress(progress)


def _restorer(context: RunContext, names: Collection[str]) -> Callable[[], None]:
    """Return what puts the files back as they are now. An agent that only ticks its box has then changed nothing."""
    paths = [(context.location.project / name).resolve() for name in names]
    inside = [path for path in paths if path.is_relative_to(context.location.root) and not path.is_dir()]
    originals = {path: path.read_bytes() if path.exists() else None for path in inside}

    def restore() -> None:
        for path, data in originals.items():
            with suppress(OSError):  # Whatever took its place is then part of the change, and is judged.
                if data is None:
                    path.unlink(missing_ok=True)
                elif not path.is_symlink() and not (path.exists() and path.read_bytes() == data):
                    path.write_bytes(data)

    return restore


def _answer(context: RunContext, report: Report, order: Order) -> Answer:
    verification = context.last_verification
    outcome = outcome_of(report, context.state, verification, context.location.project)
    if outcome.verdict not in ("held", "obstructed"):  # Theirs are about checks that are expected to fail.
        outcome = outcome.model_copy(update={"warnings": report.warnings})
    work = work_of_run(context.state)
    if work and context.copy and order.definition.start_commit:
        if not report.success:
            _put_rejected_work_back(context)
        paths = work.paths | context.state.fixed_paths
        commit, files = export_change(context.copy, order.definition.start_commit, paths)
        outcome = outcome.model_copy(update={"commit": commit, "files": files})
    return Answer(outcome=outcome, verification=verification if report.success else None)


def _put_rejected_work_back(context: RunContext) -> None:
    """The branch of a failed task should show what its agent did, even what the verdict has rolled back."""
    git_dir = context.location.git_dir
    rolled_back = [restore.patch for restore in context.state.restores if restore.scope == "step" and restore.patch]
    if git_dir and rolled_back and not context.state.kept_attempts and STEP_ID in context.state.done:
        git = Git.plumbing(context.workdir.supervisor, context.location.root, git_dir)
        git.attempt("apply", "--whitespace=nowarn", str(context.files.folder / rolled_back[0]))
