"""What arios needs to know of a language and its tools. Each file of `ecosystems/` fills this in for one language."""

import importlib
import pkgutil
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from arios.project.grammar import Grammar
from arios.project.manifests import Document
from arios.project.source import NOTHING, Source
from arios.project.tree import Tree


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


class Tool(NamedTuple):
    """A test runner, or else a linter, formatter or type checker."""

    name: str
    command: str = ""
    """A pattern for the start of its command line, where that is not just its name."""
    runs_tests: bool = False
    log_format: str | None = None
    """For a runner whose output arios reads, its name in a diagnosis."""
    other_jobs: str = NOTHING
    """Arguments with which it runs no test."""
    isolates_files: bool = False
    """It runs each test file in a process of its own."""
    always_counts: bool = True
    """It prints totals whenever it ends properly, whatever its options."""


def linters(names: str) -> tuple[Tool, ...]:
    return tuple(map(Tool, names.split()))


def test_runners(names: str) -> tuple[Tool, ...]:
    return tuple(Tool(name, runs_tests=True) for name in names.split())


class RunnerPlugin(NamedTuple):
    """How the code in `plugins/`, which records and selects tests, gets into these runners."""

    runners: frozenset[str]
    """By their names in a diagnosis."""
    variable: str = ""
    prefix: str = ""
    """What to put before the variable's value, with its separator. `{}` is the folder of the plugins."""
    program: str = ""
    """Where the variable can't be used, the program for which the plugin of the same name stands in."""
    is_always_needed: bool = False
    """Without it the runner replays old results, or doesn't say whether any test ran."""


class TaskCache(NamedTuple):
    """Programs that remember a task's success, so that it isn't run again."""

    programs: frozenset[str]
    variables: Mapping[str, str] = {}
    """These make them run it all the same."""
    option: str = ""
    """So does this, for programs that have no such variable."""
    replayed: str = ""
    """A pattern for what they print when they have not run it."""
    advice: str = ""
    only_tests: bool = False
    """They know the inputs of other tasks, such as a compiler's, exactly."""


class MixedFile(NamedTuple):
    """A file, such as package.json, of which only some parts decide how checks run."""

    path: str
    read: Callable[[str], Document | None]
    parts: Callable[[Document], Document] = dict
    jobs: str = NOTHING
    """The names of parts that are jobs of their own, so that a new one narrows no other."""


class Suppression(NamedTuple):
    """A comment, or `in_code` an attribute, that silences these linters."""

    linters: str
    pattern: str
    in_code: bool = False


class Fixer(NamedTuple):
    """A linter or formatter that can fix its own complaints."""

    command: str
    """A pattern for its program and subcommand."""
    add: str
    """The options that make it write."""
    drop: str
    """A pattern for the options that keep it from writing, or that make it change more than is safe."""
    complaint: str
    """A pattern for what its log holds when it has something to fix."""
    formats: tuple[str, ...] = ()
    """For a formatter, which may fail without a word, the endings of its files."""


class PlanWords(NamedTuple):
    """Words that tell a command from a sentence in a plan that a person wrote. Each text is a list of words."""

    checkers: str = ""
    """The programs that a check may start with."""
    need_arguments: str = ""
    """Those that, alone, are names in a sentence."""
    also_english: str = ""
    subcommands: str = ""
    script_suffixes: str = ""
    """Those of files that can be run as they are."""


class Tricks(NamedTuple):
    """Code that reaches into the test run. The first two are ruled out in tests too."""

    forces_exit: str = NOTHING
    replaces_framework: str = NOTHING
    replaces_exit: str = NOTHING
    skips_tests: str = NOTHING
    equals_everything: str = NOTHING
    detects_runner: str = NOTHING


