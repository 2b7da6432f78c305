"""The action and the recipes, with their scripts run for real. Only the hosted services are stood in for."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import PYTHON, REPOSITORY, Project

RECIPES = REPOSITORY / "examples" / "ci"
ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())
BROKEN = '[[checks]]\nrun = "grep -q mended state"\n'


def install_into(venv):
    """What `pip install` would leave, without the minute that it takes."""
    venv = Project(venv)
    venv.write("bin/arios", f'#!/bin/sh\nexec {PYTHON} -m arios "$@"\n', mode=0o755)
    (venv.path / "bin/python").symlink_to(sys.executable)
    return venv.path / "bin"


class Job:
    """Runs the composite action's steps as GitHub does; `cache` and `artifacts` stand in for its services."""

    def __init__(self, project, temp, cache, installed=True):
        self.project, self.temp, self.cache, self.artifacts = project, temp, cache, {}
        self.context, self.path, self.exit_code = {"runner.temp": str(temp)}, os.environ["PATH"], 0
        self.used, self.downloaded_python = [], ""
        (temp / "arios").mkdir(parents=True)
        if installed:
            (temp / "arios/bin").symlink_to(install_into(temp / "arios/venv"))
            (temp / "arios/python").symlink_to(sys.executable)

    def run(self, **inputs):
        defaults = {name: spec["default"] for name, spec in ACTION["inputs"].items()}
        self.context |= {f"inputs.{name}": value for name, value in (defaults | inputs).items()}
        for step in ACTION["runs"]["steps"]:
            if self._is_due(step.get("if", "True")):
                outputs = self._script(step) if "run" in step else self._service(step)
                self.context |= {f"steps.{step.get('id')}.outputs.{name}": value for name, value in outputs.items()}
                self.context.setdefault(f"steps.{step.get('id')}.outcome", "success")
        return {name: self._expand(spec["value"]) for name, spec in ACTION["outputs"].items()}

    def _is_due(self, condition):
        python = re.sub(r"(inputs|steps)\.[\w.-]+", lambda name: repr(self.context.get(name[0], "")), condition)
        holds = eval(python.replace("always()", "True").replace("&&", "and").replace("||", "or"))
        return holds and (not self.exit_code or "always()" in condition)

    def _expand(self, text):
        return re.sub(r"\$\{\{ (\S+) }}", lambda name: self.context.get(name[1], ""), str(text))

    def _script(self, step):
        files = {name: self.temp / name for name in ("GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY")}
        files["GITHUB_OUTPUT"].write_text("")
        files["GITHUB_PATH"].write_text("")
        environment = {"GITHUB_ACTIONS": "true", "RUNNER_TEMP": self.temp, "PATH": self.path, **files}
        environment |= {name: self._expand(value) for name, value in step.get("env", {}).items()}
        folder = self.project.path / self._expand(step.get("working-directory", "."))
        ran = subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], cwd=folder, env=os.environ | environment)
        if ran.returncode:
            self.exit_code, self.context[f"steps.{step.get('id')}.outcome"] = ran.returncode, "failure"
        self.path = os.pathsep.join([*files["GITHUB_PATH"].read_text().splitlines(), self.path])
        return dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())

    def _service(self, step):
        given = {name: self._expand(value) for name, value in step["with"].items()}
        self.used.append(step["uses"].partition("@")[0])
        match self.used[-1]:
            case "actions/setup-python":
                return {"python-path": self.downloaded_python}
            case "actions/cache/restore":
                found = next((key for key in self.cache if key.startswith(given["restore-keys"])), "")
                if found:
                    Path(given["path"]).write_text(self.cache[found])
                return {"cache-matched-key": found, "cache-primary-key": given["key"]}
            case "actions/cache/save":
                self.cache[given["key"]] = Path(given["path"]).read_text()
            case "actions/upload-artifact":
                self.artifacts[given["name"]] = set(os.listdir(given["path"]))
        return {}


def test_no_input_is_spliced_into_a_script():
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


