"""Finds the projects inside a folder that is none itself, such as a repository's backend/ and frontend/."""

import re
import shlex
from dataclasses import replace

from arios.project.detectors.survey import Findings, Survey
from arios.project.paths import is_built, is_installed
from arios.project.tree import joined

_PROJECT_FILES = {"package.json", "pyproject.toml", "setup.py", "requirements.txt", "Cargo.toml", "go.mod", "Gemfile"}
_NOT_THE_PRODUCT = (
    r"(?i)\..*|docs?|examples?|samples?|playgrounds?|templates?|_*fixtures_*|tests?|testdata|(?:.*[-_])?e2e"
    r"|benchmarks?|vendor|third[-_]party|archive"
)
_DEEPEST = 2
_MOST_PROJECTS = 20


def inner_projects(survey: Survey) -> list[str]:
    """Returns their folders, from the outer one."""
    projects = []
    level = [""]
    for _ in range(_DEEPEST):
        folders = [inner for folder in level for inner in _folders_in(survey, folder)]
        projects += [folder for folder in folders if any(survey.has(f"{folder}/{name}") for name in _PROJECT_FILES)]
        level = [folder for folder in folders if folder not in projects]
    return projects[:_MOST_PROJECTS]


def _folders_in(survey: Survey, folder: str) -> list[str]:
    names = [name[:-1] for name in survey.tree.names_in(joined(survey.project, folder)) if name.endswith("/")]
    paths = [joined(folder, name) for name in names if name.isprintable() and not re.fullmatch(_NOT_THE_PRODUCT, name)]
    return [path for path in paths if not is_installed(f"{path}/") and not is_built(f"{path}/")]


def seen_from_outside(findings: Findings, folder: str) -> Findings:
    """Returns an inner project's findings as checks of the outer folder, each named after its own."""
    checks = [
        replace(check, label=joined(folder, check.label), cwd=joined(folder, check.cwd)) for check in findings.checks
    ]
    setup = findings.setup and f"(\ncd ./{shlex.quote(folder)}\n{findings.setup}\n)"
    return replace(findings, checks=checks, setup=setup, install_advice=f"install the project in {folder}")
