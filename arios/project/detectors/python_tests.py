"""Chooses what runs a Python project's tests: pytest, Django's runner, unittest or a script of its own."""

import posixpath
import re
import shlex
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from arios.project.commands import Invocation
from arios.project.detectors.ci_commands import is_literal
from arios.project.detectors.python_tasks import Task
from arios.project.detectors.survey import Survey
from arios.project.ecosystems.python_manifests import PROJECT_FILES, is_package
from arios.project.tree import DiskTree, Tree, joined, upward

_NOT_SOURCE = r"node_modules|venv|env|build|dist|target|site-packages|__pycache__|vendor|\..*"
_MOST_FILES_SEEN = 50_000
_MOST_TESTS_READ = 20
_SETTINGS = "DJANGO_SETTINGS_MODULE"
_DJANGO = r"(?:(?:\S*/)?manage\.py|django|django-admin(?:\.py)?) test\b"
_OWN_SCRIPT = r"(?:\S*/)?run_?tests\.py\b"
# pytest's options, by whether they take a value and whether they decide which tests run.
_CHOOSING = r"-[mkpco]|--(?:ignore|ignore-glob|deselect|ds|dc|import-mode|doctest-glob|rootdir)"
_CHOOSING_FLAGS = r"--doctest-modules|--pyargs"
_REPORTING = (
    r"-[nWr]|--(?:cov|cov-(?:report|config|fail-under|context)|junit-?xml|durations|color|tb|basetemp|maxfail"
    r"|timeout|dist)"
)
_VERBOSITY = r" (?:-v ?\d?|--verbos\S+(?: \d)?|--no-?input)(?!\S)"
_PYTEST_SETS_UP_DJANGO = rf"pytest[-_]django|--ds\b|django\.setup\(|(?m:^{_SETTINGS} *=)"
_REPORTING_FLAGS = r"-[vqsxl]+|-[rnW].+|--(?:verbose|quiet|showlocals|strict.*|cov-.*|no-cov.*|benchmark-disable)"


class Use(NamedTuple):
    """A command that the project itself runs."""

    call: Invocation
    env: Mapping[str, str]
    task: Task | None = None
    in_ci: bool = False
    is_usable: bool = True


class Tests(NamedTuple):
    arguments: str
    """Those of `python`."""
    package: str | None = None
    """The runner, if it must be installed."""
    variables: str = ""
    """Assignments to put before the command."""
    exist: bool = True


def runs_tests(call: Invocation) -> bool:
    is_runner = call.tool is not None and call.tool.log_format is not None
    return is_runner or bool(re.match(f"{_DJANGO}|{_OWN_SCRIPT}", _without_python(call)))


def choose_tests(survey: Survey, uses: list[Use]) -> Tests | None:
    tree, project = survey.tree, survey.project
    files = _test_files(tree, project)
    runs = [use for use in uses if use.is_usable and runs_tests(use.call)]
    by_pytest = [use for use in runs if use.call.tool and use.call.tool.name == "pytest"]
    configuration = "\n".join(map(survey.text, PROJECT_FILES))
    is_configured = survey.has("pytest.ini") or re.search(r"(?m)^\[(tool[.:])?pytest", configuration)
    if by_pytest or (is_configured and not runs and not _is_plain_django(survey)):
        finds_others = re.search("doctest|python_files", configuration) or by_pytest
        return Tests(_pytest(survey, by_pytest), "pytest", _settings(by_pytest), bool(files or finds_others))
    if own := _as_the_project_runs_them(survey, runs):
        return own
    if _is_plain_django(survey):
        has_tests = any("def test" in tree.text(path) for path in files)
        return Tests("manage.py test --noinput", "django", exist=has_tests)
    if not files:
        return None
    start = None if is_configured or _needs_pytest(survey, files) else _unittest_start(tree, project, files)
    if start is None:
        return Tests("-m pytest", "pytest")
    option = f" -s {shlex.quote(posixpath.relpath(start, project or '.'))}" if start != project else ""
    return Tests(f"-m unittest discover -v{option}")


def _without_python(call: Invocation) -> str:
    words = call.arguments if call.program == "python" else call.words
    return shlex.join(words[next((n for n, word in enumerate(words) if not word.startswith("-")), 0) :])


