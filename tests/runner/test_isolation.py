"""`--isolate` and `arios apply`."""

import os
import shutil
from pathlib import Path

import pytest

import arios
from tests.support import mark, wait_until

FIX = "Path('word').write_text(Path('word').read_text().replace('wrong', 'right'))"
# The agent says where it is, and waits until the test lets it go on.
WAIT = """
outside = Path(os.environ['OUTSIDE'])
(outside / 'where.tmp').write_text(os.getcwd())
(outside / 'where.tmp').rename(outside / 'where')
while not (outside / 'go').exists():
    time.sleep(0.02)
"""


@pytest.fixture
def broken(project):
    project.write("word", "first\n\n\n\n\nwrong\n")
    project.write("notes", "old\n")
    project.checkpoint(test_command="grep -q right word")
    project.commit()
    return project


def everything(project):
    git_state = [project.git(*words.split()) for words in ("ls-files -s", "stash list", "branch -v", "status -s")]
    return project.tree(), git_state


def copies():
    return list(Path(os.environ["ARIOS_WORK_DIR"]).glob("copy-*"))


def advised(report, word):
    """The arguments of the command in the recommendations that has `word`."""
    commands = [text for line in report["recommendations"] for text in line.split("`")[1::2]]
    return next(command for command in commands if word in command).split()[1:]


def start_waiting(project, *arguments, then=FIX):
    process = project.start(*arguments, "--json", "--agent-command", project.agent(WAIT + then))
    wait_until((project.outside / "where").exists)
    return process


@pytest.mark.long
def test_the_user_goes_on_working_and_takes_the_fix_later(broken):
    broken.write("draft", "uncommitted\n")
    stash = "subprocess.run('git branch mine; git stash -qu; git stash pop -q', shell=True, check=True)"
    with start_waiting(broken, "recover", "--isolate", then=f"assert Path('draft').exists()\n{stash}\n{FIX}") as run:
        broken.write("word", "edited\n\n\n\n\nwrong\n")
        assert broken.arios("execute", broken.plan("true")).code == 0
        assert broken.arios("resume", broken.arios("runs", "list", "--json").json[1]["runId"]).code == 3
        before = everything(broken)
        (broken.outside / "go").touch()
        run.communicate()
    report = broken.report
    assert (run.returncode, report["status"], report["verified"]) == (0, "recovered", True)
    assert everything(broken) == before
    assert "+right" in (broken.report_dir / report["patchPath"]).read_text()

    shutil.rmtree(os.environ["ARIOS_WORK_DIR"])
    assert broken.arios("resume", report["runId"]).code == 0
    assert broken.arios(*advised(report, "apply")).code == 0
    assert broken.read("word") == "edited\n\n\n\n\nright\n"
    again = broken.arios("apply", report["runId"], "--json")
    assert (again.code, again.json["applied"]) == (1, False)


@pytest.mark.long
def test_the_patch_has_the_steps_and_their_repairs_and_applies_whole_or_not_at_all(broken):
    plan = broken.plan("echo new > notes", "printf '\\0\\1' > blob; chmod +x blob", checkpoint="default")
    before = everything(broken)
    assert broken.arios("execute", plan, "--isolate", "--agent-command", broken.agent(FIX)).code == 0
    assert everything(broken) == before

    broken.write("notes", "mine\n")
    conflicting = broken.tree()
    ran = broken.arios("apply")
    assert (ran.code, broken.tree()) == (1, conflicting)
    assert "does not fit notes" in ran.stderr

    broken.write("notes", "old\n")
    assert broken.arios("apply", "--json").json["files"] == ["blob", "notes", "word"]
    assert (broken.read("notes"), broken.read("blob")) == ("new\n", "\0\1")
    assert broken.arios("verify").code == 0
    assert broken.git("diff", "--cached") == ""


def test_apply_follows_moved_lines_and_never_lands_on_a_similar_place(broken):
    block = "a\nb\nc\n%s\nd\ne\nf\n"
    twins = block % "wrong" * 2
    broken.write("word", twins)
    assert broken.arios("recover", "--isolate", "--agent-command", "sed -i 4s/wrong/right/ word").code == 0
    fixed = block % "right" + block % "wrong"
    conflicting = [fixed, f"mine\n{fixed}", "a\nb\nc\nmy fix\nd\n\nother\nwrong\n"]
    for text in conflicting:
        broken.write("word", text)
        assert (broken.arios("apply").code, broken.read("word")) == (1, text)
    broken.write("word", "mine\n" + block % "wrong")
    assert (broken.arios("apply").code, broken.read("word")) == (0, "mine\n" + block % "right")


