"""The tasks of tox, nox, Hatch, PDM and Poe: what each installs, and what it runs."""

import ast
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from arios.project.ecosystems.python_manifests import read_pyproject
from arios.project.manifests import Document, read_ini, read_toml, table
from arios.project.syntax.python import parse_python
from arios.project.tree import Tree, joined

_PYTHON_FACTOR = r"(?:py(?:py)?|python)[\d.]*(?:\{[^}]*\})?t?|3\.\d+t?"
_SUBSTITUTIONS = {
    r"\{(?:posargs|args):([^{}]*)\}": r"\1",
    r"\{(?:posargs|args)\}|\[\]": "",
    r"\{env_?python\}": "python",
    r"\{(?:toxinidir|tox_root|root)\}": ".",
    r"\{env_?bin_?dir\}(?:/|\{/\})": "",
    r"\{/\}": "/",
}


@dataclass(frozen=True)
class Task:
    runner: str
    name: str
    """As the runner's command line gives it."""
    commands: list[str]
    requirements: list[str] = field(default_factory=list)
    sections: list[str] = field(default_factory=list)
    """The project's own extras, groups and requirements files that it installs."""
    env: dict[str, str] = field(default_factory=dict)
    pythons: list[str] = field(default_factory=list)
    """The versions for which it is repeated."""


def tasks_of(tree: Tree, folder: str) -> list[Task]:
    tools = table(read_pyproject(tree, folder), "tool")
    scripts = table(tools, "pdm", "scripts") | table(tools, "poe", "tasks") | table(tools, "taskipy", "tasks")
    return [
        *_hatch(table(read_toml(tree.text(joined(folder, "hatch.toml"))), "envs") or table(tools, "hatch", "envs")),
        *_tox(tree, folder, table(tools, "tox")),
        *_nox(tree.text(joined(folder, "noxfile.py"))),
        *(Task("script", name, _script(script)) for name, script in scripts.items()),
    ]


def _script(script: object) -> list[str]:
    given = next((table(script)[key] for key in ("cmd", "shell") if key in table(script)), script)
    return [_substituted(_command(given))] if isinstance(given, str | list) else []


def _hatch(environments: Document) -> Iterator[Task]:
    for name in environments:
        own = table(environments, name)
        stands_alone = own.get("detached") or name.startswith("hatch-")
        settings = ({} if stands_alone else table(environments, str(own.get("template", "default")))) | own
        scripts = [line for script in table(settings, "scripts").values() for line in _lines(script)]
        requirements = [*_lines(settings.get("dependencies")), *_lines(settings.get("extra-dependencies"))]
        matrix = own.get("matrix")
        rows = matrix if isinstance(matrix, list) else []
        yield Task(
            "hatch",
            name,
            list(map(_substituted, scripts)),
            [*requirements, "pytest"] if name == "hatch-test" else requirements,
            _sections(settings.get("features"), settings.get("dependency-groups"), []),
            pythons=[version for row in rows for version in _lines(table(row).get("python"))],
        )


def _tox(tree: Tree, folder: str, in_pyproject: Document) -> Iterator[Task]:
    text = tree.text(joined(folder, "tox.ini")) or str(in_pyproject.get("legacy_tox_ini", ""))
    ini = table(read_ini(text or tree.text(joined(folder, "setup.cfg"))))
    toml = table(read_toml(tree.text(joined(folder, "tox.toml")))) or in_pyproject
    core = table(ini, "tox") or table(ini, "tox:tox") or toml
    base = table(ini, "testenv") or table(toml, "env_run_base")
    named = {name.removeprefix("testenv:"): keys for name, keys in ini.items() if name.startswith("testenv:")}
    if not (base or named or "env" in toml):
        return
    default = _default_environment("\n".join(_lines(core.get("envlist") or core.get("env_list"))))
    for name, own in {default: {}, **named, **table(toml, "env")}.items():
        settings = base | table(own)
        factors = set(name.split("-"))
        requirements = _applying(settings.get("deps"), factors)
        variables = settings.get("setenv") or settings.get("set_env")
        pairs = (line.partition("=") for line in _applying(variables, factors))
        env = {key.strip(): value.strip() for key, _, value in pairs}
        env |= {key: str(value) for key, value in table(variables).items()}  # as TOML gives them
        yield Task(
            "tox",
            name,
            [_substituted(line.lstrip("-! ")) for line in _applying(settings.get("commands"), factors)],
            [line for line in requirements if not line.startswith(("-", "{"))],
            _sections(settings.get("extras"), settings.get("dependency_groups"), requirements),
            env,
        )


