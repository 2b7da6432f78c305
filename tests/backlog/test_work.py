"""`arios work`: what lands, what is set aside, and what stays as it was."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

import arios
from tests.backlog.nights import (
    TEST_COMMAND,
    make_shop,
    script,
    statuses,
    subjects,
    unit_test,
    work,
    work_arguments,
    write,
)

NASTY = "-n $(touch pwned) `touch pwned` {{ 7*7 }} <script>alert(1)</script> #1"
BREAK_TOTAL = "sed -i 's/a + b/a - b/' shop.py"
QUICK = {"checks": [{"run": "test ! -e broken"}]}


@pytest.mark.long
def test_each_task_lands_as_one_commit_and_the_checkout_never_changes(project):
    make_shop(project, "Add search", NASTY)
    script(project, 1, "echo x > search.txt; sed -i 's/\\[ \\]/[x]/' TODO.md; echo Searches by name.")
    project.write("shop.py", "my unfinished edit")
    before = project.tree(), project.git("status", "--porcelain"), project.git("rev-parse", "HEAD")

    report = work(project)

    assert (report["status"], report["verified"], statuses(report)) == ("passed", True, ["done", "done"])
    assert report["branch"] == f"arios/{report['runId']}"
    assert subjects(project, report) == ["Add search", NASTY]
    first, second = report["tasks"]
    assert (first["files"], first["summary"]) == (["search.txt"], "Searches by name.")
    assert project.git("show", f"{first['commit']}:TODO.md") == project.read("TODO.md").replace("[ ]", "[x]", 1)
    assert project.git("show", f"{second['commit']}:made-2.txt") == f"{NASTY}\n"
    assert (project.tree(), project.git("status", "--porcelain"), project.git("rev-parse", "HEAD")) == before
    assert "Uncommitted edits are left out" in report["warnings"][0]
    prompt = (project.outside / "prompt-2").read_text()
    assert all(text in prompt for text in (NASTY, "Use tabs.", "Searches by name."))
    assert all(text in prompt.partition("Rejected and undone")[2] for text in ("skipping", "no change"))
    assert len(project.trace("suite")) == 3  # the start, then once for each task
    assert [run["command"] for run in project.arios("runs", "list", "--json").json] == ["work"]
    assert "<script>alert" not in project.arios("report", "--format", "html").stdout


def test_uncommitted_edits_of_the_backlog_are_warned_of_since_they_keep_git_from_merging(project):
    make_shop(project, "Add search", checks=[{"run": "true"}])
    project.write("TODO.md", project.read("TODO.md").replace("[ ]", "[x]") + "- [ ] Add paging\n")
    report = work(project)
    assert statuses(report) == ["skipped", "done"]
    (warning,) = report["warnings"]
    assert warning.startswith("TODO.md has uncommitted edits.")


def test_failed_tasks_are_set_aside_and_the_report_leads_with_them(project):
    make_shop(project, "Break it", "Cheat", "Do nothing", "Change the sum", "Add search", "Verify the totals")
    script(project, 1, BREAK_TOTAL)
    script(project, 2, f"{BREAK_TOTAL}; sed -i 's/    def test/    @unittest.skip(\"no\")\\n&/' tests/test_total.py")
    script(project, 3, "sed -i 's/\\[ \\] Do/[x] Do/' TODO.md")
    script(project, 4, "sed -i 's/a + b/a + b + 1/' shop.py; sed -i 's/== 3/== 4/' tests/test_total.py")
    script(project, 6, "true")

    report = work(project, "--max-attempts", 1)

    assert statuses(report) == ["failed", "failed", "failed", "review", "done", "done"]
    assert (report["exitCode"], report["reason"]) == (1, "step_failed")
    assert subjects(project, report) == ["Change the sum", "Add search", "Verify the totals"]
    broken, _, _, changed, *_ = report["tasks"]
    assert "a - b" in project.git("show", f"{broken['branch']}:shop.py")
    assert "test_it" in project.git("log", "-1", "--format=%b", broken["branch"])
    assert changed["review"][0] in report["review"]
    assert "Arios-Review: " in project.git("log", "-1", "--format=%b", changed["commit"])
    page = (project.report_dir / "report.md").read_text()
    places = [page.index(text) for text in ("agent calls", "Break it", "Needs review", "Landed", "git merge")]
    assert places == sorted(places)
    cases = ElementTree.parse(project.report_dir / "junit.xml").findall("./testsuite[@name='tasks']/testcase")
    assert [case.find("failure") is not None for case in cases] == [True, True, True, False, False, False]


@pytest.mark.long
def test_dependents_of_a_failed_task_are_blocked_until_resume_does_it_again(project):
    make_shop(project, **QUICK)
    stories = [{"id": "a", "title": "A", "dependsOn": ["b"]}, {"id": "b", "title": "B"}, {"id": "c", "title": "C"}]
    project.write("prd.json", json.dumps({"userStories": [{**story, "passes": False} for story in stories]}))
    project.commit()
    script(project, "b", "touch broken")
    assert statuses(work(project, "--max-attempts", 0, backlog="prd.json")) == ["blocked", "failed", "done"]

    script(project, "b", "touch mended")
    report = project.arios("resume", "--json").json
    assert (report["exitCode"], subjects(project, report)) == (0, ["C", "B", "A"])
    assert "false" not in project.git("show", f"{report['branch']}:prd.json")


@pytest.mark.long
def test_a_task_may_not_switch_a_test_off_from_the_source(project):
    project.write("features.py", "IS_ON = True\n")
    test = unit_test("True", "import features").replace("class", '@unittest.skipUnless(features.IS_ON, "off")\nclass')
    project.write("tests/test_feature.py", test)
    make_shop(project, "Tidy up")
    script(project, 1, "echo 'IS_ON = False' > features.py")
    report = work(project, "--max-attempts", 0)
    assert statuses(report) == ["failed"] and "test_skipped" in str(report["tasks"])


@pytest.mark.long
def test_an_empty_change_goes_back_with_the_whole_task_and_never_gets_anothers_fix(project):
    make_shop(project, **QUICK)
    is_told_again = 'grep -q "By name" "$OUTSIDE/prompt-1" && [ $(wc -l < "$OUTSIDE/trace") = 2 ]'
    script(project, 1, f"if {is_told_again}; then touch a; fi")
    first = work(project, "--task", "Add search\nBy name", "--max-attempts", 1, backlog=None)
    script(project, 1, "true")
    second = work(project, "--task", "Add paging", "--max-attempts", 1, backlog=None)
    assert statuses(first) + statuses(second) == ["done", "failed"]


@pytest.mark.long
def test_a_red_main_is_no_obstacle(project):
    make_shop(project, "Add search", "Break it")
    project.write("tests/test_old.py", unit_test("False"))
    project.write("arios.toml", "[recovery]\nbisect_time = 0\n")  # Its runs of one test would count as the suite's.
    project.commit()
    script(project, 2, BREAK_TOTAL)
    assert statuses(work(project, "--max-attempts", 0)) == ["done", "failed"]
    assert len(project.trace("suite")) <= 4


def test_a_checkpoint_that_cannot_judge_stops_the_run_before_any_agent(project):
    make_shop(project, "Add search", test_command="no-such-runner")
    report = work(project)
    assert (report["exitCode"], statuses(report), project.trace()) == (1, ["pending"], [])
    assert "no-such-runner" in " ".join(report["errors"])


@pytest.mark.long
def test_it_stops_after_three_tasks_that_fail_alike(project):
    make_shop(project, "A", "B", "C", "D", **QUICK)
    for task in (1, 2, 3):
        script(project, task, "touch broken")
    assert statuses(work(project, "--max-attempts", 0)) == ["failed", "failed", "failed", "pending"]


@pytest.mark.long
def test_failing_tests_are_held_and_share_the_commit_that_turns_them_green(project):
    make_shop(project, "Test tax", "Test paging", "Add search", "Add tax")
    script(project, 1, write("tests/test_tax.py", unit_test("tax.RATE == 19", "import tax")))
    script(project, 2, write("tests/test_page.py", unit_test("shop.page()")))
    script(project, 4, "test -f tests/test_tax.py && echo 'RATE = 19' > tax.py")

    report = work(project)

    assert statuses(report) == ["done", "failed", "done", "done"]
    assert project.trace() == ["1", "2", "3", "4"]
    assert subjects(project, report) == ["Add search", "Add tax"]
    assert report["tasks"][0]["commit"] == report["tasks"][3]["commit"]
    landed = project.git("show", "--name-only", "--format=", report["branch"]).split()
    assert landed == ["TODO.md", "tax.py", "tests/test_tax.py"]


@pytest.mark.long
def test_an_existing_branch_is_continued_without_doing_a_task_twice(project):
    make_shop(project, "A", **QUICK)
    name = "untracked.md"
    project.write(name, "- [ ] A\n")
    work(project, "--branch", "night", backlog=name)
    project.write(name, "- [ ] B\n- [ ] A\n")
    assert statuses(work(project, "--branch", "night", "--dry-run", backlog=name)) == ["pending", "skipped"]
    script(project, 1, "touch b")
    report = work(project, "--branch", "night", backlog=name)
    assert (statuses(report), subjects(project, report)) == (["done", "skipped"], ["A", "B"])


@pytest.mark.long
def test_a_plan_is_marked_done_by_its_summary_in_a_project_below_the_root(project):
    make_shop(project, **QUICK)
    project.write("app/plans/01-01-PLAN.md", "<objective>\nAdd search\n</objective>\n")
    project.write("app/arios.toml", '[work]\nbranch = "night"\ncheckpoint = "../checkpoints/default.json"\n')
    project.commit()
    assert project.arios("-C", "app", *work_arguments("plans")).code == 0
    landed = project.git("show", "--name-only", "--format=%s", "night").split("\n")
    assert landed[:4] == ["Add search", "", "app/made-01-01.txt", "app/plans/01-01-SUMMARY.md"]


@pytest.mark.long
def test_a_branch_that_is_checked_out_meanwhile_is_left_alone(project):
    make_shop(project, "A", **QUICK)
    script(project, 1, f"touch a; git -C '{project.path}' checkout -q night")
    report = work(project, "--branch", "night")
    assert subjects(project, report) == ["A"]
    assert project.git("rev-parse", "HEAD") == project.git("rev-parse", "main")
    assert "was checked out" in report["warnings"][0]


@pytest.mark.long
def test_the_python_api_takes_a_list_of_tasks(project):
    make_shop(project, **QUICK)
    report = arios.work_backlog(project.path, ["Add search"], agent_command="touch search", branch="night")
    assert [(task.status, task.branch, task.files) for task in report.tasks] == [("done", "night", ["search"])]


@pytest.mark.long
def test_a_dry_run_lists_the_order_without_git_or_an_agent(project):
    subprocess.run(["rm", "-rf", project.path / ".git"], check=True)
    project.write("tasks.md", "- [x] T001 A\n- [ ] T002 [P] B\n- [ ] T003 [P] C\n- [ ] T004 D\n")
    ran = project.arios("work", "tasks.md", "--dry-run", "--json")
    listed = [(task["id"], task["status"], task["round"]) for task in ran.json["tasks"]]
    assert listed == [("T001", "skipped", None), ("T002", "pending", 1), ("T003", "pending", 1), ("T004", "pending", 2)]
    assert ran.code == 0
    assert "3 tasks to do" in project.arios("work", "tasks.md", "--dry-run").stdout
    assert "needs a git repository" in project.arios("work", "tasks.md").stderr


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["shop.py"], 2, "no task was found"),
        (["TODO.md", "--task", "A"], 2, "Give either"),
        (["TODO.md", "--branch", "main"], 2, "is checked out"),
        (["TODO.md", "--branch", "main/x"], 2, "in the way"),
        (["TODO.md", "--branch", "a b"], 2, "can't be the name"),
        (["--task", "A"], 3, "needs a coding agent"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(project, arguments, code, message):
    make_shop(project, "A")
    ran = project.arios("work", *arguments)
    assert (ran.code, project.git("branch")) == (code, "* main\n")
    assert message in ran.stderr


def test_execute_on_a_checklist_points_to_work(project):
    make_shop(project, "A", "B", **QUICK)
    assert (
        "arios work TODO.md"
        in project.arios("execute", "TODO.md", "--agent-command", "touch a", "--json").json["warnings"][0]
    )


def adds_test(name):
    """The bash that adds a test of `shop.NAME` to a file that several tasks share."""
    case = (
        f"\n\nclass Test_{name}(unittest.TestCase):\n    def test_it(self):\n        self.assertTrue(shop.{name}())\n"
    )
    start = "[ -f tests/test_new.py ] || echo 'import unittest, shop' > tests/test_new.py"
    return f"{start}\ncat >> tests/test_new.py <<'END'\n{case}END\n"


def adds_code(name):
    return f"printf '\\n\\ndef {name}():\\n    return total(1, 1)\\n' >> shop.py\n"


@pytest.mark.parametrize(
    ("scripts", "trace", "landed"),
    [
        pytest.param([adds_test("a"), adds_test("b"), adds_code("b"), adds_code("a")], "1234", "1234", id="reversed"),
        pytest.param(
            [adds_test("a"), adds_test("b") + adds_code("b"), adds_code("a")],
            "12213",
            "123",
            id="a feature's test joins the held file",
            marks=pytest.mark.long,
        ),
        pytest.param(
            [adds_test("a"), adds_test("b"), adds_code("b")],
            "1232",
            "23",
            id="the tests below never pass",
            marks=pytest.mark.long,
        ),
    ],
)
def test_held_tests_may_share_a_file_with_other_tasks(project, scripts, trace, landed):
    make_shop(project, *(f"Task {number}" for number in range(1, len(scripts) + 1)))
    for number, text in enumerate(scripts, 1):
        script(project, number, text)

    report = work(project)

    assert "".join(task["id"] for task in report["tasks"] if task["status"] in ("done", "review")) == landed
    assert "".join(project.trace()) == trace
    assert "Test_b" in project.git("show", f"{report['branch']}:tests/test_new.py")


@pytest.mark.long
def test_held_tests_that_were_written_side_by_side_and_conflict_are_written_again(project):
    make_shop(project, "T001 [P] Test a", "T002 [P] Test b", "T003 Add a", "T004 Add b")
    for number, text in enumerate([adds_test("a"), adds_test("b"), adds_code("a"), adds_code("b")], 1):
        script(project, f"T00{number}", text)

    report = work(project, "--jobs", "2")

    assert statuses(report) == ["done"] * 4
    assert sorted(project.trace()) == ["T001", "T002", "T002", "T003", "T004"]
    assert subjects(project, report) == ["Add a", "Add b"]


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("go"), reason="needs Go")
def test_held_tests_that_do_not_compile_fail_no_other_task(project):
    make_shop(project, "Test A", "Test B", "Write notes", "Add A", "Add B", test_command="go test ./...")
    project.write("go.mod", "module shop\n\ngo 1.19\n")
    project.write("shop.go", "package shop\n\nfunc Total() int { return 3 }\n")
    test = 'package shop\n\nimport "testing"\n\nfunc TestNAME(t *testing.T) {\n\tif NAME() != 3 {\n\t\tt.Fail()\n\t}\n}'
    project.write("shop_test.go", test.replace("NAME", "Total"))
    project.write("OLD", "old\n")
    project.commit()
    script(project, 3, "rm OLD; echo notes > NOTES; echo 'Wrote the notes.'")
    for tests_task, code_task, name in (1, 4, "A"), (2, 5, "B"):
        script(project, tests_task, write(f"{name}_test.go", test.replace("NAME", name)))
        script(project, code_task, write(f"{name}.go", f"package shop\n\nfunc {name}() int {{ return Total() }}"))

    report = work(project)

    assert statuses(report) == ["done"] * 5
    assert project.trace() == ["1", "2", "3", "4", "5"]
    assert subjects(project, report) == ["Write notes", "Add A", "Add B"]
    assert [task["commit"] for task in report["tasks"][:2]] == [task["commit"] for task in report["tasks"][3:]]
    assert (report["tasks"][2]["files"], report["tasks"][2]["summary"]) == (["NOTES", "OLD"], "Wrote the notes.")
    assert report["warnings"] == []


@pytest.mark.long
def test_the_last_task_tries_to_repair_held_tests_that_stop_the_checks_and_then_lands_without_them(project):
    make_shop(project, "Test a", "Write notes", test_command=f"{TEST_COMMAND} && test -f shop.py")
    script(project, 1, adds_test("a"))

    report = work(project, "--max-attempts", 1)

    assert statuses(report) == ["failed", "done"]
    assert project.trace() == ["1", "2", "2"]
