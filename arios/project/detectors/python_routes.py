"""Chooses how detected commands get into a Python project's own environment, and how a fresh clone gets one."""

import os
import posixpath
import re
import shlex
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from arios.project.detectors.ci_commands import ci_calls
from arios.project.detectors.python_tasks import Task
from arios.project.detectors.survey import Survey
from arios.project.ecosystem import linter_names
from arios.project.ecosystems.python_environments import (
    MACHINE_PYTHON,
    environment_in,
    interpreter,
    managed_environment,
    manager_of,
)
from arios.project.ecosystems.python_manifests import PROJECT_FILES, name_in, project_name, read_pyproject, sections_of
from arios.project.manifests import Document, table

_FOR_TESTS = r"(?:extra|group) (?:unit-?)?test(?:s|ing)?|file (?:[\w/]*[-_/.])?test(?:s|ing)?[-_./]\w*\.?txt"
_FOR_OTHER_JOBS = r"\bdocs?\b|release|publish|deploy|bench|build|[-_ ]min"
# Without these the tests still run, though not with the options that tox gives them.
_REPORTERS = {"coverage", "pytest-cov", "covdefaults", "coveralls", "codecov", "pytest-xdist", "pip", "wheel"}


@dataclass(frozen=True)
class Route:
    """A way into an environment."""

    packages: Collection[str]
    """What it has, or will have when a command has started."""
    prefix: str = ""
    """What goes before the name of one of its programs."""
    python: str = "python"
    is_own: bool = True
    """False for the Python on PATH, beside which any program on PATH may be used."""
    setup: str = ""
    lacks: str | None = None
    warning: str | None = None
    test_command: str | None = None
    """Where a task runner makes the environment, and starts the tests itself."""


