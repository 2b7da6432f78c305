"""Detects a Python project's tests and checkers, with the arguments that the project itself gives them."""

import posixpath
import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from arios.project.commands import Invocation
from arios.project.detectors.ci_commands import ci_calls, is_literal
from arios.project.detectors.effects import why_no_check
from arios.project.detectors.python_routes import Needs, Route, choose_route
from arios.project.detectors.python_tasks import Task, tasks_of
from arios.project.detectors.python_tests import Use, choose_tests, runs_tests
from arios.project.detectors.survey import Findings, Found, Survey
from arios.project.ecosystems.python_environments import environment_in
from arios.project.ecosystems.python_manifests import PROJECT_FILES, is_package, read_pyproject, ruff_settings
from arios.project.manifests import read_ini, table
from arios.project.scripts import reached
from arios.project.tree import joined

_MYPY_FILES = ("mypy.ini", ".mypy.ini", "setup.cfg")
_FLAKE8_FILES = ("setup.cfg", "tox.ini", ".flake8")
_NOT_THE_PRODUCT = r"tests?|testing|docs?|examples?|benchmarks?|build|scripts"
# Options that make a checker write, or print for CI's page.
_DROPPED = r"--(?:fix|no-fix|fix-only|unsafe-fixes|show-fixes|exit-non-zero-on-\w+|check|check-only|output-format=.*)"


class Checker(NamedTuple):
    command: str
    purpose: str
    hooks: tuple[str, ...] = ()
    """The ids of the pre-commit hooks that run it as the project's own command would."""
    only_checks: str = ""
    """The option that keeps it from writing."""

    @property
    def package(self) -> str:
        return self.command.split()[0]


_CHECKERS = (
    Checker("ruff check", "lint", ("ruff", "ruff-check"), "--no-fix"),
    Checker("flake8", "lint", ("flake8",)),
    Checker("pylint", "lint"),
    Checker("ruff format", "format", ("ruff-format",), "--check"),
    Checker("black", "format", ("black",), "--check"),
    Checker("isort", "format", ("isort",), "--check-only"),
    Checker("mypy", "typecheck"),
    Checker("ty check", "typecheck"),
)


@dataclass
class _Chosen:
    checker: Checker
    arguments: list[str]
    task: Task | None = None
    """The task that runs it, which may install stubs or plugins for it."""


def detect(survey: Survey) -> Findings | None:
    if not any(map(survey.has, PROJECT_FILES)):
        return None
    findings = Findings()
    tasks = tasks_of(survey.tree, survey.project)
    uses = list(_uses(survey, tasks))
    tests = choose_tests(survey, uses)
    checkers = list(filter(None, (_choose(survey, checker, uses, findings) for checker in _CHECKERS)))
    test_tasks = [task for task in tasks if _is_for_tests(survey, task)] if tests else []
    test_tasks.sort(key=lambda task: not re.match(r"py\b|(?:hatch-|unit.?)?tests?$", task.name))
    needs = Needs(survey, tests.package if tests else None, [each.checker.package for each in checkers], test_tasks)
    route = choose_route(needs)
    findings.setup = route.setup
    findings.provides = lambda program: program == "python" or (route.is_own and program in route.packages)
    if route.setup.startswith("["):
        findings.install_advice = f"make a .venv, and run `{route.setup.splitlines()[-1]}`"
    for chosen in checkers:
        findings.checks.append(_checker_command(needs, route, chosen, findings))
    if route.test_command:
        findings.checks.append(Found("test", route.test_command))
    elif tests:
        absent = tests.package and tests.package not in route.packages
        lacks = route.lacks or (f"{tests.package} {_is_absent(survey, route)}" if absent else None)
        command = f"{tests.variables}{route.prefix}{route.python} {tests.arguments}"
        findings.checks.append(Found("test", command, lacks=lacks))
        findings.warnings += [route.warning] if route.warning else []
    findings.has_tests = bool(tests and tests.exist)
    return findings


def _mypy_settings(survey: Survey) -> dict[str, object] | None:
    files = [read_ini(survey.text(name)) for name in _MYPY_FILES]
    sections = (*files[:2], table(read_pyproject(survey.tree, survey.project), "tool"), files[2])
    return next((table(each, "mypy") for each in sections if each and "mypy" in each), None)


def _uses(survey: Survey, tasks: list[Task]) -> Iterator[Use]:
    """The commands that the project runs in its folder: CI's first, then those of its tasks and its own hooks."""
    tree, project = survey.tree, survey.project
    for call, step in ci_calls(survey):
        if call.cwd == project:
            yield Use(call, step.env, in_ci=True, is_usable=not step.obstacle)
    for task in tasks:
        for command in task.commands:
            yield from (Use(call, task.env, task) for call in reached(tree, command, project))
    for hook in survey.hooks:
        yield from (Use(call, {}, is_usable=False) for call in reached(tree, hook.entry, project))


def _is_for_tests(survey: Survey, task: Task) -> bool:
    if task.runner == "hatch":
        return "pytest" in Needs(survey, None, []).names(task.sections, task.requirements)
    calls = [call for command in task.commands for call in reached(survey.tree, command, survey.project)]
    is_harmless = not any(why_no_check(survey.tree, command, survey.project) for command in task.commands)
    return any(map(runs_tests, calls)) and is_harmless and not re.search("doc|bench|e2e|integration", task.name)