# Like the Python that setup-python downloads, it starts only if it is told where its library is.
NEEDS_ITS_LIBRARY = """\
#!/bin/bash
case ":$LD_LIBRARY_PATH:" in *":{library}:"*) ;; *) echo "libpython3.12.so.1.0: cannot open" >&2; exit 127 ;; esac
case "$*" in
  *"-m venv"*) mkdir -p "${{@: -1}}/bin" && cp "$0" "${{@: -1}}/bin/python" ;;
  *"-m pip"*) printf '#!/bin/sh\\nexec "%s" -m arios "$@"\\n' "$0" > "${{0%/*}}/arios" && chmod +x "${{0%/*}}/arios" ;;
  *) exec {python} "$@" ;;
esac
"""


def test_an_installed_python_is_preferred(project, tmp_path):
    project.checkpoint(test_command="true")
    job = Job(project, tmp_path / "temp", {})
    assert job.run(artifact="")["status"] == "passed"
    assert "actions/setup-python" not in job.used


def test_a_container_without_python_gets_one_that_finds_its_library(project, tmp_path):
    tools = Project(tmp_path / "tool cache")
    for name in ("bash", "git", "mkdir", "chmod", "cp", "rm"):
        (tools.outside / name).symlink_to(shutil.which(name))
    tools.write("../outside/python3", "#!/bin/sh\nexit 1\n", mode=0o755)  # too old
    script = NEEDS_ITS_LIBRARY.format(library=tools.path / "lib", python=PYTHON)
    project.checkpoint(test_command="true")
    job = Job(project, tmp_path / "temp 1", {}, installed=False)
    job.path, job.downloaded_python = str(tools.outside), str(tools.write("bin/python", script, mode=0o755))
    assert (job.run()["status"], job.exit_code) == ("passed", 0)


def test_publishing_a_comment_or_sarif_never_changes_the_verdict():
    recipe = yaml.safe_load((RECIPES / "github-comment.yml").read_text())
    steps = recipe["jobs"]["verify"]["steps"]
    publishing = steps[[step.get("id") for step in steps].index("arios") + 1 :]
    assert [step["continue-on-error"] for step in publishing] == [True] * 3
    assert recipe["permissions"]["actions"] == "read"


@pytest.mark.parametrize("recipe", sorted(RECIPES.glob("github*.yml")), ids=lambda path: path.name)
def test_recipes_fetch_the_history(recipe):
    steps = (step for job in yaml.safe_load(recipe.read_text())["jobs"].values() for step in job["steps"])
    assert {step["with"]["fetch-depth"] for step in steps if "actions/checkout" in step.get("uses", "")} == {0}


@pytest.mark.long
def test_a_fix_learned_in_one_job_is_replayed_in_the_next(project, tmp_path):
    project.write("web/checkpoints/default.toml", BROKEN)
    project.write("web/state", "broken\n")
    project.commit()
    clone = Project(tmp_path / "second")
    clone.git("clone", "-q", str(project.path), ".")
    inputs, cache = {"command": "recover", "working-directory": "web"}, {}

    first = Job(project, tmp_path / "temp 1", cache)
    outputs = first.run(**inputs, args="--agent-command 'echo mended > state'")
    assert (first.exit_code, outputs["status"]) == (0, "recovered")
    assert first.artifacts["arios-report"] >= {"report.json", "report.html", "junit.xml", "fix.patch"}

    report = json.loads(Path(Job(clone, tmp_path / "temp 2", cache).run(**inputs, artifact="")["report"]).read_text())
    assert [attempt["agent"] for attempt in report["checkpoints"][0]["recovery"]["attempts"]] == ["memory"]