@dataclass
class Needs:
    """What the checks need installed, and where the project declares it."""

    survey: Survey
    runner: str | None
    """The package that runs the tests, unless Python has it."""
    checkers: list[str]
    test_tasks: list[Task] = field(default_factory=list)

    @cached_property
    def declared(self) -> dict[str, list[str]]:
        return sections_of(self.survey.tree, self.survey.project)

    def names(self, sections: Iterable[str], requirements: Iterable[str] = (), certain: bool = False) -> set[str]:
        """The packages in these sections. With `certain`, not those that are only for some systems."""
        texts = [*(text for section in sections for text in self.declared.get(section, [])), *requirements]
        names = {name_in(text) or "" for text in texts if not (certain and (";" in text or "/" in text))}
        return names | {"pytest" for name in names if name.startswith("pytest-")}

    @cached_property
    def for_tests(self) -> list[str]:
        sections = [name for name in self.declared if re.fullmatch(_FOR_TESTS, name)]
        sections += [name for task in self.test_tasks[:1] for name in task.sections if name in self.declared]
        return self._holding(self.runner, ["dependencies", *sections])

    @cached_property
    def sections(self) -> list[str]:
        """The sections to install: those of the tests and the checkers, and those that CI installs."""
        sections = [*self.for_tests, *self._installed_by_ci()]
        for checker in self.checkers:
            sections = self._holding(checker, sections)
        return list(dict.fromkeys(sections))

    def named(self, kind: str) -> list[str]:
        return [section.partition(" ")[2] for section in self.sections if section.startswith(f"{kind} ")]

    def are_met_by(self, packages: Collection[str]) -> bool:
        """Whether the runner is there, and all that the project's own task for the tests installs."""
        wanted = [self.runner or ""]
        for task in self.test_tasks[:1]:
            wanted += filter(self._is_needed, self.names(task.sections, task.requirements, certain=True))
        return all(name in packages for name in wanted if name)

    def _is_needed(self, package: str) -> bool:
        """The tests run without a linter, or a plugin that lints or reports, unless pytest's settings ask for it."""
        name = package.removeprefix("pytest-")
        if package not in _REPORTERS and name not in linter_names():
            return True
        settings = "\n".join(map(self.survey.text, PROJECT_FILES))
        added_options = " ".join(re.findall(r"(?m)^addopts.*(?:\n[ \t]+.*)*", settings))
        return name != package and f"--{name}" in added_options

    def is_project_in(self, packages: Collection[str]) -> bool:
        """Whether the project was installed there. One that runs from its own folder needs only its dependencies."""
        wanted = self.names(["dependencies"], certain=True)
        if _has_src(self.survey):
            wanted.add(project_name(self.survey.tree, self.survey.project) or "")
        return all(name in packages for name in wanted if name)

    def _holding(self, package: str | None, sections: list[str]) -> list[str]:
        """The sections, and if none of them has the package, the smallest that does."""
        if not package or package in self.names(sections):
            return sections
        holders = [section for section in self.declared if package in self.names([section])]
        # A runner needs its plugins too, and `dev` is what the project's own instructions install.
        preferred = [section for section in holders if package == self.runner and re.search(r"\bdev", section)]
        holders = preferred or sorted(holders, key=lambda section: len(self.declared[section]))
        return sections + holders[:1]

    def _installed_by_ci(self) -> list[str]:
        found: list[str] = []
        for call, step in ci_calls(self.survey):
            line = " ".join(call.all_words)
            if step.obstacle or not re.search(r"\b(?:uv|poetry|pdm|pip3?) (?:pip )?(?:sync|install|run)", line):
                continue
            extras = [*call.values("--extra", "--extras", "-E"), *re.findall(r"\.\[(.*?)\]", line)]
            groups = call.values("--group", "--with", "-G")
            found += [f"extra {name}" for name in re.findall(r"[\w.-]+", " ".join(extras + groups))]
            found += [f"group {name}" for name in re.findall(r"[\w.-]+", " ".join(groups))]
            found += [f"file {name}" for name in call.values("-r")]
            found += [name for name in self.declared if f"--all-{name.partition(' ')[0]}s" in call.all_words]
        has_conflicts = "conflicts" in table(read_pyproject(self.survey.tree, self.survey.project), "tool", "uv")
        usable = [name for name in found if name in self.declared and not re.search(_FOR_OTHER_JOBS, name)]
        return [] if has_conflicts else usable


def choose_route(needs: Needs) -> Route:
    """The first that has all that the tests need: the project's environment, its manager's, or a task runner's."""
    survey = needs.survey
    manager = manager_of(survey.tree, survey.project)
    if manager and not survey.finds(manager):
        manager = None
    route = _fresh(needs, manager) if survey.is_fresh else _installed(needs, manager)
    is_foreign = route.warning or (not route.is_own and not needs.is_project_in(route.packages))
    if needs.are_met_by(route.packages) and not is_foreign:
        return route
    for task in needs.test_tasks:
        if by_task := _by_task(needs, task, route):
            return by_task
    if manager == "uv" and needs.runner and needs.runner not in route.packages:
        return replace(route, prefix=f"{route.prefix}--with {needs.runner} ", packages={*route.packages, needs.runner})
    if survey.is_fresh and not manager:
        extra = [text for task in needs.test_tasks[:1] for text in task.requirements]
        if needs.runner and needs.runner not in needs.names([], extra):
            extra.append(needs.runner)
        return _by_pip(needs, extra)
    return route


def _fresh(needs: Needs, manager: str | None) -> Route:
    return _by_manager(needs, manager) if manager else _by_pip(needs, [])