def _choose(survey: Survey, checker: Checker, uses: list[Use], findings: Findings) -> _Chosen | None:
    """The checker as the project runs it. Where nothing says how, its configuration is enough for ruff and mypy."""
    words = checker.command.split()
    own = [use for use in uses if [use.call.program, *use.call.arguments][: len(words)] == words]
    for use in own:
        # A task that formats is no sign that the sources are kept formatted.
        only_fixes = checker.purpose == "format" and not re.search("--check|--diff", " ".join(use.call.arguments))
        if use.is_usable and is_literal(use.call) and not only_fixes:
            return _Chosen(checker, _kept(use.call.arguments[len(words) - 1 :]), use.task)
    hooks = [hook for hook in survey.hooks if hook.id in checker.hooks or hook.id == checker.command]
    whole = [hook for hook in hooks if not hook.is_narrowed and hook.id in checker.hooks]
    if whole:
        return _Chosen(checker, [*_kept(whole[0].arguments), "."])
    arguments = _configured_arguments(survey, checker)
    if arguments is None:
        return None
    is_named = own or hooks or any(checker.package in step.action for step in survey.ci_steps)
    if not is_named and any(use.in_ci and use.call.tool for use in uses):
        findings.left_out[checker.command] = "it is configured, but neither CI nor pre-commit runs it"
    elif hooks and not own and checker.hooks:
        findings.left_out[checker.command] = "pre-commit runs it on only some of the files"
    else:
        return _Chosen(checker, arguments)
    return None


def _kept(arguments: list[str]) -> list[str]:
    line = re.sub(r"--output-format (\w+)", r"--output-format=\1", shlex.join(arguments))
    return [word for word in shlex.split(line) if not re.fullmatch(_DROPPED, word)]


def _configured_arguments(survey: Survey, checker: Checker) -> list[str] | None:
    if checker.command == "ruff check" and ruff_settings(survey.tree, survey.project) is not None:
        return ["."]
    settings = _mypy_settings(survey) if checker.command == "mypy" else None
    if settings is None:
        return None
    return [] if {"files", "packages", "modules"} & set(settings) else _product_folders(survey) or ["."]


def _product_folders(survey: Survey) -> list[str]:
    """Given ".", mypy stops at the second module of one name, such as a conftest.py or a copy under build/."""
    tree, project = survey.tree, survey.project
    folders = [name[:-1] for name in tree.names_in(project) if name.endswith("/")]
    if "src" in folders:
        return ["src"]
    packages = [name for name in folders if is_package(tree, joined(project, name))]
    return [name for name in packages if not re.fullmatch(_NOT_THE_PRODUCT, name)]


def _checker_command(needs: Needs, route: Route, chosen: _Chosen, findings: Findings) -> Found:
    checker, task = chosen.checker, chosen.task
    arguments = chosen.arguments
    if checker.command == "flake8":
        arguments = _sparing_environment(needs.survey, arguments)
    words = filter(None, [checker.command, checker.only_checks, shlex.join(arguments)])
    absent = {checker.package} - set(route.packages)
    if absent and not route.is_own and not _is_dead_shim(needs.survey, checker.package):
        absent = set()  # It is looked for on PATH, as any program is.
    if task and not absent:
        stubs_and_plugins = rf"types-.*|.*-stubs|{checker.package}-.*"
        wanted = needs.names(task.sections, task.requirements, certain=True)
        absent = {name for name in wanted if re.fullmatch(stubs_and_plugins, name)} - set(route.packages)
    lacks = f"{min(absent)} {_is_absent(needs.survey, route)}" if absent else None
    is_first = all(check.purpose != checker.purpose for check in findings.checks)
    return Found(checker.purpose, route.prefix + " ".join(words), "" if is_first else checker.package, lacks=lacks)


def _sparing_environment(survey: Survey, arguments: list[str]) -> list[str]:
    """Unlike the other checkers, flake8 would read every package of a virtual environment inside the project."""
    inside = environment_in(survey.workdir.root, survey.project) or (".venv" if survey.is_fresh else None)
    paths = [word for before, word in pairwise(["", *arguments]) if not before.endswith(("exclude", "config"))]
    targets = list(filter(survey.holds, paths))
    if not inside or (targets and "." not in map(posixpath.normpath, targets)):
        return arguments
    sections = (table(read_ini(survey.text(name)), "flake8") for name in _FLAKE8_FILES)
    settings = next(filter(None, sections), {})
    call = Invocation(("flake8", *map(shlex.quote, arguments)))
    # The option replaces the setting of the same name, and a later option replaces an earlier one.
    configured = settings.get("extend-exclude") or settings.get("extend_exclude") or ""
    listed = [configured, *call.values("--extend-exclude")][-1]
    excluded = re.findall(r"[^\s,]+", listed)
    return [*arguments, f"--extend-exclude={','.join(dict.fromkeys([*excluded, posixpath.basename(inside)]))}"]


def _is_dead_shim(survey: Survey, program: str) -> bool:
    """pyenv and its kin have a stand-in on PATH for each program of every Python, whichever is in use."""
    path = shutil.which(program, path=survey.env.get("PATH")) or ""
    return "/shims/" in path and survey.answers([program, "--version"]) is None


def _is_absent(survey: Survey, route: Route) -> str:
    if survey.is_fresh:
        return "is not among the dependencies that a fresh clone installs"
    return "is not installed in the project's environment" if route.is_own else "is not installed for python3"
