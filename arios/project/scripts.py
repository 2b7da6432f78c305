"""Follows a command into what it runs: package scripts, Make targets, script files and whatever a wrapper starts."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from arios.project.commands import VARIABLE_FOLDER, Invocation, invocations
from arios.project.ecosystem import any_ecosystem, language_of, tool_names, words
from arios.project.package_scripts import package_scripts, scripts_asked_for
from arios.project.paths import is_installed, is_shell_script
from arios.project.recipes import JUSTFILES, MAKEFILES, Recipes
from arios.project.tree import Tree, joined

PRELOAD_OPTIONS = ("-r", "--require", "--import", "--loader", "--test-reporter", "--reporter")
# With these an interpreter only checks the syntax of a file, or runs code from its command line.
_RUNS_NO_FILE = {"--check", "-c", "-n", "-l", "-p", "--eval"}
_STARTS_NOTHING = words(
    "echo printf cat grep egrep rg sed awk test [ [[ diff cmp ls stat wc head tail cp mv rm ln mkdir touch chmod cd "
    "which type command export git curl tar apt-get brew"
)
_MOST_SCRIPTS = 2000
_DEEPEST = 100
_CONDITION = r"\|\||\b(?:if|case|for|while|until|function)\s|\(\)|\bcommand -v|\bwhich "
# With these a runner runs no tests, or reports them where or how arios can't read.
_NOT_A_RUN = (
    r"--(?:version|help|init|list.*|json|outputFile.*|format.*)|-[hV]+"
    r"|--(?:test-)?reporter(?!=(?:spec|tap|verbose|default)$).*"
)


class Script(NamedTuple):
    """Something that a command runs. A package script or a Make target may be yet to be written."""

    kind: Literal["inline", "guessed", "package", "target", "file", "task file"]
    text: str
    """As shell. A file in another language has none."""
    cwd: str
    path: str = ""
    name: str = ""
    asked_for: str = ""
    """The name that the command gave, of which this may be a hook or a prerequisite."""

    def calls(self) -> list[Invocation]:
        return invocations(self.text, self.cwd, posixpath.dirname(self.path))


def reached(tree: Tree, command: str, cwd: str = "", only_certain: bool = False) -> list[Invocation]:
    """Every simple command behind `command`, in the order that they run.

    With `only_certain`, guesses are left out, and so is each script that has a condition or defines a function.
    """
    seen: set[Script] = set()

    def follow(script: Script, is_shown: bool, depth: int) -> Iterator[Invocation]:
        if script in seen or not depth or len(seen) > _MOST_SCRIPTS:
            return
        if only_certain and (script.kind == "guessed" or re.search(_CONDITION, script.text)):
            return
        seen.add(script)
        for call in script.calls():
            yield replace(call, is_shown=is_shown and call.is_shown)
            for inner in scripts_of(tree, call, script.path):
                is_plain = inner.kind in ("inline", "package") and inner.cwd == call.cwd
                yield from follow(inner, is_shown and call.is_shown and is_plain, depth - 1)

    return list(follow(Script("inline", command, cwd), True, _DEEPEST))


def known_test_runner(tree: Tree, command: str, cwd: str = "") -> str | None:
    """The runner whose output the command surely shows. None when in doubt, since such a check must show its tests."""
    for call in reached(tree, command, cwd):
        if call.is_shown and call.tool and call.tool.log_format:
            runs_no_test = re.compile(f"{_NOT_A_RUN}|{call.tool.other_jobs}")
            if not any(map(runs_no_test.fullmatch, call.arguments)):
                return call.tool.log_format
    return None


def scripts_of(tree: Tree, call: Invocation, caller: str = "") -> Iterator[Script]:
    """What one command runs directly. `caller` is the file that holds the command."""
    if call.tool or call.program in _STARTS_NOTHING:
        return
    for name in any_ecosystem().task_files.get(call.program, ()):
        if path := tree.nearest(call.cwd, name):
            yield Script("task file", "", call.cwd, path)
    if call.program in ("make", "gmake", "just"):
        yield from _targets(tree, call)
    elif inline := _inline_scripts(call):
        yield from (Script("inline", text, call.cwd, caller) for text in inline)
    elif package := list(_package_scripts(tree, call)):
        yield from package
    elif call.program not in any_ecosystem().programs:
        yield from _program(tree, call, caller)


def file_named(tree: Tree, word: str, cwd: str, caller: str = "") -> str | None:
    """The project's file that a word of a command names. A variable at its start may stand for any usual folder."""
    rest, is_variable = re.subn(VARIABLE_FOLDER, "", word)
    here = posixpath.dirname(caller)
    for name in (rest, f"{rest}.js"):
        near = [tree.resolve(folder, name) for folder in ((here, cwd) if is_variable else (cwd, here))]
        for path in (*near, tree.nearest(cwd, name)):
            if path and tree.has(path) and not is_installed(path) and not path.startswith(("/", "../")):
                return path
    return None