def _as_the_project_runs_them(survey: Survey, runs: list[Use]) -> Tests | None:
    """The command for Django's runner, unittest or the project's own script, if all that give one agree on it."""
    literal = [use for use in runs if is_literal(use.call)]
    lines = {re.sub(_VERBOSITY, "", _without_python(use.call)) for use in literal}
    if len(lines) != 1:
        return None
    line = lines.pop()
    if re.match(r"unittest\b", line):
        return Tests(f"-m {line} -v")
    if re.match(_DJANGO, line):
        return Tests(re.sub(r"^django\S*(?= test)", "-m django", line) + " --noinput", "django", _settings(literal))
    return Tests(line, variables=_settings(literal)) if survey.has(shlex.split(line)[0]) else None


def _settings(runs: list[Use]) -> str:
    """Django's settings, where the project names them outside its configuration."""
    assigned = [word for use in runs for word in use.call.all_words if word.startswith(f"{_SETTINGS}=")]
    assigned += [f"{_SETTINGS}={use.env[_SETTINGS]}" for use in runs if _SETTINGS in use.env]
    return next((f"{each} " for each in assigned if re.fullmatch(r"\w+=[\w.]+", each)), "")


def _is_plain_django(survey: Survey) -> bool:
    """Whether it is a Django project whose tests pytest could not set up."""
    texts = _manifest_texts(survey) + survey.text("conftest.py")
    return "django" in survey.text("manage.py").lower() and not re.search(_PYTEST_SETS_UP_DJANGO, texts)


def _manifest_texts(survey: Survey) -> str:
    inner = [f"requirements/{name}" for name in survey.tree.names_in(joined(survey.project, "requirements"))]
    names = [name for name in survey.tree.names_in(survey.project) if re.match(r".*requirements.*txt", name)]
    return "\n".join(map(survey.text, [*PROJECT_FILES, *names, *inner]))


def _pytest(survey: Survey, runs: list[Use]) -> str:
    """It gets the project's own choice of tests only if every command makes the same, so that none is lost."""
    choices = {_choice(survey, use.call) for use in runs}
    return f"-m pytest {choices.pop() if len(choices) == 1 else ''}".strip()


def _choice(survey: Survey, call: Invocation) -> str:
    """The arguments that decide which tests run, or none if there is one that arios doesn't know."""
    kept = []
    words = list(call.arguments) if call.program != "hatch" else []
    while words:
        word = words.pop(0)
        option, has_value, _ = word.partition("=")
        takes_next = not has_value and words and not words[0].startswith("-")
        if re.fullmatch(_CHOOSING, option):
            kept += [word, words.pop(0)] if takes_next else [word]
        elif re.fullmatch(_REPORTING, option):
            del words[: bool(takes_next)]
        elif re.fullmatch(_CHOOSING_FLAGS, word) or survey.holds(word):
            kept.append(word.rstrip("/"))
        elif not re.fullmatch(_REPORTING_FLAGS, option):
            return ""
    return "" if re.search("[${`]", "".join(kept)) or kept in (["."], ["--pyargs"]) else shlex.join(kept)


def _needs_pytest(survey: Survey, files: list[str]) -> bool:
    tree, project = survey.tree, survey.project
    sources = "\n".join(map(tree.text, files[:_MOST_TESTS_READ]))
    folders = {posixpath.dirname(path) for path in files}
    return bool(
        "pytest" in _manifest_texts(survey) + sources
        or (not survey.is_fresh and DiskTree(survey.workdir.root).nearest(project, ".venv/bin/pytest"))
        or any(tree.has(joined(folder, "conftest.py")) for folder in {project, *folders})
        or re.search(r"(?m)^(async )?def test", sources)
        or not re.search("TestCase|unittest", sources)
        or not all(posixpath.basename(path).startswith("test") for path in files)
    )


def _unittest_start(tree: Tree, project: str, files: list[str]) -> str | None:
    """unittest looks only inside packages, so it must be pointed at a plain folder. None if no one folder will do."""
    folders = {posixpath.dirname(path) for path in files}
    start = posixpath.commonpath(list(folders))
    while start != project and is_package(tree, start):
        start = posixpath.dirname(start)
    below = {above for folder in folders for above in upward(folder) if len(above) > len(start)}
    return start if all(is_package(tree, folder) for folder in below) else None


def _test_files(tree: Tree, project: str) -> list[str]:
    def may_hold_tests(folder: str) -> bool:
        name = posixpath.basename(folder)
        return name.isprintable() and not re.fullmatch(_NOT_SOURCE, name) and not tree.has(f"{folder}/pyvenv.cfg")

    files = islice(tree.walk(project, may_hold_tests), _MOST_FILES_SEEN)
    return [path for path in files if re.fullmatch(r"test.*\.py|.*_test\.py", posixpath.basename(path))]
