import signal
import time

import pytest

from tests.support import is_alive, mark, wait_until

# Hangs the first time only, with a child that is hard to kill.
HANG = """test -e "$OUTSIDE/hung" || { (trap '' TERM; exec setsid sleep 300) & echo $! > "$OUTSIDE/hung"; wait; }"""
HANGING_AGENT = """
    if not Path(os.environ["OUTSIDE"], "hung").exists():
        Path("value").write_text("half done")
        Path("checkpoints/default.json").write_text('{"test_command": "true"}')
        Path(os.environ["OUTSIDE"], "hung").write_text(f"{os.getpid()}\\n")
        time.sleep(300)
"""


def stop_when_hung(project, how, *arguments):
    process = project.start(*arguments)
    pid = int(wait_until(lambda: project.trace("hung"))[0])
    process.send_signal(how)
    process.communicate()
    wait_until(lambda: not is_alive(pid))
    return process.returncode


def edit_later(project, name, text):
    time.sleep(0.05)  # past a tick of the file system's clock
    project.write(name, text)


@pytest.fixture
def killed_attempt(project):
    project.write("value", "bad")
    project.checkpoint(test_command="grep -qx good value")
    project.commit()
    stop_when_hung(project, signal.SIGKILL, "recover", "--agent-command", project.agent(HANGING_AGENT))
    return project


