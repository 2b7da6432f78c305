import json
import re
import shutil
import signal
import socket
import subprocess
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from arios.dashboard.server import listen
from arios.runner.history import History
from arios.schema.errors import InvalidInput
from tests.support import REPOSITORY

SECRET = "s3cr3t-value-4711"


def get(address, path, method="GET", **headers):
    connection = HTTPConnection(urlsplit(address).netloc, timeout=60)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


def test_it_answers_only_reads_under_a_loopback_name_and_creates_nothing(project, dashboard):
    before = set(project.path.rglob("*"))
    home = get(dashboard, "/")
    assert "No runs yet" in home.text
    assert home.headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert "unsafe" not in home.headers["Content-Security-Policy"]
    assert get(dashboard, "/", Host="localhost:9").status == 200
    for host in ("example.com", "localhost.example.com", "127.0.0.1.example.com:80", "localhost@example.com", ""):
        assert get(dashboard, "/", Host=host).status == 403
    assert {get(dashboard, "/", method).status for method in ("POST", "PUT", "DELETE")} == {405}
    assert get(dashboard, "/runs/absent").status == 404
    assert set(project.path.rglob("*")) == before


def test_it_serves_only_what_the_report_names_redacted(project, dashboard):
    project.write("plan.toml", 'steps = [{id = "say", run = "echo $API_TOKEN"}]\ncheckpoint.checks = [{file = "a"}]\n')
    agent = "echo $API_TOKEN > a"
    report = project.arios("execute", "plan.toml", "--json", "--agent-command", agent, env={"API_TOKEN": SECRET}).json
    attempt, log = report["checkpoints"][0]["recovery"]["attempts"][0], report["steps"][0]["tries"][0]["log"]
    run = f"/runs/{report['runId']}"
    with History(project.path) as history:
        folder = history.folder(report["runId"])

    named = [f"files/{name}" for name in (log, attempt["patchPath"], attempt["debugPlanPath"], "fix.patch")]
    for path in (run, *(f"{run}/{name}" for name in (*named, f"tail/{log}", f"log/{log}", "steps/0-1"))):
        response = get(dashboard, path)
        assert "***" in response.text
        assert SECRET not in response.text
    assert get(dashboard, f"{run}/files/{log}").headers["Content-Type"].startswith("text/plain")
    assert get(dashboard, f"{run}/tail/fix.patch").status == 404

    (folder / log).unlink()
    (folder / log).symlink_to(folder / "outputs/say")
    for name in (log, "outputs/say", "logs/../outputs/say", "logs/%2e%2e/outputs/say", f"{folder}/fix.patch", "%00"):
        for route in ("files", "tail", "log"):
            assert get(dashboard, f"{run}/{route}/{name.replace(' ', '%20')}").status == 404


def test_the_runs_of_the_first_release_are_listed_and_shown(project, dashboard):
    shutil.rmtree(project.path / ".git")
    archive = REPOSITORY / "tests/compatibility/format-1/project.tar.gz"
    subprocess.run(["tar", "-xzf", archive, "--no-same-owner"], cwd=project.path, check=True)
    pages = [get(dashboard, path) for path in re.findall(r'href="(/runs/[^"]+)"', get(dashboard, "/").text)]
    assert {page.status for page in pages} == {200}
    assert "<h1>Killed" in pages[0].text
    assert "still in the tree" in pages[0].text
    assert any("The original failure" in page.text for page in pages)


def test_a_taken_port_names_the_remedy(project):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InvalidInput, match=r"in use.*--port 0"):
        listen(project.path, taken.getsockname()[1])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_command_prints_its_address_and_ends_cleanly(project, number):
    process = project.start("dashboard", "--port", "0", "--json")
    try:
        address = json.loads(process.stdout.readline())["url"]
        assert address.startswith("http://127.0.0.1:")
        assert get(address, "/").status == 200
        with socket.create_connection(("127.0.0.1", urlsplit(address).port)):
            process.send_signal(number)
            assert process.communicate(timeout=30) == ("", "")
        assert process.returncode == 0
    finally:
        process.kill()


@pytest.mark.parametrize("flag", ["--dry-run", pytest.param("--isolate", marks=pytest.mark.long)])
def test_a_fix_that_was_applied_no_longer_needs_a_person(project, dashboard, flag):
    project.write("value", "bad\n")
    project.checkpoint(checks=[{"name": "value", "run": "grep -q good value"}], experiments=False)
    project.commit()
    project.arios("recover", flag, "--agent-command", "echo good > value")
    assert "1 run needs you" in get(dashboard, "/").text
    assert "repairs check value: exited" in get(dashboard, "/").text.lower()

    assert project.arios("apply").code == 0

    assert "needs you" not in get(dashboard, "/").text
    report = project.arios("report", "--json").json
    assert (report["applied"], report["tree"]["state"], report["nextStep"]) == (True, "changed", None)
