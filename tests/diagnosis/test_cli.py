from tests.diagnosis.samples import LOGS


def test_json_from_a_file(project):
    ran = project.arios("diagnose", LOGS / "pytest-assert.log", "--json")
    assert ran.code == 0
    assert list(ran.json) == ["failures", "tests"]
    assert ran.json["tests"] == {"passed": 1, "failed": 1, "skipped": 0}
    assert [(failure["file"], failure["line"]) for failure in ran.json["failures"]] == [("tests/test_cart.py", 9)]


def test_text_from_standard_input_is_redacted_and_inert(project):
    log = "Error: refused hunter2-hunter2\n::set-output name=a::b\n    at f (src/a.js:3:1)\n"
    ran = project.arios("diagnose", input=log, env={"API_TOKEN": "hunter2-hunter2"})
    assert ran.code == 0
    assert ran.stdout.startswith("runtime_error  src/a.js:3\n    Error: refused ***\n")
    assert not any(line.strip().startswith("::") for line in ran.stdout.splitlines())


def test_an_empty_log(project):
    assert project.arios("diagnose", "-", "--json").json == {"failures": [], "tests": None}


def test_a_missing_log_is_bad_input(project):
    ran = project.arios("diagnose", "nope.log")
    assert ran.code == 2
    assert "can't read nope.log" in ran.stderr
