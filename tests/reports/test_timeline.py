from arios.reports.timeline import Timeline
from arios.schema.report import Feedback, StepTry
from arios.schema.results import RecoveryAttempt, RecoveryResult
from tests.reports.samples import checkpoint, report, step


def between(start, end):
    return {"started_at": f"2026-01-14T{start}Z", "finished_at": f"2026-01-14T{end}Z"}


def rows(timeline):
    return [row for lane in timeline.lanes for row in lane.rows]


def test_rows_follow_the_run_and_bars_its_timestamps():
    tries = [StepTry(**between("02:00:00", "02:00:03")), StepTry(passed=True, **between("02:00:03", "02:00:15"))]
    attempt = RecoveryAttempt(attempt=1, outcome="fixed", **between("02:00:15", "02:00:27"))
    result = checkpoint(
        phase="main", recovery=RecoveryResult(fixed=True, attempts=[attempt]), **between("02:00:24", "02:00:27")
    )
    loop = Feedback(step_id="build", action="retry", to_step="build", loop=1, feedback="")
    timeline = Timeline(report(steps=[step(tries=tries)], checkpoints=[result], feedback_history=[loop]))
    assert [(row.kind, list(timeline.bars(row))) for row in rows(timeline)[:5]] == [
        ("step", [(0, 10, "failed"), (10, 40, "passed")]),
        ("loop", []),
        ("checkpoint", [(50, 0.6, "failed")]),
        ("attempt", [(50, 40, "fixed")]),
        ("checkpoint", [(80, 10, "passed")]),
    ]


def test_a_night_spent_waiting_is_cut_from_the_axis():
    times = between("02:00:00", "02:00:10"), between("10:00:10", "10:00:20")
    steps = [step(tries=[StepTry(passed=True, **one)]) for one in times]
    timeline = Timeline(report(steps=steps, finished_at=times[1]["finished_at"]))
    assert timeline.paused_seconds == 8 * 3600
    assert [next(timeline.bars(row))[:2] for row in rows(timeline)] == [(0, 50), (50, 50)]


def test_folding_hides_no_step():
    steps = [step(f"s{n}", "failed" if n % 700 == 2 else "passed", phase=f"p{n}") for n in range(2000)]
    shown = []
    assert len(rows(Timeline(report(steps=steps)))) < 20
    for row in rows(Timeline(report(steps=steps))):
        shown += [steps[number] for number in row.subject] if row.kind == "steps" else [row.subject]
        assert row.kind == "step" or {steps[number].status for number in row.subject} == {"passed"}
    assert shown == steps
