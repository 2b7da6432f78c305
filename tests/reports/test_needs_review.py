"""A run that needs review says so in every format, and gets no green tick."""

import json
from xml.etree import ElementTree

import pytest

from arios.journal.folding import apply_event
from arios.journal.state import RunState
from arios.reports.build import build_report
from arios.reports.formats import render
from arios.reports.github import annotations
from arios.reports.merge import merge_reports
from arios.reports.summary import summary_lines
from arios.schema import events as e
from arios.schema.config import RunOptions, Settings
from arios.schema.definition import RunDefinition
from arios.schema.plan import Plan
from arios.schema.results import RecoveryAttempt, ReviewFinding, Verification
from tests.reports.samples import GREEN_ENDS, HOSTILE, checkpoint, report

FINDING = ReviewFinding(rule="gutted", message="returns a constant", file="src/a.js", line=7)
OTHER = ReviewFinding(rule="no_change", message="nothing was done")


def amber(status="recovered", finding=FINDING, **fields):
    return report(status, review=[finding], unverified=[str(finding)], checkpoints=[checkpoint()], **fields)


@pytest.mark.parametrize("status", [end[0] for end in GREEN_ENDS])
def test_every_format_says_it_and_names_the_place_once(status):
    document = amber(status, project_dir="web")
    lines, markdown, page = summary_lines(document), render(document, "markdown"), render(document, "html")
    assert lines[-1].startswith(f"needs review ({status})")
    assert markdown.startswith(f"## 🟠 arios: needs review ({status})")
    assert '<header id="verdict" class="card verdict warn">' in page
    assert "<h1>Needs review" in page
    assert [text.count(FINDING.message) for text in ("\n".join(lines), markdown, page)] == [1, 1, 1]

    suite = ElementTree.fromstring(render(document, "junit"))[0]
    assert [case.find("skipped").text[:12] for case in suite.iter("testcase")] == ["needs review", "gutted: src/"]
    [result] = json.loads(render(document, "sarif"))["runs"][0]["results"]
    assert (result["ruleId"], result["level"]) == ("gutted", "warning")
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "web/src/a.js"
    assert [line.partition("::")[2].partition("::")[0] for line in annotations(document)] == [
        f"warning title=arios%3A needs review ({status})",
        "warning file=web/src/a.js,line=7,title=needs review%3A gutted",
    ]


def test_a_findings_text_stays_text():
    document = amber(finding=ReviewFinding(rule=HOSTILE, message=HOSTILE, file=HOSTILE))
    assert "<script>" not in render(document, "html")
    assert ElementTree.fromstring(render(document, "junit")).get("failures") == "0"
    for text in (render(document, "markdown"), "\n".join(summary_lines(document))):
        assert not any(line.lstrip().startswith("::") for line in text.splitlines())
    assert all(line.startswith("::warning ") and "\n" not in line for line in annotations(document))


def test_one_job_that_needs_review_makes_the_merged_verdict_amber(tmp_path):
    jobs = {"api": report(verified=True), "web": amber(project_dir="web")}
    for name, document in jobs.items():
        (tmp_path / f"{name}.json").write_text(render(document, "json"))
    merged, _ = merge_reports(sorted(tmp_path.glob("*.json")))
    assert (merged.exit_code, merged.verified, [job.needs_review for job in merged.jobs]) == (0, False, [False, True])
    assert merged.unverified == ["gutted: web/src/a.js:7: returns a constant"]
    assert "| web | 🟠 needs review (recovered) | no |" in render(merged, "markdown")
    assert summary_lines(merged)[-1].startswith("needs review (recovered): 2 of 2 jobs passed, and 1 needs review.")


def folded(*events):
    plan = Plan.model_validate({"steps": [{"id": "s", "run": "true"}]})
    definition = RunDefinition(command="execute", plan=plan, settings=Settings(), options=RunOptions())
    state = RunState(e.RunStarted(run_id="r", project_dir=".", definition=definition))
    for event in events:
        apply_event(state, event)
    return build_report(state)


def test_a_steps_findings_replace_only_its_own_earlier_ones():
    first = [e.Reviewed(step_id="s", findings=[FINDING]), e.Reviewed(source="reviewer", findings=[OTHER])]
    assert folded(*first).review == [FINDING, OTHER]
    assert folded(*first, e.Reviewed(step_id="s", findings=[])).review == [OTHER]


@pytest.mark.parametrize(
    ("end", "review"),
    [
        (e.GateSettled(gate="g", outcome="fixed"), [OTHER]),
        (e.RecoveryKept(), [OTHER]),
        (e.RestoreFinished(scope="recovery"), []),
    ],
)
def test_the_last_kept_attempts_findings_count_if_its_change_stays(end, review):
    verification = Verification(result=checkpoint())
    kept = {"snapshot": "s", "verification": verification}
    attempts = [
        e.AttemptFinished(gate="g", attempt=RecoveryAttempt(attempt=1, review=[finding]), **fields)
        for finding, fields in ((FINDING, kept), (OTHER, kept), (FINDING, {}))
    ]
    assert folded(e.RecoveryStarted(gate="g", **kept), *attempts, end).review == review
