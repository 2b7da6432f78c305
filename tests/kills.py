"""Kills a run with steps, loops, attempts and rollbacks at a seeded moment, resumes it, and checks the outcome."""

import argparse
import json
import os
import random
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from arios.runner.history import History
from tests.support import Project, mark, wait_until

MAX_ATTEMPTS = 4
STUBBORN_CHILD = "(trap '' TERM; exec setsid env -i sleep 300) &"
# Each attempt is destructive. In the green story, the third also mends the fault.
AGENT = """
    subprocess.run("git reset -q --hard; git clean -qfdx -e .env -e built; setsid sleep 300 &", shell=True)
    Path(f"junk-{request['attempt']}").write_text("junk")
    time.sleep(0.05)
"""
MENDING_AGENT = f"""
    if request["attempt"] >= 3:
        Path("value").write_text("good")
        sys.exit()
{AGENT}"""


def make_project(folder, ends_green):
    project = Project(folder / "project")
    project.git("init", "-q")
    project.write(".gitignore", ".env\n")
    for number in range(30):
        project.write(f"src/{number}/file", f"committed {number}")
    project.write("value", "bad")
    steps = [
        {"id": "build", "run": f"{mark('build')}; mkdir -p built; touch built/out", "undo": mark("undo-build")},
        {
            "id": "edit",
            "tool": "filesystem",
            "operation": "replace_in_file",
            "arguments": {"path": "src/0/file", "old": "committed", "new": "edited"},
        },
        {
            "id": "serve",
            "run": f"{mark('serve')}; {STUBBORN_CHILD} sleep 0.05",
            "keep_running": True,
            "undo": mark("undo-serve"),
        },
        {
            "id": "shaky",
            "run": f'{mark("shaky")}; sleep 0.03; test "$ARIOS_FEEDBACK"',
            "retries": 1,
            "on_failure": {"action": "retry", "max_loops": 1},
        },
    ]
    phases = [
        {"steps": steps, "checkpoint": {"test_command": "sleep 0.02; grep -qx good value"}},
        {"steps": [{"id": "tidy", "run": mark("tidy"), "always": True}]},
    ]
    project.plan(
        phases=phases,
        policy={"rollback_on_failure": True},
        recovery={"max_attempts": MAX_ATTEMPTS},
        agent="scripted",
        agents={"scripted": {"command": project.agent(MENDING_AGENT if ends_green else AGENT)}},
    )
    project.commit()
    project.write("src/1/file", "uncommitted edit")
    project.write("src/2/file", "staged edit")
    project.git("add", "src/2/file")
    project.write("drafts/new", "untracked", mode=0o600)
    project.write(".env", "ignored")
    return project


def survivors(project):
    """Processes whose working folder is in the project; the stubborn child has cleared its environment."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if Path(os.readlink(process / "cwd")).is_relative_to(project.path):
                found.append(process.name)
        except OSError:
            continue
    return found


def lines_of_a_whole_run(folder, ends_green):
    ran = make_project(folder, ends_green).arios("execute", "plan.json")
    assert ran.code == (0 if ends_green else 1), ran.stdout + ran.stderr
    return ran.stdout.split("\n\n")[0].count("\n") + 1


def kill_and_resume(folder, seed, lines):
    """Returns what the run was doing when it died. `lines` is how many progress lines a whole run prints."""
    chance, ends_green = random.Random(seed), seed % 2 == 0
    project = make_project(folder, ends_green)
    before, status = project.tree(), project.git("status", "--porcelain")
    process = project.start("execute", "plan.json")
    # A line and then a delay, so that the moments spread over the run on a machine of any speed.
    last_line = [process.stdout.readline() for _ in range(chance.randint(1, lines))][-1]
    time.sleep(chance.uniform(0, 0.4) ** 2)
    process.kill()
    process.communicate()
    wait_until(lambda: not survivors(project))
    with History(project.path) as history:
        at_death = history.report()
    if at_death.status == "interrupted" or ends_green:
        resume(project)

    with History(project.path) as history:
        report = history.report()
    assert report.status == ("recovered" if ends_green else "failed"), report.errors
    check_counts(project, at_death, report)
    if ends_green:
        before |= {"value": (b"good", before["value"][1]), "src/0/file": (b"edited 0", before["src/0/file"][1])}
        assert {name: entry for name, entry in project.tree().items() if not name.startswith("built")} == before
    else:
        assert (project.tree(), project.git("status", "--porcelain")) == (before, status)
    assert not survivors(project)
    return last_line.split()[0] if at_death.status == "interrupted" else "ended"


def resume(project):
    ran = project.arios("resume", "--json")
    if ran.code == 3 and ran.json["reason"] == "tree_changed":
        # A command's last write may land in the instant after arios died, which is then taken for a person's.
        (project.outside / "asked").touch()
        ran = project.arios("resume", "--json", "--restore-tree")
    assert ran.code in (0, 1), ran.stderr
    assert json.loads(ran.stdout)["exitCode"] == ran.code


def check_counts(project, at_death, report):
    runs = Counter(project.trace())
    in_flight = {step.id for step in at_death.steps if step.status == "interrupted"}
    for step, expected in {"build": 1, "serve": 1, "shaky": 3, "tidy": 1}.items():
        assert expected <= runs[step] <= expected + (step in in_flight), (step, runs, in_flight)
    undone = {step.step_id for step in at_death.rollback_steps}
    for step in ("build", "serve"):
        assert runs[f"undo-{step}"] in ((0,) if report.success else (1,) if step in undone else (1, 2)), runs
    attempts = [request["attempt"] for request in project.requests]
    assert attempts == sorted(set(attempts)) and max(attempts) <= MAX_ATTEMPTS, attempts
    assert report.loop_counts == {"shaky": 1}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200, help="how many kills (default: 200)")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=4)
    arguments = parser.parse_args()
    scratch = Path(tempfile.mkdtemp(prefix="arios-kills-"))
    os.environ.pop("ARIOS_STATE_DIR", None)
    os.environ |= {
        "GIT_CONFIG_GLOBAL": os.devnull,
        "EMAIL": "test@example.invalid",
        "GIT_AUTHOR_NAME": "test",
        "GIT_COMMITTER_NAME": "test",
    }
    lines = [lines_of_a_whole_run(scratch / f"whole-{green}", green) for green in (True, False)]

    def trial(seed):
        try:
            return kill_and_resume(scratch / str(seed), seed, lines[seed % 2])
        except AssertionError as error:
            print(f"seed {seed} failed, in {scratch / str(seed)}:", *traceback.format_exception(error)[-2:])
            return "FAILED"

    with ThreadPoolExecutor(arguments.jobs) as pool:
        moments = Counter(pool.map(trial, range(arguments.first, arguments.first + arguments.seeds)))
    failed = moments.pop("FAILED", 0)
    print("Killed after a line about:", ", ".join(f"{what} {count}" for what, count in moments.most_common()))
    print(f"Resumes that needed --restore-tree: {len(list(scratch.glob('*/outside/asked')))}")
    print(f"{arguments.seeds - failed} passed, {failed} failed")
    if not failed:
        shutil.rmtree(scratch)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
