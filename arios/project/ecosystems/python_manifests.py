"""What a Python project's manifests declare."""

import ast
import fnmatch
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from arios.project.manifests import Document, normalised, read_ini, read_toml, table
from arios.project.syntax.python import parse_python
from arios.project.tree import Tree, joined

PROJECT_FILES = (
    *("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "manage.py"),
    *("tox.ini", "tox.toml", "noxfile.py", "hatch.toml", "pytest.ini", "pytest.toml", "requirements-dev.txt"),
)
# A path to a wheel or a folder is named after its last part.
_REQUIREMENT = r"(?:-e\s+)?(?:\.|/|file:|\w+/)\S*?([\w.-]+?)(?:-\d[^/]*)?/?$|([A-Za-z0-9][\w.-]*)"


class Requirement(NamedTuple):
    text: str
    section: str
    """Where it is declared: "dependencies", or "extra", "group" or "file" and a name."""


def is_python_project(files: Iterable[str]) -> bool:
    return any(path.endswith((".py", *PROJECT_FILES)) for path in files)


def is_package(tree: Tree, folder: str) -> bool:
    return tree.has(joined(folder, "__init__.py"))


def read_pyproject(tree: Tree, folder: str) -> Document:
    return table(read_toml(tree.text(joined(folder, "pyproject.toml"))))


def ruff_settings(tree: Tree, folder: str) -> Document | None:
    """Returns None if the folder does not configure ruff."""
    for name in (".ruff.toml", "ruff.toml"):
        if tree.has(joined(folder, name)):
            return table(read_toml(tree.text(joined(folder, name))))
    tools = table(read_pyproject(tree, folder), "tool")
    return table(tools, "ruff") if "ruff" in tools else None


def declared_packages(tree: Tree, folder: str) -> dict[str, Requirement]:
    """What the folder's pyproject.toml and requirements files want, by normalised name."""
    declared: dict[str, Requirement] = {}
    for section, requirements in _requirement_lists(tree, folder).items():
        for text in requirements if isinstance(requirements, list) else ():
            if name := name_in(str(text)):
                declared.setdefault(name, Requirement(text, section))
    return declared


def name_in(requirement: str) -> str | None:
    name = re.match(_REQUIREMENT, requirement)
    return normalised(name[1] or name[2]) if name else None


def project_name(tree: Tree, folder: str) -> str | None:
    """The normalised name under which the folder's project is installed, or None if it can't be. It may be ""."""
    manifest = read_pyproject(tree, folder)
    poetry = table(manifest, "tool", "poetry")
    if poetry.get("package-mode") is False or table(manifest, "tool", "uv").get("package") is False:
        return None
    tables = (table(manifest, "project"), poetry, table(_setup_cfg(tree, folder), "metadata"))
    name = next((each["name"] for each in tables if "name" in each), None)
    if name is None and tree.has(joined(folder, "setup.py")):
        name = _setup_arguments(tree, folder).get("name", "")
    return None if name is None else normalised(str(name))


def sections_of(tree: Tree, folder: str) -> dict[str, list[str]]:
    """The requirements in each section, named as in `Requirement`, with those of the sections that it includes.

    It also reads the sections that only Poetry, PDM, Pipenv and setuptools know.
    """
    lists = {name: each for name, each in _requirement_lists(tree, folder).items() if isinstance(each, list)}
    for section, requirements in _tools_lists(tree, folder):
        lists[section] = [*lists.get(section, []), *requirements]
    own_name = project_name(tree, folder)
    resolved = {}
    for section in lists:
        texts = []
        included = [section]
        for name in included:  # which grows
            for entry in lists.get(name, []):
                others = _included_by(entry, name, own_name)
                included += [other for other in others if other not in included]
                if not others and isinstance(entry, str) and name_in(entry):
                    texts.append(entry)
        resolved[section] = texts
    return resolved


def _included_by(entry: object, section: str, own_name: str | None) -> list[str]:
    if isinstance(entry, dict):
        return [f"group {entry.get('include-group')}"]
    if file := re.match(r"(?:-r|--requirement)[ =]*(\S+)", str(entry)):
        return [f"file {joined(posixpath.dirname(section.removeprefix('file ')), file[1])}"]
    extras = re.match(r"(?:-e )?([\w.-]+) *\[(.*?)\]", str(entry))
    if extras and (extras[1] == "." or normalised(extras[1]) == own_name):
        return [f"extra {name.strip()}" for name in extras[2].split(",")]
    return []


def _tools_lists(tree: Tree, folder: str) -> Iterator[tuple[str, list[object]]]:
    tools = table(read_pyproject(tree, folder), "tool")
    poetry = table(tools, "poetry")
    pipfile = table(read_toml(tree.text(joined(folder, "Pipfile"))))
    setup = _setup_arguments(tree, folder)
    config = _setup_cfg(tree, folder)
    needed = [name for name, each in table(poetry, "dependencies").items() if not table(each).get("optional")]
    yield "dependencies", [*(name for name in needed if name != "python"), *table(pipfile, "packages")]
    yield "dependencies", _listed(setup.get("install_requires") or table(config, "options").get("install_requires"))
    if development := [*table(poetry, "dev-dependencies"), *table(pipfile, "dev-packages")]:
        yield "group dev", list(development)
    for name in table(poetry, "group"):
        yield f"group {name}", list(table(poetry, "group", name, "dependencies"))
    for name, requirements in table(tools, "pdm", "dev-dependencies").items():
        yield f"group {name}", _listed(requirements)
    extras = table(poetry, "extras") | table(setup, "extras_require") | table(config, "options.extras_require")
    for name, requirements in extras.items():
        yield f"extra {name}", _listed(requirements)


def _listed(requirements: object) -> list[object]:
    if isinstance(requirements, str):
        return [line.strip() for line in requirements.splitlines()]
    return list(requirements) if isinstance(requirements, list | tuple) else []


def _setup_cfg(tree: Tree, folder: str) -> Document:
    text = tree.text(joined(folder, "setup.cfg"))
    return table(read_ini(text)) if text else {}


def _setup_arguments(tree: Tree, folder: str) -> Document:
    """The keyword arguments in setup.py that are written out. The file is never run."""
    arguments: Document = {}
    module = parse_python(tree.text(joined(folder, "setup.py")))
    calls = [node for node in ast.walk(module) if isinstance(node, ast.Call)] if module else []
    for call in calls:
        for keyword in call.keywords if ast.unparse(call.func).endswith("setup") else ():
            with suppress(ValueError, TypeError):
                arguments[keyword.arg or ""] = ast.literal_eval(keyword.value)
    return arguments


def _requirement_lists(tree: Tree, folder: str) -> Document:
    manifest = read_pyproject(tree, folder)
    sections = {"dependencies": table(manifest, "project").get("dependencies")}
    sections |= {f"extra {name}": each for name, each in table(manifest, "project", "optional-dependencies").items()}
    sections["group dev"] = table(manifest, "tool", "uv").get("dev-dependencies")
    sections |= {f"group {name}": each for name, each in table(manifest, "dependency-groups").items()}
    names = [
        *tree.names_in(folder),
        *(f"tests/{name}" for name in tree.names_in(joined(folder, "tests")) if name == "requirements.txt"),
        *(f"requirements/{name}" for name in tree.names_in(joined(folder, "requirements"))),
    ]
    for name in sorted(fnmatch.filter(names, "*requirements*.txt"), key=len):
        # Besides comments, this drops what PowerShell's UTF-16 leaves between the letters.
        text = re.sub(r"(?m)[\0\ufffd]|(?:^|\s)#.*|\\$", "", tree.text(joined(folder, name)))
        sections[f"file {name}"] = [line.strip() for line in text.splitlines()]
    return sections