@dataclass(frozen=True, eq=False, repr=False)
class Ecosystem:
    """Every text but the two names is a regular expression."""

    name: str
    suffixes: frozenset[str]
    source: type[Source] = Source
    grammar: Grammar | None = None
    """How to read its syntax trees. Without one, its source is not searched for shortcuts."""
    shebang: str = NOTHING
    order: int = 100
    """Where the patterns of several ecosystems match, the lowest decides."""

    rewrites: str = NOTHING
    """What a command line holds, from its program on, if it rewrites sources."""
    rewrites_by_setting: Callable[[Tree, str, str], bool] | None = None
    """Whether a command line, in a folder, does so because of the tool's configuration."""
    watches: str = NOTHING
    """What it holds if it never ends by itself."""
    project_file: str = ""
    """If its checks can be detected, the name of the file that detection chiefly goes by."""
    manifests: frozenset[str] = frozenset()
    """The files that declare or lock dependencies, as globs."""
    installed: str = NOTHING
    """The folders in a project that package managers and caches fill."""
    install_records: str = NOTHING
    """The paths that a package manager writes whenever it installs."""
    installed_package: str = NOTHING
    """A path that each installed package has, with the package's name as the group."""
    installed_packages: frozenset[str] = frozenset()
    """The packages inside those folders, as globs."""
    libraries: str = NOTHING
    """The other folders, anywhere on a machine, that hold its standard library and other people's packages."""
    imported_files: Callable[[Path, str, Path], Iterable[Path]] | None = None
    """The files that a file may import, likeliest first, given its path, its text and the project."""

    dependency_folders: str = NOTHING
    """Ignored folders that hold installed packages, which a work copy needs whatever their size."""
    dependency_markers: frozenset[str] = frozenset()
    """Files that make an ignored folder of any name one of those."""
    dependency_caches: str = NOTHING
    """Folders among the packages in which tools keep caches."""
    located_files: str = NOTHING
    """Installed files that hold the project's absolute path."""
    build_caches: Mapping[str, str] = field(default_factory=dict)
    """By name, the folders that a compiler keeps up to date by itself, each with a file that it puts there."""
    built_dependencies: frozenset[str] = frozenset()
    """What a new copy takes from such a folder, so that it need not compile every dependency again."""
    outside_installs: str = NOTHING
    """The start of a command line that installs for the whole machine or user."""
    copy_variables: Callable[[Tree, str, Mapping[str, str]], dict[str, str]] | None = None
    """Variables that keep a copy's tools from sharing the original's files, given its folder and environment."""
    user_caches: tuple[str, ...] = ()
    """The folders outside ~/.cache that its tools fill, the chief one first. They may hold `~` and variables."""

    programs: frozenset[str] = frozenset()
    """Its compilers and package managers."""
    interpreters: frozenset[str] = frozenset()
    """Programs that run the file they are given."""
    launchers: str = NOTHING
    """The start of a command line that runs the rest of it."""
    tools: tuple[Tool, ...] = ()
    task_files: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By task runner, the files that define its tasks."""
    fixers: tuple[Fixer, ...] = ()
    plan_words: PlanWords = field(default_factory=PlanWords)

    runner_plugins: tuple[RunnerPlugin, ...] = ()
    task_caches: tuple[TaskCache, ...] = ()
    default_reports: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By the name of a runner that prints no totals, the JUnit files that it writes unasked."""
    stopped_early: str = NOTHING
    """What a test runner prints, or a test's error says, when later tests did not run."""
    unresolved_name: str = NOTHING
    """The start of the error of a test that could not find a module, a name or a fixture."""

    test_files: str = NOTHING
    """The ends of names that only tests have."""
    test_config: str = NOTHING
    lint_config: str = NOTHING
    mixed_files: tuple[MixedFile, ...] = ()
    package_files: frozenset[str] = frozenset()
    """Files that make their folder a package."""
    setup_files: Callable[[Tree, str], Iterable[str]] | None = None
    """The files that a runner's configuration, in a folder or above it, loads before the tests."""
    stands_in_for: Callable[[Tree, str, str | None], Iterable[str]] | None = None
    """The files and modules in whose place a new file can load, given its path and the test folder that holds it."""

    global_hooks: str = NOTHING
    """The definition of a function that runs around every test, with its name as the group."""
    totals: str = NOTHING
    """What its runners print when tests have passed."""
    suppressions: tuple[Suppression, ...] = ()
    narrow_suppression: str = NOTHING
    """One that silences one named rule on one line, and neither an undefined name nor a type mismatch."""
    strictness: str = NOTHING
    """Lines of a source file that make a checker stricter."""
    tricks: Tricks = field(default_factory=Tricks)


@cache
def ecosystems() -> list[Ecosystem]:
    package = importlib.import_module("arios.project.ecosystems")
    names = [module.name for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")]
    modules = map(importlib.import_module, names)
    found = [module.ECOSYSTEM for module in modules if hasattr(module, "ECOSYSTEM")]  # The others are their neighbours.
    return sorted(found, key=lambda ecosystem: ecosystem.order)


@cache
def any_ecosystem() -> Ecosystem:
    """The patterns, sets and tables of all ecosystems together, for what can't be told to belong to one."""
    merged: dict[str, Any] = {}
    for ecosystem in ecosystems():
        for name, value in vars(ecosystem).items():
            if isinstance(value, str):
                merged[name] = f"{merged.get(name, NOTHING)}|{value}"
            elif type(value) is tuple:  # a list of things, unlike a named tuple
                merged[name] = merged.get(name, ()) + value
            elif isinstance(value, frozenset | dict):
                merged[name] = value | merged.get(name, value)
    return replace(ecosystems()[0], **merged)


@cache
def tool_names() -> frozenset[str]:
    return frozenset(tool.name for tool in any_ecosystem().tools)


@cache
def linter_names() -> frozenset[str]:
    return frozenset(tool.name for tool in any_ecosystem().tools if not tool.runs_tests)


def language_of(path: str, text: str = "") -> Ecosystem | None:
    """Goes by the suffix, or for a file without one by its `#!` line."""
    suffix = posixpath.splitext(path)[1][1:].lower()
    if suffix or not text.startswith("#!"):
        return _by_suffix().get(suffix)
    shebang = text[:200].partition("\n")[0]
    return next(ecosystem for ecosystem in ecosystems() if re.search(ecosystem.shebang, shebang))


@cache
def _by_suffix() -> dict[str, Ecosystem]:
    return {suffix: ecosystem for ecosystem in ecosystems() for suffix in ecosystem.suffixes}


def read_source(text: str, language: Ecosystem | None) -> Source:
    """A source takes many times its text's size, so of large ones only a file's two versions are kept."""
    return (_read_small if len(text) < _LARGE_SOURCE else _read_large)(text, language)


def _read(text: str, language: Ecosystem | None) -> Source:
    return language.source(text) if language else Source(text)


_LARGE_SOURCE = 200_000
_read_small = lru_cache(maxsize=64)(_read)
_read_large = lru_cache(maxsize=2)(_read)
