import json

import jsonschema
import pytest
from junitparser import JUnitXml

from arios.reports.formats import FORMATS, render
from arios.reports.merge import merge_reports
from arios.reports.schemas import json_schema
from arios.schema.report import Usage
from tests.reports.samples import RED_ENDS, checkpoint, failure, red, repaired, report, step


def save(folder, **jobs):
    for name, document in jobs.items():
        (folder / name).mkdir(parents=True)
        (folder / name / "report.json").write_text(document if isinstance(document, str) else render(document, "json"))
    return [folder / name for name in jobs]


def assert_red_everywhere(merged):
    assert (merged.status, merged.exit_code, merged.verified) == ("failed", 1, False)
    assert JUnitXml.fromstring(render(merged, "junit").encode()).failures
    assert json.loads(render(merged, "sarif"))["runs"][0]["results"][0]["level"] == "error"


def test_green_jobs_merge_to_the_strongest_status_and_sum_their_cost(tmp_path):
    paid = report("flaky", verified=True, usage=Usage(agent_calls=2, cost_usd=0.1))
    jobs = save(tmp_path, a=report(verified=True), b=paid, c=paid, d=repaired())
    (tmp_path / "d/patches").mkdir()
    (tmp_path / "d/patches/1.patch").write_text("+the fix\n")
    assert (merge_reports(jobs[:3])[0].status, merge_reports(jobs[:3])[0].verified) == ("flaky", True)
    merged, folder = merge_reports(jobs)
    assert (merged.status, merged.exit_code, merged.verified) == ("recovered", 0, False)
    assert (merged.usage.agent_calls, merged.usage.cost_usd) == (4, 0.2)
    assert "+the fix" in render(merged, "markdown", folder)
    assert JUnitXml.fromstring(render(merged, "junit").encode()).failures == 0


def test_the_same_output_is_shown_once(tmp_path):
    job = report("failed", "step_failed", 1, steps=[step(status="failed", output="no disk")])
    assert render(merge_reports(save(tmp_path, a=job, b=job))[0], "markdown").count("End of the output") == 1


def test_identical_failures_are_grouped_in_every_format(tmp_path):
    linux = red(failure(message="no /home/ci/w/data.csv after 12ms"), project_dir="web")
    mac = red(failure(message="no /Users/ci/data.csv after 1.5s"), failure(message="only here"), project_dir="web")
    merged, folder = merge_reports(save(tmp_path, linux=linux, mac=mac, other=report()))
    groups = [(group.file, group.jobs) for group in merged.failure_groups]
    assert groups == [("web/src/a.js", ["linux", "mac"]), ("web/src/a.js", ["mac"])]
    assert merged.reason == "check_failed"
    assert len(json.loads(render(merged, "sarif"))["runs"][0]["results"]) == 2
    assert all("only here" in render(merged, format, folder) for format in FORMATS)
    jsonschema.validate(json.loads(render(merged, "json")), json_schema("report"))


@pytest.mark.parametrize("end", RED_ENDS[7:], ids=str)
def test_any_red_job_makes_it_red(tmp_path, end):
    merged, _ = merge_reports(save(tmp_path, good=report(), bad=report(*end)))
    assert_red_everywhere(merged)
    assert (merged.jobs[1].status, merged.jobs[1].error) == (end[0], None)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "broken"),
        (render(report(), "json")[:200], "broken"),
        ("[" * 100_000, "broken"),
        ('{"status": "passed"}', "not an arios report"),
        ('{"schemaVersion": 1, "status": "fine", "exitCode": 0}', "`status`"),
        ('{"schemaVersion": 2, "status": "passed", "exitCode": 0}', "schemaVersion"),
        (report("running", exit_code=None), "not finished"),
        (report(exit_code=1), "contradicts"),
        (report("failed", "exhausted", 0), "contradicts"),
        (report(reason="budget"), "contradicts"),
        (report(checkpoints=[checkpoint(failure())]), "contradicts"),
        (report(checkpoints=[checkpoint(failure(), passed=True)]), "contradicts"),
        (report(steps=[step(status="pending")]), "contradicts"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_untrustworthy_report_makes_it_red(tmp_path, content, cause):
    merged, _ = merge_reports(save(tmp_path, good=report(), bad=content))
    assert_red_everywhere(merged)
    assert merged.errors[0].startswith("bad: ")
    assert cause in merged.errors[0]


def test_a_missing_report_makes_it_red(tmp_path):
    [good] = save(tmp_path, good=report())
    assert merge_reports([tmp_path], expected=1)[0].exit_code == 0
    assert_red_everywhere(merge_reports([good, good / "report.json"], expected=2)[0])
    assert_red_everywhere(merge_reports([good, tmp_path / "absent.json"])[0])
    (tmp_path / "empty").mkdir()
    assert_red_everywhere(merge_reports([tmp_path])[0])


def test_a_merged_report_merges_again(tmp_path):
    merged, _ = merge_reports([*save(tmp_path, a=red()), tmp_path / "lost"])
    again, _ = merge_reports(save(tmp_path, first=merged, second=report()))
    assert_red_everywhere(again)
    assert [group.message for group in again.failure_groups] == ["expected 3", "its report is missing"]


def test_the_command_exits_with_the_merged_verdict(project):
    save(project.path, a=report(), b=red())
    green = project.arios("report", "--merge", "a", "--json")
    assert (green.code, green.json["status"], green.json["jobs"][0]["name"]) == (0, "passed", "a")
    ran = project.arios("report", "--merge", "a/report.json", "b", "-o", "out/all.xml", env={"GITHUB_ACTIONS": "true"})
    assert (ran.code, ran.stdout) == (1, "")
    assert "::error file=src/a.js" in ran.stderr
    assert JUnitXml.fromfile(str(project.path / "out/all.xml")).failures