def _inline_scripts(call: Invocation) -> list[str]:
    if call.program == "concurrently":
        return [re.sub("^npm:", "npm run ", operand) for operand in call.operands]
    if call.program in ("bash", "sh", "zsh", "dash"):
        return call.values(*filter(re.compile(r"-[a-z]*c").fullmatch, call.arguments))[:1]
    return []


def _package_scripts(tree: Tree, call: Invocation) -> Iterator[Script]:
    for manifest, name, arguments in scripts_asked_for(tree, call):
        scripts = package_scripts(tree.text(manifest))
        if name in tool_names() and call.program != "npm":
            scripts.setdefault(name, name)  # pnpm and yarn also start a package's program by its name
        if name in scripts:
            scripts[name] = " ".join([scripts[name], *arguments])
        for hook in (f"pre{name}", name, f"post{name}"):
            yield Script("package", scripts.get(hook, ""), posixpath.dirname(manifest), manifest, hook, name)


def _targets(tree: Tree, call: Invocation) -> Iterator[Script]:
    folders = call.values("-C", "--directory")
    files = call.values("-f", "--file", "--justfile")
    cwd = tree.resolve(call.cwd, folders[0] if folders else "")
    paths = [joined(cwd, name) for name in files or (JUSTFILES if call.program == "just" else MAKEFILES)]
    if call.program == "just":
        paths += filter(None, (tree.nearest(cwd, name) for name in JUSTFILES))
    targets = [word for word in call.operands if word not in folders + files and not re.search(r"=|^\d+$", word)]
    for path in paths:  # which grows by the files that they include
        recipes = Recipes(path, tree.text(path))
        for target in targets or [""]:
            for name in dict.fromkeys([target, *recipes.reached([target])]):
                text = "".join(f"(\n{line}\n)\n" for line in recipes.script(name).splitlines())
                yield Script("target", text, cwd, path, name, target)
        for included in (file_named(tree, word, cwd) for word in recipes.includes()):
            if included and included not in paths:
                paths.append(included)
                yield Script("task file", "", cwd, included)


def _program(tree: Tree, call: Invocation, caller: str) -> Iterator[Script]:
    paths = (file_named(tree, word, call.cwd, caller) for word in _words_that_may_name_a_script(call))
    path = next(filter(None, paths), None)
    if not path:
        yield from _launched(tree, call, caller, runs_files=call.program not in any_ecosystem().interpreters)
    elif "\0" not in tree.text(path):  # or it is a compiled program, which every build replaces
        script = Script("file", tree.text(path) if is_shell_script(tree, path) else "", call.cwd, path)
        yield script
        yield from _launched(tree, call, caller, runs_files="$@" in script.text)


def _words_that_may_name_a_script(call: Invocation) -> list[str]:
    if call.is_module:
        module = call.words[0].replace(".", "/")
        return [f"{module}.py", f"{module}/__main__.py"]
    if call.program not in any_ecosystem().interpreters:
        return call.words[:1] if "/" in call.words[0] or language_of(call.program) else []
    if _RUNS_NO_FILE.intersection(call.arguments[:2]):
        return []
    return [word for word in call.operands if word not in call.values(*PRELOAD_OPTIONS)][:2]


def _launched(tree: Tree, call: Invocation, caller: str, runs_files: bool) -> Iterator[Script]:
    """Any program may be a launcher, so each argument that could begin a command is taken for one."""
    known = any_ecosystem().interpreters | any_ecosystem().programs | tool_names()
    for index, word in enumerate(call.arguments[:40], call.start + 1):
        first = Invocation(tuple(word.split()[:1] or ["."]))
        path = file_named(tree, first.words[0], call.cwd, caller) if runs_files and "/" in first.words[0] else None
        is_script = path and (tree.text(path).startswith("#!") or path.endswith(".sh"))
        if is_script or (first.program in known and first.program != "."):
            text = word if " " in word else " ".join(call.written[index:])
            yield Script("guessed", text, call.cwd, caller)
