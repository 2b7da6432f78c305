import pytest

from tests.project.detection.files import PYTEST, UNITTEST, hooks, workflow

NAMED = '[build-system]\n[project]\nname = "kettle"\n'
EXTRA = NAMED + '[project.optional-dependencies]\ndocs = ["sphinx"]\ntest = ["pytest>=8"]\n'
MANAGE = {"manage.py": "import django", "polls/tests.py": UNITTEST}
TOX = "[tox]\nenvlist = lint, py{39,311}-dj{42,50}\n[testenv]\ndeps =\n pytest\n dj42: django\ncommands = pytest\n"
NOX = "import nox\n@nox.session(python=['3.9'])\ndef tests(session):\n    session.run('pytest', *session.posargs)\n"


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"pyproject.toml": "[project]"}, None),
        ({"setup.py": "", **PYTEST}, "python3 -m pytest"),
        ({"setup.cfg": "", "test_a.py": UNITTEST}, "python3 -m unittest discover -v"),
        ({"setup.cfg": "", "tests/test_a.py": UNITTEST}, "python3 -m unittest discover -v -s tests"),
        (MANAGE, "python3 manage.py test --noinput"),
        ({**MANAGE, "requirements.txt": "pytest"}, "python3 manage.py test --noinput"),
        ({**MANAGE, "requirements/dev.txt": "pytest-django"}, "python3 -m pytest"),
        (
            {**MANAGE, **workflow({"run": "./manage.py test -v 2 polls", "env": {"DJANGO_SETTINGS_MODULE": "a.ci"}})},
            "DJANGO_SETTINGS_MODULE=a.ci python3 ./manage.py test polls --noinput",
        ),
        (
            {"tox.ini": "[testenv]\ncommands = coverage run -m django test --settings=tests.settings {posargs}"},
            "python3 -m django test --settings=tests.settings --noinput",
        ),
        ({"setup.py": "", "runtests.py": "", **workflow("python -W error runtests.py")}, None),
        ({"setup.py": "", "runtests.py": "", **workflow("python runtests.py")}, "python3 runtests.py"),
        ({"setup.py": "", **PYTEST, **workflow("python -m unittest")}, "python3 -m unittest -v"),
    ],
)
def test_the_runner(machine, files, command):
    assert machine.checks(files).get("test") == command


@pytest.mark.parametrize(
    ("ci", "arguments"),
    [
        (workflow("pytest -v --cov kettle --cov-report=xml -m 'not slow' tests/"), " -m 'not slow' tests"),
        (workflow("uv run pytest -n auto --doctest-modules"), " --doctest-modules"),
        ({".gitlab-ci.yml": "test:\n  script:\n    - pytest -k fast"}, " -k fast"),
        ({".circleci/config.yml": "jobs: {a: {steps: [checkout, {run: {command: pytest -k fast}}]}}"}, " -k fast"),
        ({".travis.yml": "script: pytest -k fast"}, " -k fast"),
        ({"Makefile": "ci:\n\tpytest -k fast\n", **workflow("make ci")}, " -k fast"),
        (workflow("pytest -k one", "pytest -k other"), ""),
        (workflow("pytest tests --codspeed"), ""),
        (workflow("pytest -k ${{ matrix.part }}"), ""),
        (workflow("pytest -k database", services={"db": {"image": "postgres"}}), ""),
        (workflow("pytest -k smoke", on={"push": {"tags": ["v*"]}}), ""),
        ({".github/workflows/ci.yml": "on: [push\n\tjobs"}, ""),
        ({".github/workflows/ci.yml": "on: push\njobs: {a: 1, b: {steps: [1, {run: [2]}]}}"}, ""),
    ],
)
def test_cis_choice_of_tests_is_taken_only_if_it_loses_none(machine, ci, arguments):
    assert machine.checks({"setup.py": "", **PYTEST, **ci}) == {"test": f"python3 -m pytest{arguments}"}


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"pyproject.toml": EXTRA}, "uv run --frozen --extra test python -m pytest"),
        ({"pyproject.toml": '[dependency-groups]\ndev = ["pytest"]'}, "uv run --frozen python -m pytest"),
        ({"pyproject.toml": '[dependency-groups]\nqa = ["pytest-cov"]'}, "uv run --frozen --group qa python -m pytest"),
        (
            {"pyproject.toml": '[dependency-groups]\nqa = ["pytest"]\n[tool.uv]\ndefault-groups = "all"'},
            "uv run --frozen python -m pytest",
        ),
        (
            {"pyproject.toml": EXTRA + 'fast = ["lxml"]', **workflow("uv sync --all-extras")},
            "uv run --frozen --extra test --extra fast python -m pytest",
        ),
        (
            {"pyproject.toml": NAMED + "[tool.uv.workspace]"},
            "uv run --frozen --all-packages --with pytest python -m pytest",
        ),
    ],
)
def test_uv_gets_the_groups_and_extras_that_hold_the_tools(machine, files, command):
    machine.install("uv")
    assert machine.checks({"uv.lock": "", **PYTEST, **files}) == {"test": command}


