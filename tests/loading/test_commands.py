import os

import pytest

PLAN = """
checkpoint = "web"
[[steps]]
id = "touch"
run = "touch ran && echo hunter2hunter2\\n::error::\\u001b[2Jforged"
env = { API_TOKEN = "hunter2hunter2" }
[[steps]]
agent = "claude"
input = "Deploy to {{region}}"
"""


def test_validate_shows_a_plan_without_running_it_or_leaking(project):
    project.write("plan.toml", PLAN)
    project.write("checkpoints/web.toml", 'test_command = "make && make test; echo done"')
    refused = project.arios("validate", "plan.toml")
    assert (refused.code, "--var region=VALUE" in refused.stderr) == (2, True)
    text = project.arios("validate", "plan.toml", "--var", "region=eu").stdout
    document = project.arios("validate", "plan.toml", "--var", "region=eu", "--json").json
    assert "test: make && make test" in text
    assert not any(line.lstrip().startswith("::") or "\x1b" in line for line in text.splitlines())
    assert "hunter2" not in text + str(document)
    assert [(step["id"], step["source"]) for step in document["phases"][0]["steps"]] == [
        ("touch", "plan.toml"),
        ("step-2", "plan.toml"),
    ]
    assert [warning.split()[1] for warning in document["warnings"]] == ["`touch`:", "`web`,"]
    assert sorted(os.listdir(project.path)) == [".git", "checkpoints", "plan.toml"]


def test_validate_shows_waves_skipped_plans_and_unverified_claims(project):
    for number in (1, 2):
        verify = f"test -f file{number}\nLooks good"
        project.write(f"p/0{number}-PLAN.md", f"---\nwave: {number}\n---\n<task>\n<verify>{verify}</verify>\n</task>")
    project.write("p/01-SUMMARY.md", "done")
    text = project.arios("validate", "p").stdout
    assert "wave 1: 01 (skipped: it has a SUMMARY.md)\n  wave 2: 02\n" in text
    assert "run: test -f file2\n  unverified: Looks good" in text
    assert "file1" not in text


def test_validate_takes_a_mistyped_checkpoint_for_one(project):
    project.write("ci.toml", 'test_comand = "make"')
    ran = project.arios("validate", "ci.toml")
    assert (ran.code, "did you mean `test_command`?" in ran.stderr) == (2, True)


@pytest.mark.long
def test_init_writes_what_was_detected_and_overwrites_nothing(project):
    project.write("package.json", '{"scripts": {"test": "node --test"}}')
    project.write("go.mod", "module a")
    project.write("../outside/codex", "#!/bin/sh\n", mode=0o755)
    detected = project.arios("validate", "default", "--json").json
    made = project.arios("init", "--json", env={"PATH": str(project.outside)}).json
    assert (made["written"], made["agents"]) == (["arios.toml", "checkpoints/default.toml"], ["codex"])
    assert project.arios("validate", "checkpoints/default.toml", "--json").json == detected | {"description": None}
    assert project.arios("validate", "arios.toml", "--json").json["agent"] == "builtin"
    project.write("arios.toml", "mine")
    assert "Kept arios.toml" in project.arios("init").stdout
    assert project.read("arios.toml") == "mine"


def test_init_writes_no_empty_checkpoint(project):
    assert "Found no checks" in project.arios("init").stdout
    assert sorted(os.listdir(project.path)) == [".git", "arios.toml"]


def test_validate_shows_the_settings_that_are_no_tables(project):
    project.write("arios.toml", 'base = "main"\nisolate = true\nhidden = ["a", "b"]\nwork.jobs = 2')
    ran = project.arios("validate", "arios.toml")
    assert ran.code == 0
    assert {"base: main", "isolate: true", "hidden: a, b"} <= set(ran.stdout.splitlines())
    assert "work: jobs = 2;" in ran.stdout and "sandbox" not in ran.stdout


def test_a_folder_of_projects_is_led_to_init_whose_checkpoint_checks_each(project):
    project.write("api/requirements.txt", "")
    project.write("api/test_a.py", "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n")
    refused = project.arios("verify")
    assert refused.code == 2 and "in api. Run `arios init`" in refused.stderr
    assert "run `arios init`, which looks in api" in project.arios("doctor").stdout
    assert project.arios("init", "--json").json["checks"]["test:api"] == "python -m unittest discover -v"