def test_a_red_job_fails_uploads_its_report_and_runs_no_input(project, tmp_path):
    project.write("plan.toml", "[[steps]]\nrun = 'printf %s \"$ARIOS_TASK\" > task; exit 1'\n")
    task = "--agent-command='touch ran' \"; $(touch ran) `touch ran`\nPYTHON\ntouch ran"
    job = Job(project, tmp_path / "temp", {})
    outputs = job.run(command="execute", target="plan.toml", task=task, args="--var 'a=$(touch ran)'")
    assert (job.exit_code, outputs["status"], outputs["reason"]) == (1, "failed", "step_failed")
    assert outputs["exit-code"] == "1"
    assert project.read("task") == task
    assert not (project.path / "ran").exists()
    assert job.cache
    assert "report.md" in job.artifacts["arios-report"]
    assert "failed (step_failed)" in (job.temp / "GITHUB_STEP_SUMMARY").read_text()


@pytest.mark.long
def test_the_review_recipe_rejects_a_pull_request_and_needs_no_write_token(project, tmp_path, monkeypatch):
    recipe = yaml.safe_load((RECIPES / "github-review.yml").read_text())
    assert (recipe[True], recipe["permissions"]) == ("pull_request", {"contents": "read"})  # YAML reads `on` as true
    project.checkpoint(test_command="true", protect=["LICENSE"])
    project.commit()
    project.git("update-ref", "refs/remotes/origin/next", "HEAD")
    project.write("LICENSE", "mine")
    project.commit()
    monkeypatch.setenv("GITHUB_BASE_REF", "next")
    job = Job(project, tmp_path / "temp", {})
    outputs = job.run(**recipe["jobs"]["review"]["steps"][-1]["with"])
    assert (job.exit_code, outputs["reason"], job.cache) == (1, "unverified", {})
    assert "protected_path" in (job.temp / "GITHUB_STEP_SUMMARY").read_text()
    assert "report.html" in job.artifacts["arios-report"]


@pytest.mark.long
def test_the_gitlab_recipe_keeps_the_verdict_and_what_was_learned(project):
    recipe = yaml.safe_load((RECIPES / "gitlab.yml").read_text())
    project.write("checkpoints/default.toml", BROKEN + 'fix = "echo mended > state"\n')
    project.write("state", "broken\n")
    environment = os.environ | {
        "PATH": f"{install_into(project.outside / 'venv')}:{os.environ['PATH']}",
        "PYTHON_TAG": "3",
    }

    for job in ("verify", "verdict"):
        script = "\n".join(recipe[job]["script"])
        assert (
            subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=project.path, env=environment).returncode == 1
        )
        assert all((project.path / path).exists() for path in recipe[job]["artifacts"]["paths"])
    assert list(project.path.glob(recipe["verify"]["artifacts"]["reports"]["junit"]))
    assert "mended" in project.read(".arios/jobs/python-3/fix.patch")
    assert "mended" in project.read(recipe["verify"]["cache"]["paths"][0])
    assert "did not arrive" in project.read("merged.html")


@pytest.mark.parametrize(
    ("schema", "file"), [("gitlab-ci", "examples/ci/gitlab.yml"), ("github-actions", "action.yml")]
)
def test_files_meet_their_published_schemas(schema, file):
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{schema}", file]
    assert subprocess.run(command, cwd=REPOSITORY).returncode == 0


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_passes_the_recipes_and_the_actions_steps(project):
    shutil.copy(REPOSITORY / "action.yml", project.path)
    for recipe in RECIPES.glob("github*.yml"):
        project.write(f".github/workflows/{recipe.name}", recipe.read_text().replace("OWNER/arios@main", "./"))
    manual = re.findall(r"```yaml\n(.*?)```", (REPOSITORY / "docs/ci.md").read_text(), re.DOTALL)
    for number, text in enumerate(manual):
        project.write(f".github/workflows/manual-{number}.yml", text.replace("OWNER/arios@main", "./"))
    # actionlint reads an action's inputs but not its steps, so they are checked as a workflow's.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    jobs = {"action": {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}}
    project.write(
        ".github/workflows/steps.yml", json.dumps({"on": {"workflow_call": {"inputs": inputs}}, "jobs": jobs})
    )
    assert subprocess.run(["actionlint"], cwd=project.path).returncode == 0
