import io

import pytest

from arios.reports.github import MOST_SUMMARY_BYTES, annotations, publish_to_github
from tests.reports.samples import HOSTILE, failure, red, with_text


@pytest.fixture
def runner(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_OUTPUT", str(tmp_path / "output"))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    return tmp_path


def publish(document, report_dir=None):
    stream = io.StringIO()
    publish_to_github(document, report_dir, stream)
    return stream.getvalue()


def test_nothing_happens_elsewhere(runner, monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS")
    assert (publish(red()), list(runner.iterdir())) == ("", [])


def test_an_annotation_is_escaped_and_relative_to_the_repository():
    document = red(failure(file="a,b:c.js", message="100%\nwrong", test="adds"), project_dir="web")
    assert list(annotations(document)) == ["::error file=web/a%2Cb%3Ac.js,line=7,title=test%3A adds::100%25%0Awrong"]


def test_past_ten_annotations_the_rest_are_counted():
    lines = list(annotations(red(*(failure(line=number) for number in [*range(1, 26), 1]))))
    assert [line.split()[0] for line in lines] == ["::error"] * 10 + ["::notice"]
    assert "15 more" in lines[-1]


def test_foreign_text_issues_no_command(runner):
    lines = publish(with_text(HOSTILE)).splitlines()
    assert [line.split()[0] for line in lines] == ["::error", "::error"]
    assert not any("##[" in line for line in lines)


def test_outputs_and_the_summary_are_appended(runner):
    (runner / "output").write_text("earlier=1\n")
    publish(red(), runner / "report")
    outputs = dict(line.split("=", 1) for line in (runner / "output").read_text().splitlines())
    assert outputs.items() >= {"earlier": "1", "status": "failed", "report": f"{runner}/report/report.json"}.items()
    assert "src/a.js:7" in (runner / "summary").read_text()


def test_a_newline_in_a_path_sets_no_output(runner):
    publish(red(), runner / "x\nstatus=passed")
    _, _, rest = (runner / "output").read_text().partition("report<<")
    delimiter, _, rest = rest.partition("\n")
    assert rest.startswith(f"{runner}/x\nstatus=passed/report.json\n{delimiter}\n")


def test_a_nearly_full_summary_gets_the_verdict_alone(runner):
    (runner / "summary").write_text("x" * (MOST_SUMMARY_BYTES - 100))
    publish(red())
    assert (runner / "summary").stat().st_size < MOST_SUMMARY_BYTES
    assert (runner / "summary").read_text().endswith("failed (check_failed)\n")


def test_an_unwritable_file_is_reported_and_stops_nothing(runner):
    (runner / "output").mkdir()
    assert "can't write $GITHUB_OUTPUT" in publish(red())
    assert (runner / "summary").exists()