def _installed(needs: Needs, manager: str | None) -> Route:
    survey = needs.survey
    fresh = _fresh(needs, manager)
    inside = environment_in(survey.workdir.root, survey.project)
    is_activated = bool(survey.env.get("VIRTUAL_ENV")) and MACHINE_PYTHON not in survey.env
    is_activated |= bool(survey.env.get("CONDA_PREFIX"))
    if inside and (not manager or inside.endswith(".venv")):
        route = _inside(needs, inside, fresh.setup)
        wanted = needs.names(needs.for_tests, certain=True) | (set(needs.checkers) & set(fresh.packages))
        is_complete = needs.are_met_by(route.packages) and wanted <= set(route.packages)
        return fresh if manager == "uv" and not is_complete else route
    if manager == "uv":
        return fresh
    if outside := manager and managed_environment(survey.workdir, survey.folder, survey.env):
        return _with_packages(survey, fresh, os.path.join(outside, "bin", "python"))
    if inside:
        return _inside(needs, inside, fresh.setup)
    if manager and not is_activated and not _installs_globally(survey, manager):
        return replace(fresh, packages=(), lacks=f"{manager} has made no environment for this project")
    return _on_path(needs, fresh.setup, is_activated)


def _installs_globally(survey: Survey, manager: str) -> bool:
    return manager == "poetry" and survey.answers(["poetry", "config", "virtualenvs.create"]) == "false"


def _inside(needs: Needs, environment: str, setup: str) -> Route:
    survey = needs.survey
    programs = survey.workdir.root / environment / "bin"
    prefix = ""
    if not environment.endswith(".venv"):  # which is first on every command's PATH
        prefix = shlex.quote(posixpath.relpath(environment, survey.project or ".")) + "/bin/"
        if "scripts" in table(read_pyproject(survey.tree, survey.project), "project"):  # The tests may start them.
            prefix = f'PATH="$PWD"/{prefix[:-1]}:"$PATH" {prefix}'
    route = _with_packages(survey, Route((), prefix, setup=setup), str(programs / "python"))
    return replace(route, packages={*route.packages, *(name for name in needs.checkers if (programs / name).exists())})


def _with_packages(survey: Survey, route: Route, python: str) -> Route:
    if found := interpreter(survey.workdir, python, survey.folder, survey.env):
        return replace(route, packages=found.packages())
    return replace(route, packages=(), lacks=f"{python} does not start")


def _on_path(needs: Needs, setup: str, is_activated: bool) -> Route:
    survey = needs.survey
    route = Route((), python="python3", is_own=False, setup=setup)
    found = interpreter(survey.workdir, "python3", survey.folder, survey.env)
    if not found:
        return replace(route, lacks="python3 is not installed")
    warning = None
    machines = survey.env.get(MACHINE_PYTHON) or (None if found.is_virtual else found.executable)
    if machines and not is_activated and (needs.runner or needs.names(["dependencies"])):
        warning = (
            f"The project has no Python environment of its own, so its checks use the packages of {machines}. "
            "To change that, install it into .venv."
        )
    return replace(route, packages=found.packages(), warning=warning)


def _by_manager(needs: Needs, manager: str) -> Route:
    survey = needs.survey
    tools = table(read_pyproject(survey.tree, survey.project), "tool")
    groups = needs.named("group")
    extras = needs.named("extra")
    installs = [section for section in needs.sections if not section.startswith("file ")]
    packages = needs.names([*installs, "group dev"])
    if manager == "uv":
        return _by_uv(needs, table(tools, "uv"), packages)
    if manager == "poetry":
        optional = [name for name in groups if table(tools, "poetry", "group", name).get("optional")]
        options = [*(f"--with={name}" for name in optional), *(f"--extras={name}" for name in extras)]
        setup = shlex.join(["poetry", "install", *options])
    elif manager == "pdm":
        options = [f"-G{name}" for name in dict.fromkeys(groups + extras)]
        setup = shlex.join(["pdm", "install", "--frozen-lockfile", *options])
    else:
        setup = "pipenv sync --dev" if survey.lock_file("Pipfile.lock") else "pipenv install --dev --skip-lock"
    return Route(packages, f"{manager} run ", setup=setup)