def test_uv_is_not_needed_while_its_environment_is_complete(machine):
    machine.install("uv")
    machine.environment(".venv")
    files = {"uv.lock": "", "pyproject.toml": EXTRA, **PYTEST}
    assert machine.checks(files)["test"].startswith("uv run")
    machine.environment(".venv", "pytest")
    assert machine.checks(files) == {"test": "python -m pytest"}


@pytest.mark.parametrize(("manager", "file"), [("poetry", "poetry.lock"), ("pipenv", "Pipfile"), ("pdm", "pdm.lock")])
def test_a_managers_environment_and_never_the_machines(machine, manager, file):
    files = {"pyproject.toml": "[tool.ruff]", file: "", **PYTEST}
    machine.install("ruff", manager, script="exit 1")
    assert f"{manager} has made no environment for this project; run `{manager} " in machine.detect(files).obstacle
    folder = machine.environment("../outside/env", "pytest")
    machine.install(manager, script=f"echo '{folder}'")
    assert machine.checks({**files, ".pdm-python": f"{folder}/bin/python"}) == {
        "test": f"{manager} run python -m pytest"
    }


@pytest.mark.parametrize(
    ("folder", "python"), [(".venv", "python"), ("venv", "venv/bin/python"), ("py 3", "'py 3'/bin/python")]
)
def test_an_environment_in_the_project(machine, folder, python):
    machine.environment(folder)
    assert "pytest is not installed in the project's environment" in machine.detect({"setup.py": "", **PYTEST}).obstacle
    machine.environment(folder, "pytest")
    detection = machine.detect({})
    assert (detection.config.test_command, detection.obstacle, detection.warnings) == (f"{python} -m pytest", None, [])


def test_the_machines_python_is_used_only_with_a_warning(machine):
    (warning,) = machine.detect({"setup.py": "", **PYTEST}).warnings
    assert "no Python environment of its own" in warning


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"tox.ini": TOX}, "tox -e py-dj42"),
        (
            {"tox.toml": 'env_list = ["3.12"]\n[env_run_base]\ncommands = [["pytest", {replace = "posargs"}]]'},
            "tox -e py",
        ),
        ({"tox.ini": "[testenv:unit]\ncommands = {envpython} -m pytest"}, "tox -e unit"),
        ({"tox.ini": "[testenv]\ncommands =\n  black .\n  pytest"}, "python3 -m pytest"),
        ({"noxfile.py": NOX}, "nox -s tests --force-python python3"),
        ({"pyproject.toml": '[tool.hatch.envs.default]\ndependencies = ["pytest"]'}, "hatch run python -m pytest"),
        ({"pyproject.toml": EXTRA, "hatch.toml": '[envs.qa]\nfeatures = ["test"]'}, "hatch -e qa run python -m pytest"),
        ({"pyproject.toml": "[tool.hatch.envs.hatch-test]"}, "hatch test"),
    ],
)
def test_a_task_runner_makes_the_environment_where_there_is_none(machine, files, command):
    machine.install("tox", "nox", "hatch")
    assert machine.checks({**PYTEST, **files}) == {"test": command}


def test_tox_is_passed_over_for_an_environment_that_has_what_it_installs(machine):
    machine.install("tox")
    machine.environment(".venv", "pytest")
    assert machine.checks({"tox.ini": TOX, **PYTEST}) == {"test": "tox -e py-dj42"}
    machine.environment(".venv", "django")
    assert machine.checks({}) == {"test": "python -m pytest"}


def test_tox_is_not_needed_for_a_linter_or_its_plugin_unless_the_settings_use_that(machine):
    machine.install("tox")
    machine.environment(".venv", "pytest")
    tox = "[testenv]\ndeps =\n pytest\n flake8\n pytest-mypy\ncommands = pytest --mypy\n"
    assert machine.checks({"tox.ini": tox, **PYTEST}) == {"test": "python -m pytest"}
    assert machine.checks({"tox.ini": f"{tox}[pytest]\naddopts =\n  --mypy\n"}) == {"test": "tox -e py"}