@pytest.mark.parametrize(("how", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_runs_always_steps_but_no_undo_and_leaves_a_report(project, how, code):
    steps = [{"run": mark("one"), "undo": mark("undo")}, HANG, mark("three"), {"run": mark("always"), "always": True}]
    plan = project.plan(*steps, policy={"rollback_on_failure": True})
    assert stop_when_hung(project, how, "execute", plan) == code
    report = project.report
    assert (report["status"], report["reason"], report["exitCode"]) == ("interrupted", "signal", code)
    assert [step["status"] for step in report["steps"]] == ["passed", "interrupted", "pending", "passed"]
    assert (project.arios("resume").code, project.trace()) == (0, ["one", "always", "three", "always"])


def test_a_signal_during_an_attempt_restores_the_tree(project):
    project.write("value", "bad")
    project.checkpoint(test_command="false")
    before = project.tree()
    assert stop_when_hung(project, signal.SIGTERM, "recover", "--agent-command", project.agent(HANGING_AGENT)) == 143
    assert project.tree() == before
    assert project.report["checkpoints"][0]["recovery"]["attempts"][0]["outcome"] == "interrupted"


@pytest.mark.long
def test_after_a_kill_only_the_step_in_flight_runs_again(project):
    plan = project.plan(f"{mark('one')}; echo kept", f"{mark('two')}; {HANG}", 'cat "$ARIOS_OUTPUTS/s1"')
    project.arios("execute", project.plan("true", name="green.json"))
    stop_when_hung(project, signal.SIGKILL, "execute", plan)
    assert not (project.report_dir / "report.json").exists()
    assert project.arios("runs", "list", "--json").json[0]["status"] == "interrupted"
    ran = project.arios("resume", "--json")
    assert (ran.code, project.trace(), ran.json["steps"][2]["output"].strip()) == (0, ["one", "two", "two"], "kept")
    assert (project.arios("resume").code, len(project.trace())) == (0, 3)


def test_rerun_false_waits_for_approval(project):
    stop_when_hung(project, signal.SIGKILL, "execute", project.plan({"run": f"{mark('pay')}; {HANG}", "rerun": False}))
    ran = project.arios("resume", "--json")
    assert (ran.code, ran.json["reason"], project.trace()) == (3, "approval", ["pay"])
    assert (project.arios("resume", "--approve", "s1").code, project.trace()) == (0, ["pay", "pay"])


def test_a_kill_refills_no_retry_or_loop(project):
    command = f'{mark("x")}; if [ "$(wc -l < "$OUTSIDE/trace")" = 4 ]; then {HANG}; fi; false'
    plan = project.plan({"run": command, "retries": 1, "on_failure": {"action": "retry", "max_loops": 1}})
    stop_when_hung(project, signal.SIGKILL, "execute", plan)
    ran = project.arios("resume", "--json")
    assert (ran.code, ran.json["loopCounts"], len(project.trace())) == (1, {"s1": 1}, 5)


def test_a_rollback_in_flight_is_completed(project):
    steps = [
        {"run": "touch a", "undo": mark("undo-1")},
        {"run": "true", "undo": HANG},
        {"run": "true", "undo": mark("undo-3")},
    ]
    plan = project.plan(*steps, f"{mark('fail')}; false", policy={"rollback_on_failure": True})
    stop_when_hung(project, signal.SIGKILL, "execute", plan)
    ran = project.arios("resume", "--json")
    assert (ran.code, ran.json["rollbackSuccess"], project.trace()) == (1, True, ["fail", "undo-3", "undo-1"])
    assert not (project.path / "a").exists()


@pytest.mark.long
def test_an_attempt_in_flight_is_rolled_back_and_counts(killed_attempt):
    ran = killed_attempt.arios("resume", "--json")
    assert (ran.code, ran.json["reason"], killed_attempt.read("value")) == (1, "exhausted", "bad")
    assert [request["attempt"] for request in killed_attempt.requests] == [1, 2, 3]
    killed_attempt.arios("resume", "--max-attempts", "1")
    assert len(killed_attempt.requests) == 4


@pytest.mark.long
def test_a_later_edit_blocks_resume_until_the_tree_is_restored(killed_attempt):
    edit_later(killed_attempt, "mine", "my morning's work\n")
    for _ in range(2):
        ran = killed_attempt.arios("resume", "--json")
        assert (ran.code, ran.json["reason"], killed_attempt.read("value")) == (3, "tree_changed", "half done")
    assert "mine" in ran.stderr
    report = killed_attempt.arios("resume", "--json", "--restore-tree", "--max-attempts", "1").json
    assert not (killed_attempt.path / "mine").exists()
    assert "my morning's work" in (killed_attempt.report_dir / report["discardedPatches"][0]).read_text()


def test_keep_tree_goes_on_but_does_not_trust_the_half_attempt(killed_attempt):
    edit_later(killed_attempt, "mine", "work")
    ran = killed_attempt.arios("resume", "--json", "--keep-tree", "--max-attempts", "1")
    assert (ran.code, killed_attempt.read("mine"), killed_attempt.read("value")) == (1, "work", "half done")
    assert "checkpoints/default.json" in ran.json["unverified"][0]


def test_a_later_rollback_spares_what_a_person_changed_meanwhile(project):
    plan = project.plan("touch made", {"approve": "Go?"}, "false", policy={"rollback_on_failure": True})
    project.commit()
    assert project.arios("execute", plan).code == 3
    edit_later(project, "mine", "work")
    project.git("add", "mine")
    project.git("commit", "-qm", "my commit")
    assert project.arios("resume", "--approve", "s2").code == 1
    assert (project.read("mine"), (project.path / "made").exists()) == ("work", False)
    assert (project.git("log", "-1", "--format=%s").strip(), project.git("status", "--porcelain")) == ("my commit", "")


def test_resuming_after_a_rollback_runs_the_undone_steps_again(project):
    steps = [{"run": mark("one"), "undo": "true"}, "touch made", 'test -f made; test -f "$OUTSIDE/mended"']
    assert project.arios("execute", project.plan(*steps, policy={"rollback_on_failure": True})).code == 1
    (project.outside / "mended").touch()
    ran = project.arios("resume", "--json")
    assert (ran.code, project.trace(), ran.json["rollbackAttempted"]) == (0, ["one", "one"], False)


def test_a_changed_finished_step_needs_from(project):
    project.arios("execute", project.plan(mark("one"), mark("two"), "false"))
    project.plan(mark("one"), mark("TWO"), mark("three"))
    ran = project.arios("resume")
    assert (ran.code, "--from s2" in ran.stderr) == (2, True)
    assert (project.arios("resume", "--from", "s2").code, project.trace()) == (0, ["one", "two", "TWO", "three"])


def test_from_a_later_step_says_what_it_skipped(project):
    project.arios("execute", project.plan("false", mark("two")))
    report = project.arios("resume", "--from", "s2", "--json").json
    assert [step["status"] for step in report["steps"]] == ["skipped", "passed"]
    assert "s1" in report["unverified"][0]


def test_approvals_block_and_pass_their_answer_on(project):
    plan = project.plan({"id": "pick", "approve": "Which?"}, 'cat "$ARIOS_OUTPUTS/pick"')
    ran = project.arios("execute", plan, "--json")
    assert (ran.code, ran.json["steps"][0]["status"]) == (3, "pending")
    assert "--approve pick" in ran.json["recommendations"][0]
    assert project.arios("resume", "--approve", "s2").code == 2
    assert (
        project.arios("resume", "--json", "--approve", "pick", "--answer", "blue").json["steps"][1]["output"] == "blue"
    )


def test_only_look_and_confirm_approvals_are_deferred(project):
    steps = [{"approve": "Looks right?", "deferrable": True}, mark("built"), {"approve": "Deploy?"}, mark("deployed")]
    assert project.arios("execute", project.plan(*steps), "--defer-approvals").code == 3
    assert project.trace() == ["built"]
    assert (project.arios("resume", "--approve", "s3").code, project.trace()) == (3, ["built", "deployed"])
    assert project.arios("resume", "--approve", "s1").code == 0


@pytest.mark.long
def test_one_run_at_a_time_but_verify_needs_no_lock(project):
    project.checkpoint(test_command="true")
    process = project.start("execute", project.plan(HANG))
    wait_until(lambda: project.trace("hung"))
    ran = project.arios("recover", "--json")
    assert (ran.code, ran.json["reason"], project.arios("verify").code) == (3, "locked", 0)
    assert [run["status"] for run in project.arios("runs", "list", "--json").json] == ["passed", "running"]
    process.kill()
    process.communicate()
    assert project.arios("recover").code == 0


def test_a_new_run_does_not_trust_checks_that_a_killed_attempt_edited(killed_attempt):
    ran = killed_attempt.arios("recover", "--json")
    assert (ran.code, ran.json["reason"]) == (3, "tree_changed")
    assert "checkpoints/default.json" in ran.json["errors"][0]
    killed_attempt.git("checkout", "checkpoints")
    assert "whose changes to value are still" in killed_attempt.arios("verify", "--json").json["warnings"][0]
    ran = killed_attempt.arios("recover", "--json", "--max-attempts", "0")
    assert ran.code == 1
    assert "whose changes to value are still in the tree" in ran.json["warnings"][0]
