import shutil

import pytest

from arios.checkpoint.task_caches import replay_in, uncached
from arios.schema.checkpoint import Check

needs_go = pytest.mark.skipif(not shutil.which("go"), reason="needs Go")
GRADLEW = """\
    #!/bin/sh
    case "$*" in *--rerun-tasks*) rm -f out.xml;; esac
    test -f out.xml || echo '<testsuite><testcase name="a"/></testsuite>' > out.xml
"""


@pytest.mark.parametrize(
    ("command", "forced"),
    [
        ("./gradlew test", "./gradlew --rerun-tasks test"),
        (
            "cd app && CI=1 timeout 9 gradle check | tee log",
            "cd app && CI=1 timeout 9 gradle --rerun-tasks check | tee log",
        ),
        ("chmod +x gradlew; cd gradle; echo ./gradlew", None),
        ("./gradlew test --rerun-tasks", None),
    ],
)
def test_an_option_goes_only_to_its_program(command, forced):
    assert uncached(Check(run=command), True, {}).run == (forced or command)
    assert uncached(Check(run=command), False, {}).run == command


def test_variables_turn_caches_off_unless_the_user_set_them():
    assert uncached(Check(run="a"), False, {}).env == {"TURBO_FORCE": "true", "NX_SKIP_NX_CACHE": "true"}
    check = Check(run="a", env={"TURBO_FORCE": "false"})
    assert uncached(check, False, {"NX_SKIP_NX_CACHE": "false"}) == check


@pytest.mark.parametrize(
    ("log", "advice"),
    [
        (" Tasks:    2 successful, 2 total\n\x1b[1mCached:    1 cached\x1b[0m, 2 total\n", "--force"),
        ("Cached:    0 cached, 2 total\n", None),
        ("Nx read the output from the cache instead of running the command for 1 out of 1 tasks.\n", "--skip-nx-cache"),
        ("✅ Ran 0 scripts and skipped 1 in 0s.\n", "Wireit"),
        ("ok  \tshop/cart\t(cached)\n", "-count=1"),
        ("> Task :test UP-TO-DATE\n", "--rerun-tasks"),
        ("> Task :app:testDebugUnitTest FROM-CACHE\n", "--rerun-tasks"),
        ("> Task :cleanTest UP-TO-DATE\n> Task :testClasses UP-TO-DATE\n> Task :test\n", None),
        ("make: 'test' is up to date.\n", ".PHONY"),
        ("make[1]: Nothing to be done for 'all'.\n3 passed\n", None),
    ],
)
def test_a_replay_is_recognised(tmp_path, log, advice):
    (tmp_path / "log").write_text(log)
    found = replay_in(tmp_path / "log", is_test_check=True)
    assert advice in found if advice else found is None


def test_a_replay_that_cannot_be_prevented_is_unverified_and_pays_no_agent(project):
    project.write("gradlew", GRADLEW, 0o755)
    project.write("out.xml", "<testsuite/>")
    project.write("test.sh", "./gradlew -q test")
    project.checkpoint(test_command="sh test.sh", junit="out.xml")
    report = project.arios("recover", "--json", "--agent-command", project.agent("")).json
    assert (report["exitCode"], report["verified"], project.requests) == (0, False, [])
    assert "--rerun-tasks" in report["unverified"][0]
    assert "--rerun-tasks" in report["recommendations"][0]
    project.checkpoint(test_command="./gradlew -q test", junit="out.xml")
    assert project.arios("verify", "--json").json["verified"]


def test_gradle_may_not_skip_every_test_although_it_prints_no_totals(project):
    report = '<testsuite><testcase name="a"><skipped/></testcase></testsuite>'
    folder = "app/build/test-results/test"
    project.write("gradlew", f"#!/bin/sh\nmkdir -p {folder}\necho '{report}' > {folder}/TEST-A.xml\n", 0o755)
    project.checkpoint(test_command="./gradlew test")
    assert "ran no test (1 skipped)" in project.arios("verify").stdout


@pytest.mark.long
@needs_go
def test_go_really_runs_its_tests_and_may_not_skip_them_all(project):
    project.write("go.mod", "module shop\ngo 1.18\n")
    project.write(
        "a_test.go",
        """\
        package shop
        import ("os/exec"; "testing")
        func TestTool(t *testing.T) { if exec.Command("sh", "tool.sh").Run() != nil { t.Skip() } }
        """,
    )
    project.write("tool.sh", "true")
    project.checkpoint(test_command="go test -vet=off ./...")
    assert project.arios("verify").code == 0
    project.write("tool.sh", "false")
    ran = project.arios("verify")
    assert ran.code == 1
    assert "ran no test (1 skipped)" in ran.stdout