@pytest.mark.long
@pytest.mark.parametrize(
    ("files", "checks"),
    [
        ({"ruff.toml": "fix = true"}, {"lint": "ruff check --no-fix ."}),
        ({"mypy.ini": "[mypy]\nfiles = a"}, {"typecheck:python": "mypy"}),
        (
            {"mypy.ini": "[mypy]", "kettle/__init__.py": "", "tests/__init__.py": ""},
            {"typecheck:python": "mypy kettle"},
        ),
        ({"mypy.ini": "[mypy]", **workflow("pytest")}, {}),
        (
            workflow("mypy --strict a", "ruff check --output-format github a"),
            {"typecheck:python": "mypy --strict a", "lint": "ruff check --no-fix a"},
        ),
        (workflow("ruff check --fix a", "black a"), {"lint": "ruff check --no-fix a"}),
        (workflow("black --check a", "flake8 tests"), {"format:python": "black --check a", "lint": "flake8 tests"}),
        (workflow({"run": "flake8", "continue-on-error": "true"}), {}),
        (
            hooks({"id": "ruff", "args": ["--fix", "--select=I"]}, "ruff-format"),
            {"lint": "ruff check --no-fix --select=I .", "format:python": "ruff format --check ."},
        ),
        ({"ruff.toml": "", **hooks({"id": "ruff", "exclude": "vendored"})}, {}),
        ({"tox.ini": "[testenv:types]\ndeps = types-six\ncommands = mypy a"}, {}),
        ({"tox.ini": "[testenv:types]\ncommands = mypy {posargs:a}"}, {"typecheck:python": "mypy a"}),
    ],
)
def test_checkers_run_as_the_project_runs_them_but_never_fix(machine, files, checks):
    machine.environment(".venv", "pytest", "ruff", "mypy", "black", "flake8")
    machine.install("python", "ruff", "mypy", "black", "flake8")
    assert machine.checks({"setup.py": "", **PYTEST, **files}) == {"test": "python -m pytest", **checks}


def test_a_checker_that_only_the_machine_has_is_missing(machine):
    machine.install("mypy")
    machine.environment(".venv", "pytest")
    detection = machine.detect({"pyproject.toml": "[tool.mypy]", **PYTEST})
    assert (detection.config.checks, detection.obstacle) == ([], None)
    assert detection.unverified == [
        "mypy is not installed in the project's environment, so the checks leave out `mypy .`."
    ]


@pytest.mark.parametrize(
    ("files", "setup"),
    [
        ({"pyproject.toml": EXTRA}, "pip install -q -e '.[test]'"),
        ({"pyproject.toml": NAMED}, "pip install -q -e . pytest"),
        ({"requirements.txt": "six", "requirements-dev.txt": "pytest"}, "-r requirements.txt -r requirements-dev.txt"),
        ({"setup.py": "setup(name='a', extras_require={'dev': ['pytest']})"}, "-e '.[dev]'"),
        ({"setup.py": "", "setup.cfg": "[options.extras_require]\ntesting =\n  pytest"}, "-e '.[testing]'"),
        (
            {"pyproject.toml": '[dependency-groups]\nbase = ["six"]\ntest = ["pytest<9", {include-group = "base"}]'},
            "pip install -q 'pytest<9' six",
        ),
        (
            {"pyproject.toml": '[tool.poetry.group.qa]\noptional = true\ndependencies.pytest = "*"'},
            "poetry install --with=qa",
        ),
        ({"pyproject.toml": '[tool.pdm.dev-dependencies]\ntest = ["pytest"]'}, "pdm install --frozen-lockfile -Gtest"),
        ({"Pipfile": '[dev-packages]\npytest = "*"', "Pipfile.lock": ""}, "pipenv sync --dev"),
    ],
)
def test_the_setup_of_a_fresh_clone(machine, files, setup):
    machine.install("poetry", "pdm", "pipenv")
    detection = machine.detect({**PYTEST, **files}, fresh=True)
    assert detection.config.setup_command.endswith(setup)
    assert detection.obstacle is None


def test_a_shim_that_leads_nowhere_is_missing(machine, monkeypatch):
    shim = machine.project.write("../shims/ruff", "#!/bin/sh\nexit 127", mode=0o755)
    monkeypatch.setenv("PATH", f"{shim.parent}:{machine.programs}")
    assert list(machine.checks({"setup.py": "", "ruff.toml": "", **PYTEST})) == ["test"]


def test_an_environment_on_path_that_lacks_the_project_is_not_its_own(machine, monkeypatch):
    machine.install("tox")
    files = {"pyproject.toml": NAMED, "src/kettle.py": "", "tox.ini": "[testenv]\ncommands = pytest", **PYTEST}
    monkeypatch.setenv("PATH", f"{machine.environment('../other', 'pytest')}/bin:{machine.programs}")
    assert machine.checks(files) == {"test": "tox -e py"}
    machine.environment("../other", "kettle")
    assert machine.checks(files) == {"test": "python3 -m pytest"}


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (workflow("flake8 ."), "flake8 . --extend-exclude=.venv"),
        ({**workflow("flake8"), ".flake8": "[flake8]\nextend-exclude = a,\n b"}, "flake8 --extend-exclude=a,b,.venv"),
        (workflow("flake8 --extend-exclude a"), "flake8 --extend-exclude a --extend-exclude=a,.venv"),
    ],
)
def test_flake8_is_kept_out_of_the_environment_that_the_setup_makes(machine, files, command):
    machine.install("flake8")
    assert machine.checks({"requirements.txt": "flake8", **files}, fresh=True)["lint"] == command