def _default_environment(listed: str) -> str:
    """`py`, which is tox's own Python, with the other factors of the first environment that names a Python."""
    for name in re.findall(r"(?:[^\s,{]|\{[^}]*\})+", listed):
        factors = re.findall(r"(?:[^-{]|\{[^}]*\})+", name)
        others = [each for each in factors if not re.fullmatch(rf"{_PYTHON_FACTOR}|\{{py[^}}]*\}}", each)]
        if len(others) < len(factors):
            firsts = [re.sub(r"\{\s*([^,}-]*)[^}]*\}", r"\1", each) for each in others]
            return "-".join(["py", *filter(None, firsts)])
    return "py"


def _applying(value: object, factors: set[str]) -> list[str]:
    """The lines of a setting, but for those under a condition, such as `docs:`, that the factors don't meet."""
    lines = []
    for line in _lines(value):
        conditional = re.fullmatch(r"([\w{},!. -]+):\s+(.*)", line)
        if not conditional:
            lines.append(line)
        elif any(_holds(each, factors) for each in conditional[1].split(",")):
            lines.append(conditional[2])
    return lines


def _holds(condition: str, factors: set[str]) -> bool:
    return all((part.lstrip("!") in factors) != part.startswith("!") for part in condition.strip().split("-"))


def _nox(source: str) -> Iterator[Task]:
    module = parse_python(source)
    functions = [node for node in module.body if isinstance(node, ast.FunctionDef)] if module else []
    for function in functions:
        decorators = " ".join(map(ast.unparse, function.decorator_list))
        if "session" not in decorators:
            continue
        arguments: dict[str, list[list[str]]] = {"run": [], "install": []}
        for node in ast.walk(function):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in arguments:
                given = [each for each in node.args if "posargs" not in ast.unparse(each)]
                words = [str(each.value) if isinstance(each, ast.Constant) else "$X" for each in given]
                arguments[node.func.attr].append(words)
        renamed = re.search(r"name='([^']+)'", decorators)
        installs = [word for words in arguments["install"] for word in words if word[:1].isalpha() and "/" not in word]
        yield Task(
            "nox",
            renamed[1] if renamed else function.name,
            list(map(shlex.join, arguments["run"])),
            [word for word in installs if not word.endswith(".txt")],
            pythons=["several"] if "python=" in decorators else [],
        )


def _sections(extras: object, groups: object, requirements: list[str]) -> list[str]:
    files = (re.match(r"-r\s*(\S+)", _substituted(line)) for line in requirements)
    return [
        *(f"extra {name}" for line in _lines(extras) if ":" not in line for name in re.findall(r"[\w.-]+", line)),
        *(f"group {name}" for line in _lines(groups) if ":" not in line for name in re.findall(r"[\w.-]+", line)),
        *(f"file {joined(file[1])}" for file in files if file),
    ]


def _lines(value: object) -> list[str]:
    """A setting of an INI or a TOML file as lines, with a command that is a list of words as one of them."""
    if isinstance(value, str):
        return [line.strip() for line in re.sub(r"\\\n", " ", value).splitlines() if line.strip()]
    return [_command(each) for each in value if isinstance(each, str | list)] if isinstance(value, list) else []


def _command(given: object) -> str:
    if not isinstance(given, list):
        return str(given)
    defaults = ([word] if isinstance(word, str) else _lines(table(word).get("default")) for word in given)
    return " ".join(word if "{" in word else shlex.quote(word) for words in defaults for word in words)


def _substituted(command: str) -> str:
    for pattern, replacement in _SUBSTITUTIONS.items():
        command = re.sub(pattern, replacement, command)
    return command.strip()