@pytest.mark.long
@pytest.mark.parametrize("flag", ["--isolate", "--dry-run"])
def test_apply_brings_files_that_are_too_large_for_a_patch(broken, flag):
    broken.write("gone", b"\0" * (33 << 20))
    agent = "echo right > word; rm gone; truncate -s 33M large"
    broken.arios("recover", flag, "--agent-command", agent)
    assert broken.arios("apply", "--json").json["files"] == ["gone", "large", "word"]
    assert ((broken.path / "large").stat().st_size, (broken.path / "gone").exists()) == (33 << 20, False)


def test_commit_makes_a_branch_whose_last_commit_is_only_the_runs_change(broken):
    broken.write("word", "edited\n\n\n\n\nwrong\n")
    broken.write("notes", "private\n")
    broken.git("add", "notes")
    tree = broken.tree()
    report = broken.arios("recover", "--isolate", "--commit", "--json", "--agent-command", broken.agent(FIX)).json
    shutil.rmtree(os.environ["ARIOS_WORK_DIR"])
    branch = report["branch"]
    assert branch == f"arios/{report['runId']}"
    assert broken.git("rev-parse", branch).strip() == report["commit"]
    changes = [line for line in broken.git("show", "--format=", branch).splitlines() if line[0] in "+-"]
    assert changes[2:] == ["-wrong", "+right"]
    assert broken.git("diff", "--name-only", "main", branch) == "word\n"
    assert (broken.tree(), broken.git("status", "-sb")) == (tree, "## main\nM  notes\n M word\n")
    broken.git("fsck", "--strict")


def test_commits_that_a_step_made_reach_the_branch_too(broken):
    broken.git("branch", "arios")
    plan = broken.plan("echo new > notes; git commit -qam theirs")
    report = broken.arios("execute", plan, "--isolate", "--commit", "--json").json
    assert broken.git("log", "--format=%s", f"main..{report['branch']}") == "theirs\n"


@pytest.mark.long
def test_a_red_run_offers_its_changes_and_resumes_in_its_copy_with_the_corrected_plan(broken):
    first = f"echo new > notes; {mark('first')}"
    report = broken.arios("execute", broken.plan(first, "false"), "--isolate", "--json").json
    refused = broken.arios("apply")
    assert (report["status"], refused.code, broken.read("notes")) == ("failed", 2, "old\n")
    assert "add --discarded" in refused.stderr
    assert broken.arios(*advised(report, "--discarded")).code == 0
    assert broken.read("notes") == "new\n"

    broken.write("notes", "old\n")
    Path(report["workCopy"], "by-hand").write_text("")
    assert broken.arios("resume", env={"ARIOS_WORK_DIR": str(broken.outside)}).code == 2
    broken.plan(first, "grep -q new notes")
    assert broken.arios("resume").code == 0
    assert broken.trace() == ["first"]
    assert broken.arios("apply", "--json").json["files"] == ["by-hand", "notes"]


@pytest.mark.long
def test_a_killed_run_resumes_and_does_not_hold_up_the_checkout(broken):
    with start_waiting(broken, "recover", "--isolate") as run:
        run.kill()
    assert broken.arios("execute", broken.plan("true"), "--json").json["warnings"] == []
    (broken.outside / "go").touch()
    run_id = broken.arios("runs", "list", "--json").json[1]["runId"]
    assert broken.arios("resume", run_id, "--json").json["status"] == "recovered"
    assert "wrong" in broken.read("word")
    assert broken.arios("apply", run_id).code == 0
    assert "right" in broken.read("word")


@pytest.mark.long
def test_a_new_isolated_run_removes_a_killed_ones_copy_and_resume_says_so(broken):
    with start_waiting(broken, "recover", "--isolate") as run:
        run.kill()
    left = Path((broken.outside / "where").read_text())
    run_id = broken.arios("runs", "list", "--json").json[0]["runId"]
    # The killed run's keeper holds the copy until it has stopped the agent.
    wait_until(lambda: broken.arios("execute", broken.plan("true"), "--isolate").code == 0 and not left.exists())
    assert len(copies()) == 1
    ran = broken.arios("resume", run_id)
    assert ran.code == 2
    assert "its work copy is gone" in ran.stderr


