"""Python: pip, uv and their kin; pytest and unittest; ruff and mypy."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from arios.project.ecosystem import (
    Ecosystem,
    Fixer,
    MixedFile,
    PlanWords,
    RunnerPlugin,
    Suppression,
    Tool,
    Tricks,
    linters,
    test_runners,
    tool_names,
    words,
)
from arios.project.ecosystems.python_environments import copy_variables
from arios.project.ecosystems.python_manifests import is_package, ruff_settings
from arios.project.grammar import Grammar
from arios.project.manifests import Document, read_ini, read_toml, table, values_at
from arios.project.source import QUOTED, Source
from arios.project.syntax.python import ParsedPython
from arios.project.tree import Tree, joined, upward

_TYPE_CHECKERS = "mypy pyright basedpyright ty pyrefly pyre"
_CODES = r"(?:\s*[:=]\s*[\w-]+(?:\s*,\s*[\w-]+)*|\s*\[[^\]\n]*\])?"
_FROM = r"(?m)^[ \t]{0,40}from (\.{0,9})([\w.]{0,200}) import (\([^)]{0,2000}|[^\n]{0,500})"
_IMPORT = r"(?m)^[ \t]{0,40}import ([\w., ]{1,200})"


class PythonSource(ParsedPython):
    comment = r"#[^\n]*"
    string = rf'"""(?:\\.|.)*?(?:"""|\Z)|\'\'\'(?:\\.|.)*?(?:\'\'\'|\Z)|{QUOTED}'
    test = r"^[ \t]*(?:async )?def test"
    suite = r"class\b"
    skip = rf"{Source.skip}|\b(?:xfail|importorskip|expectedFailure)\b"
    import_statement = r"import\b|from \S+ import"
    declaration = r"(?:(?:async )?def |class |(?=\w+\s*[:=]))(\w+)"
    hook = (
        r"(?i:(?:async)?(?:set_?up|tear_?down)\w*)|pytest\w+|load_tests|collect_ignore\w*|__\w+__|run|debug|fail\w*"
        r"|assert[A-Z]\w*|skipTest|subTest|autouse"
    )
    zero_exit = (
        r"(?:\b(?:sys\.exit|os\._exit)|(?<![\w.])(?<!def )(?:_?exit|quit))\(\s*(?:0|None)?\s*\)"
        r"|raise SystemExit(?:\(0?\))?[ \t]*$"
    )


def _imported_files(file: Path, text: str, project: Path) -> Iterator[Path]:
    roots = list(dict.fromkeys([project, project / "src", project / "lib", file.parent, file.parent.parent]))
    for dots, module, names in re.findall(_FROM, text):
        bases = file.parents[len(dots) - 1 : len(dots)] if dots else roots
        for name in ["", *re.findall(r"\w+", names)[:30]]:
            yield from _module_files(bases, f"{module}.{name}")
    for names in re.findall(_IMPORT, text):
        for module in re.findall(r"(?:^|,) *([\w.]+)", names):
            yield from _module_files(roots, module)


def _module_files(bases: Iterable[Path], module: str) -> Iterator[Path]:
    for base in bases:
        target = base.joinpath(*module.split("."))
        if os.path.isdir(target.parent):
            yield from (Path(f"{target}.py"), target / "__init__.py")


def _stands_in_for(tree: Tree, path: str, test_folder: str | None) -> Iterator[str]:
    if path.endswith(".pyi"):
        yield path.removesuffix("i")
        return
    folder, module = posixpath.split(re.sub(r"(?:/__init__|/__main__)?\.py$", "", path))
    if not folder or test_folder or not is_package(tree, folder):
        yield "pytest" if module in ("_pytest", "pluggy") else module
    if test_folder and not is_package(tree, folder):
        # pytest and unittest put such a folder first on the module path.
        for place in (".", "src"):
            top = joined(posixpath.dirname(test_folder), place, module)
            yield from (f"{top}.py", f"{top}/__init__.py")


def _ruff_fixes(tree: Tree, cwd: str, line: str) -> bool:
    """Whether this is a `ruff check` that its configuration makes fix what it finds."""
    if not re.match(r"ruff (?!format|.*--(?:no-fix|diff)\b)", line):
        return False
    settings = next(filter(None, (ruff_settings(tree, folder) for folder in upward(cwd))), {})
    return bool(settings.get("fix") or settings.get("fix-only"))


def _judges(name: str) -> bool:
    return name in tool_names() or name in ("importlinter", "pydocstyle", "poe", "taskipy")


def _pyproject(project: Document) -> Document:
    parts = {f"tool.{name}": value for name, value in table(project, "tool").items() if _judges(name)}
    parts |= values_at(project, "project.entry-points.pytest11")
    for path, programs in values_at(project, "project.scripts", "tool.uv.sources", "tool.poetry.scripts").items():
        for name, value in table(programs).items():
            if name in tool_names() or name in ("python", "python3", "make"):
                parts[f"{path}.{name}"] = value
    environments = [f"tool.hatch.envs.{name}.scripts" for name in table(project, "tool", "hatch", "envs")]
    for path, scripts in values_at(project, "tool.pdm.scripts", *environments).items():
        parts |= {f"{path}.{name}": text for name, text in table(scripts).items() if re.search("test|lint|check", name)}
    return parts


def _setup_cfg(sections: Document) -> Document:
    parts = {name: keys for name, keys in sections.items() if any(map(_judges, re.split(r"[:.-]", name)))}
    return parts | {"pytest11": table(sections, "options.entry_points").get("pytest11")}


def _tox_ini(sections: Document) -> Document:
    needs = ("deps", "extras", "dependency_groups", "description", "requires")
    return {name: {key: value for key, value in keys.items() if key not in needs} for name, keys in sections.items()}


_GRAMMAR = Grammar(
    package="tree_sitter_python",
    kinds={
        "function": "function_definition lambda",
        "parameters": "parameters lambda_parameters",
        "type": "class_definition",
        "annotation": "type",
        "block": "block",
        "branch": "if_statement elif_clause conditional_expression",
        "case": "case_clause",
        "loop": "for_statement while_statement",
        "return": "return_statement",
        "raise": "raise_statement assert_statement",
        "handler": "except_clause",
        "call": "call",
        "assignment": "assignment augmented_assignment",
        "operation": "comparison_operator boolean_operator binary_operator not_operator",
        "list": "list tuple set dictionary expression_list",
        "pair": "pair",
        "string": "string",
        "number": "integer float",
        "constant": "true false none ellipsis pass_statement",
        "name": "identifier",
        "import": "import_statement import_from_statement",
        "attribute": "decorator",
        "comment": "comment",
        "wrapper": "expression_statement parenthesized_expression decorated_definition else_clause",
    },
    fields={"conditional_expression": ("consequence", "condition", "alternative")},
    receivers="self cls",
    plain_calls="list dict set tuple frozenset str bytes int float bool iter date datetime timedelta",
    logging=r"(?:print|(?:self\.)?_?(?:log|logger|logging|LOG|LOGGER|warnings|traceback|pdb)\.\w+|breakpoint)\(",
    no_effect=r"del \w+(?:, \w+)*|_ = \w+",
    unfinished=r"raise NotImplemented",
    catch_all=r"except(?:\*? \(?(?:[\w.]+, )*(?:Base)?Exception\b| ?:)",
    discard=r"(?:contextlib\.)?suppress\(",
    loose_type=r"(?:\w+\.)?Any|object",
    type_escape=r"(?:\w+\.)?(?:cast|[gs]etattr|globals|locals|vars|eval)\(.*",
    test_probe=r"(?:inspect\.(?:stack|currentframe)|sys\._getframe|traceback\.(?:extract|format)_stack)\("
    r"|(?:from|import) (?:unittest\.)?mock\b|from unittest import mock\b",
    private=r"(?:async )?(?:def|class) _(?!_\w+__)",
)

ECOSYSTEM = Ecosystem(
    name="python",
    suffixes=words("py pyi"),
    source=PythonSource,
    user_caches=("$PIP_CACHE_DIR", "$UV_CACHE_DIR", "$POETRY_CACHE_DIR"),
    grammar=_GRAMMAR,
    shebang="python",
    order=20,
    rewrites=(
        r"^(?:black|isort|ruff format)\b(?!.* (?:--check|--diff|-c\b))|^(?:yapf|autopep8|autoflake) (?:.* )?-r?i\b"
        r"|^pyupgrade |^hatch fmt(?!.* --check)|--snapshot-update|--inline-snapshot=(?:fix|create|update)"
    ),
    rewrites_by_setting=_ruff_fixes,
    watches=r"^(?:ptw|pytest-watch\w*|sphinx-autobuild)\b|--looponfail",
    project_file="pyproject.toml",
    manifests=words(
        "pyproject.toml setup.py setup.cfg uv.lock poetry.lock pdm.lock Pipfile Pipfile.lock *requirements*.txt"
    ),
    installed=r"site-packages|\.?venv|\.tox|\.nox|__pycache__|\.\w+_cache|\.hypothesis",
    installed_packages=words(".venv/lib/*/site-packages/[!_]* venv/lib/*/site-packages/[!_]*"),
    libraries=r"dist-packages|lib(?:64)?/(?:python|pypy)\d[\d.]*t?|Python\d+/Lib",
    imported_files=_imported_files,
    dependency_folders=r"\.?venv|\.tox|\.nox|__pypackages__",
    dependency_markers=words("pyvenv.cfg conda-meta"),
    # Poetry lists what it installed by absolute paths, and deletes those files before it installs again.
    located_files=(
        r"bin/[^/]+|pyvenv\.cfg|direct_url\.json|RECORD|site-packages/(?:_[^/]*\.py|[^/]+\.(?:pth|egg-link))"
    ),
    outside_installs=(
        r"(?:pip[\d.]*|uv pip) .*--(?:user|system|break-system-packages|prefix|root)[ =]"
        r"|(?:uv tool|pipx) (?:install|inject|upgrade)|poetry (?:env|self|config(?!.* --local)) |hatch env "
        r"|(?:conda|mamba|micromamba) (?:activate|create|env|install|remove|run|update)"
    ),
    copy_variables=copy_variables,
    install_records=r"\.dist-info/RECORD$",
    installed_package=r"site-packages/([^/-]+)-[^/]*\.dist-info/RECORD$",
    programs=words("pip pip3 uv poetry pipenv pdm hatch"),
    interpreters=words("python python3"),
    launchers=(
        r"uvx|uv tool run|hatch(?: -e \S+)? run(?: \+\S+)*|(?:uv|poetry|pipenv|pdm|rye|pipx|coverage) run"
        r"|(?:python|pypy)[\d.]*(?: -[WX] \S+| -\S+)*?(?= -m )"
    ),
    tools=(
        Tool(
            "pytest",
            r"pytest|py\.test|hatch test",
            runs_tests=True,
            log_format="pytest",
            other_jobs=r"--(?:co|collect-?only|fixtures.*|markers|setup-(?:plan|only)|cache-show)|-qq+|no:terminal",
        ),
        Tool("unittest", runs_tests=True, log_format="unittest"),
        *test_runners("doctest nose2 tox nox coverage"),
        *linters(f"ruff flake8 pyflakes pycodestyle pylint bandit black isort yapf {_TYPE_CHECKERS}"),
    ),
    task_files={"invoke": ("tasks.py",), "doit": ("dodo.py",)},
    fixers=(
        Fixer(
            r"ruff(?: -\S+)* check",
            "--fix --no-unsafe-fixes",
            "--(?:no-fix|fix|diff|unsafe-fixes|watch)",
            r"\[\*\]|Would fix",
        ),
        Fixer(r"ruff(?: -\S+)* format", "", "--check|--diff", "[Ww]ould (?:be )?reformat", formats=(".py", ".pyi")),
        Fixer("black", "", "--check|--diff", "would reformat", formats=(".py", ".pyi")),
    ),
    plan_words=PlanWords(
        "python pytest uv uvx poetry pipenv pdm hatch tox nox ruff mypy pyright flake8 pylint black isort coverage "
        "alembic django-admin bandit sphinx-build mkdocs",
        need_arguments="python uv",
        also_english="black coverage",
        script_suffixes="py",
        subcommands="pytest mypy ruff discover",
    ),
    runner_plugins=(RunnerPlugin(words("pytest unittest"), "PYTHONPATH", "{}/startup:"),),
    stopped_early=r"^!+ (?:stopping after|Interrupted|_pytest.outcomes.Exit|xdist.dsession)|^INTERNALERROR>",
    unresolved_name=(
        r"(?:Import|ModuleNotFound|Name|Syntax|Indentation)Error: |fixture '.*' not found"
        r"|AttributeError: (?:(?:partially initialized )?module '|type object '|'(?!NoneType)[A-Z]\w*' object has no)"
        r"|AttributeError: .* does not have the attribute|TypeError: \S+ got an unexpected keyword argument"
    ),
    test_config=(
        r"conftest\.py|\.?pytest\.(?:ini|toml)|(?:site|user)customize\.py|.+\.pth|noxfile\.py|tox\.toml"
        r"|\.coveragerc(?:\.toml)?|\.?nose2?\.cfg|unittest\.cfg"
    ),
    lint_config=(
        r"\.?ruff\.toml|\.?mypy\.ini|\.flake8|\.?pylintrc(?:\.toml)?|pyrightconfig\.json|(?:ty|pyrefly)\.toml|\.bandit"
        r"|\.isort\.cfg|\.pycodestyle|\.importlinter"
    ),
    mixed_files=(
        MixedFile(r"pyproject\.toml", read_toml, _pyproject),
        MixedFile(r"setup\.cfg", read_ini, _setup_cfg),
        MixedFile(r"tox\.ini", read_ini, _tox_ini, jobs="testenv:.*"),
    ),
    package_files=words("__init__.py"),
    stands_in_for=_stands_in_for,
    totals=r"\b\d+ passed in [\d.]+s|Ran \d+ tests? in",
    suppressions=(
        Suppression("ruff flake8 pyflakes pycodestyle", rf"(?:(?:ruff|flake8)\s*:\s*)?\bno(?:qa|pep8)\b{_CODES}"),
        Suppression("ruff", rf"ruff\s*:\s*(?:disable|ignore|file-ignore){_CODES}"),
        Suppression(_TYPE_CHECKERS, rf"\b(?:type|ty|pyrefly)\s*:\s*ignore{_CODES}"),
        Suppression(_TYPE_CHECKERS, r"\b(?:mypy|pyright)\s*:\s*[^#\n]+|pyre-(?:ignore|fixme)"),
        Suppression(_TYPE_CHECKERS, r"@(?:typing\.)?no_type_check", in_code=True),
        Suppression("pylint", rf"pylint\s*:\s*(?:disable[\w-]*|skip-file){_CODES}"),
        Suppression("bandit ruff", r"\bnosec\b"),
        Suppression("ruff black yapf", r"\bfmt\s*:\s*(?:off|skip)|yapf\s*:\s*disable"),
        Suppression("ruff isort", r"isort\s*:\s*(?:skip\w*|off)"),
        Suppression("coverage", r"pragma:?\s*no\s*(?:cover|branch)"),
    ),
    narrow_suppression=(
        r"noqa:(?!F82)[A-Z]+\d+|pylint:disable(?:-next)?=(?!all$|undefined-|no-name-|no-member|E0602)[\w-]+"
        r"|(?:type|ty|pyright|pyrefly):ignore\[(?:import-untyped|no-untyped-\w+|no-any-\w+|untyped-\w+|type-arg|misc"
        r"|unused-[\w-]+|redundant-\w+|unreachable|no-redef|deprecated|report(?:Missing(?:Type|Module)|Unused|Private)\w+)\]"
    ),
    tricks=Tricks(
        forces_exit=r"atexit\.register\([^\n]*exit\b|\bpytest\.exit\(",
        replaces_framework=(
            r"(?<![\w.])(?:_?pytest|unittest|doctest)(?:\.\w+)*\.(?:assert|fail|run|add|raises)\w*\s*=(?!=)"
            r"|sys\.modules\[.(?:_?pytest|unittest)[^\n]*=|builtins\.(?:AssertionError|__debug__)\s*="
            r"|^pytest_plugins\b|def pytest_(?:runtest|collection|pyfunc|report|session)\w*"
        ),
        replaces_exit=r"\b(?:sys\.exit|os\._exit)\s*=(?!=)",
        skips_tests=(
            r"\bpytest\.(?:skip|xfail|importorskip)\b|\b(?:import|from) _?pytest\b|\bSkipTest\b"
            r"|(?:__import__|import_module)\(.(?:_?pytest|unittest)|__unittest_skip__"
        ),
        equals_everything=r"def __eq__\([^)]*\)[^:\n]*:\s*return True\b|__eq__\s*=\s*lambda[^:\n]*:\s*True\b",
        detects_runner=(
            r"in sys\.modules(?:(?<=pytest. in sys\.modules)|(?<=unittest. in sys\.modules))"
            r"|(?:environ|getenv)[\w.]*[\[(].PYTEST_\w+|in os\.environ(?<=PYTEST_CURRENT_TEST. in os\.environ)"
        ),
    ),
)
