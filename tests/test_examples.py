import shutil

from tests.support import REPOSITORY, free_port

EXAMPLES = REPOSITORY / "examples"


def test_the_broken_service_is_repaired_with_no_model(project):
    shutil.copytree(EXAMPLES / "service", project.path, dirs_exist_ok=True)
    project.write("checkpoints/web.toml", project.read("checkpoints/web.toml").replace("8731", str(free_port())))
    report = project.arios("execute", "plan.toml", "--json").json
    assert (report["status"], report["verified"]) == ("recovered", True)
    assert report["checkpoints"][1]["recovery"]["attempts"][0]["agent"] == "builtin"


def test_a_release_that_fails_is_taken_back(project):
    project.write("src/app", "code")
    project.commit()
    site, before = project.outside, project.tree()
    arguments = ["execute", EXAMPLES / "release.toml", "--var", "version=1.2.0", "--var", f"site={site}"]
    (site / "latest").mkdir()
    assert project.arios(*arguments).code == 1
    assert (project.git("tag"), (site / "1.2.0.tgz").exists(), project.tree()) == ("", False, before)
    (site / "latest").rmdir()
    assert project.arios("resume").code == 0
    assert (project.git("tag"), (site / "latest").read_text(), project.report["verified"]) == (
        "v1.2.0\n",
        "1.2.0\n",
        True,
    )


def test_a_feature_loops_back_on_its_review(project):
    project.checkpoint(test_command="grep -q escaped search.js")
    agent = """
        if request["stepId"] == "implement":
            Path("search.js").write_text("escaped" if "The review found" in prompt else "raw")
        else:
            print("VERIFIED" if Path("search.js").read_text() == "escaped" else "The query is not escaped.")
    """
    report = project.arios(
        "execute", EXAMPLES / "feature.toml", "Add search", "--json", "--agent-command", project.agent(agent)
    ).json
    assert (report["exitCode"], report["verified"], report["loopCounts"]) == (0, True, {"review": 1})


def test_an_agent_decides_where_to_go_back_to(project):
    agent = """
        if request["kind"] == "decide":
            print("ACTION: LOOP_BACK\\nTO_STEP: converter\\nFEEDBACK: import json first\\nREASONING: a NameError")
        else:
            Path("convert.py").write_text("import json\\n" * ("import json first" in prompt) + "print(json.dumps([]))")
    """
    report = project.arios("execute", EXAMPLES / "decide.yaml", "--json", "--agent-command", project.agent(agent)).json
    assert (report["exitCode"], report["feedbackHistory"][0]["toStep"]) == (0, "converter")