def test_checks_that_name_the_project_test_the_copy_or_stop_the_run(broken):
    broken.checkpoint(setup_command="npm install -g nothing", test_command=f"grep -q right '{broken.path}/word'")
    report = broken.arios("recover", "--isolate", "--json", "--agent-command", broken.agent(FIX)).json
    assert report["status"] == "recovered"
    assert "would change an environment outside the copy" in report["warnings"][0]

    broken.write("check.sh", f"grep -q right '{broken.path}/word'")
    broken.checkpoint(test_command="sh check.sh")
    ran = broken.arios("recover", "--isolate")
    assert ran.code == 2
    assert "would still test your checkout" in ran.stderr


def test_the_setting_the_flag_that_overrides_it_and_the_library(broken):
    broken.write("arios.toml", "isolate = true\n")
    plan = broken.plan("echo new > notes")
    assert broken.arios("execute", plan, "--json").json["workCopy"]
    assert broken.read("notes") == "old\n"
    assert broken.arios("execute", plan, "--no-isolate", "--json").json["workCopy"] is None
    assert broken.read("notes") == "new\n"

    broken.write("arios.toml", "")
    assert arios.execute_plan(broken.path, {"steps": [{"id": "a", "run": "touch a"}]}, isolate=True).patch_path
    config = {"isolate": True, "agent_command": broken.agent(FIX)}
    assert arios.attempt_recovery(broken.path, arios.verify_checkpoint(broken.path), config).fixed
    assert "wrong" in broken.read("word")
    assert not (broken.path / "a").exists()


def test_a_project_outside_git_and_a_work_folder_that_cannot_be_used(broken):
    shutil.rmtree(broken.path / ".git")
    plan = broken.plan("echo new > notes")
    ran = broken.arios("execute", plan, "--isolate", env={"ARIOS_WORK_DIR": "/dev/null/copies"})
    assert ran.code != 0
    assert "No work copy could be made" in ran.stderr
    assert broken.arios("execute", plan, "--isolate").code == 0
    assert broken.read("notes") == "old\n"
    assert broken.arios("apply").code == 0
    assert broken.read("notes") == "new\n"


def test_a_fix_that_no_patch_can_hold_is_said_to_be_in_the_copy_only(broken):
    broken.write(".gitignore", "installed\n")
    broken.checkpoint(test_command="test -e installed")
    agent = broken.agent("reply(diagnosis='Not installed.', steps=[{'id': 'install', 'run': 'touch installed'}])")
    report = broken.arios("recover", "--isolate", "--json", "--agent-command", agent).json
    assert (report["status"], report["patchPath"]) == ("recovered", None)
    assert "--no-isolate" in report["recommendations"][0]


def test_a_green_verify_makes_no_copy(broken):
    broken.write("word", "right\n")
    broken.write("arios.toml", "isolate = true\n")
    assert broken.arios("verify").code == 0
    assert copies() == []


@pytest.mark.long
def test_an_old_reports_advice_applies_that_runs_patch(broken):
    reports = []
    for word in ("older", "newer"):
        agent = broken.agent(f"Path('word').write_text('right {word}')")
        broken.write("arios.toml", "[recovery]\nmemory = false\n")
        reports.append(broken.arios("recover", "--dry-run", "--json", "--agent-command", agent).json)
    assert broken.arios(*advised(reports[0], "apply")).code == 0
    assert broken.read("word") == "right older"


@pytest.mark.long
def test_an_attempt_is_chosen_by_its_number_and_checkpoint(broken):
    broken.checkpoint("second", test_command="grep -q new notes", protect=["notes"])
    agent = broken.agent(f"if 'right' in Path('word').read_text(): Path('notes').write_text('new')\n{FIX}")
    plan = broken.plan(phases=[{"checkpoint": "default"}, {"checkpoint": "second"}])
    report = broken.arios("execute", plan, "--json", "--max-attempts", "1", "--agent-command", agent).json
    for arguments in (["--attempt", "1"], ["--attempt", "7"], ["--checkpoint", "second"], ["--discarded"], ["zzz"]):
        assert broken.arios("apply", *arguments).code == 2
    assert broken.arios(*advised(report, "--attempt")).code == 0
    assert broken.read("notes") == "new"