def _by_uv(needs: Needs, settings: Document, packages: set[str]) -> Route:
    """`uv run` installs what it is told to, so there is no setup."""
    survey = needs.survey
    declared = settings.get("default-groups", ["dev"])
    defaults = declared if isinstance(declared, list) else needs.named("group")  # "all"
    options = ["--frozen"] if survey.lock_file("uv.lock") else []
    options += [f"--group {shlex.quote(name)}" for name in needs.named("group") if name not in defaults]
    options += [f"--extra {shlex.quote(name)}" for name in needs.named("extra")]
    # The members of a workspace share the tools that its top declares.
    top = posixpath.dirname(survey.tree.nearest(survey.project, "uv.lock") or "")
    of_top = sections_of(survey.tree, top).get("group dev", []) if top != survey.project else []
    if of_top or "workspace" in settings:
        options.append("--all-packages")
    packages = packages | needs.names([f"group {name}" for name in defaults], of_top)
    return Route(packages, " ".join(["uv run", *options, ""]))


def _by_pip(needs: Needs, more: list[str]) -> Route:
    survey = needs.survey
    files = dict.fromkeys([*filter(survey.has, ["requirements.txt"]), *needs.named("file")])
    arguments = [word for file in files for word in ("-r", file)]
    # Only a recent pip installs a group by its name.
    listed = [f"group {name}" for name in needs.named("group")]
    if _is_installable(survey):
        extras = ",".join(needs.named("extra"))
        arguments += ["-e", f".[{extras}]" if extras else "."]
    else:
        listed += ["dependencies", *(f"extra {name}" for name in needs.named("extra"))]
    arguments += dict.fromkeys([*(text for section in listed for text in needs.declared.get(section, [])), *more])
    packages = needs.names([*needs.sections, "file requirements.txt"], more)
    if not arguments:
        return Route(packages, python="python3")
    inside = environment_in(survey.workdir.root, survey.project) or ""
    folder = posixpath.relpath(inside, survey.project or ".") if inside.endswith(".venv") else ".venv"
    lines = [
        f"[ -d {folder} ] || {{ python3 -m venv {folder}; echo '*' > {folder}/.gitignore; }}",
        f"[ -e {folder}/bin/pip3 ] || {folder}/bin/python -m ensurepip",
        shlex.join([f"{folder}/bin/python", "-m", "pip", "install", "-q", *arguments]),
    ]
    return Route(packages, setup="\n".join(lines))


def _is_installable(survey: Survey) -> bool:
    """An application often has a [project] table, and no layout that setuptools could build."""
    has_backend = "build-system" in read_pyproject(survey.tree, survey.project) or survey.has("setup.py")
    return project_name(survey.tree, survey.project) is not None and (has_backend or _has_src(survey))


def _has_src(survey: Survey) -> bool:
    return bool(survey.tree.names_in(posixpath.join(survey.project, "src")))


def _by_task(needs: Needs, task: Task, route: Route) -> Route | None:
    """None if the task's runner isn't installed."""
    survey = needs.survey
    is_inside = route.is_own and task.runner in route.packages
    if task.runner == "script" or not (is_inside or survey.finds(task.runner)):
        return None
    name = shlex.quote(task.name)
    program = route.prefix + task.runner if is_inside else task.runner
    has_environment = not route.lacks and not route.warning and (is_inside or not survey.is_fresh or not route.setup)
    # The checkers stay where the project has them, if it has an environment besides.
    beside = route if has_environment else Route(())
    if task.runner == "tox":
        return replace(beside, test_command=f"{program} -e {name}")
    if task.runner == "nox":
        one_python = " --force-python python3" if task.pythons else ""
        return replace(beside, test_command=f"{program} -s {name}{one_python}")
    if task.name == "hatch-test":
        return replace(beside, test_command=f"{program} test")
    working = (each for each in task.pythons if survey.answers([f"python{each}", "-V"]) is not None)
    version = next((f" +py={shlex.quote(each)}" for each in working), "")
    chosen = "" if task.name == "default" else f" -e {name}"
    return Route(needs.names(["dependencies", *task.sections], task.requirements), f"{program}{chosen} run{version} ")
