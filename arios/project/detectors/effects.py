"""Whether a command would rewrite sources or never end, through however many scripts, and what is left without that."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from arios.process.shell import tokenize
from arios.project.commands import Invocation, invocations
from arios.project.ecosystem import any_ecosystem, ecosystems, linter_names
from arios.project.paths import is_built
from arios.project.scripts import reached, scripts_of
from arios.project.tree import Tree, joined

# In `echo "try --fix"` the option is only text.
_ONLY_MENTION = ("echo", "printf", "test", "[", "[[", "grep")
_DEEPEST = 30
_LONGEST_LINE = 2000


def why_no_check(tree: Tree, command: str, cwd: str, builds: bool = False) -> str | None:
    """Why the command must not be a detected check. One that `builds` may write, but not with a formatter."""
    for call in reached(tree, command, cwd):
        if call.program in _ONLY_MENTION:
            continue
        if re.search(any_ecosystem().watches, _line(call)):
            return f"{_subject(call, command)} keeps watching"
        if _rewrites(tree, call, builds):
            return f"{_subject(call, command)} rewrites sources"
    return None


def harmless_part(tree: Tree, command: str, cwd: str, builds: bool = False) -> str | None:
    """The commands behind this one that neither rewrite nor watch, as one script.

    None if there are none, or if a script does more than run its commands one after another.
    """
    try:
        calls = list(_harmless_calls(tree, command, cwd, builds, _DEEPEST))
    except _NotASequence:
        return None
    return " && ".join(_from(cwd, call) for call in calls) or None


class _NotASequence(Exception):
    pass


def _harmless_calls(tree: Tree, script: str, cwd: str, builds: bool, depth: int) -> Iterator[Invocation]:
    tokens = tokenize(script)
    operators = {token.text for token in tokens or () if not token.is_word}
    if not depth or tokens is None or operators - {"&&", "\n", "(", ")"}:
        raise _NotASequence
    for call in invocations(script, cwd):
        if call.program in ("cd", "pushd"):
            continue
        if not why_no_check(tree, " ".join(call.written), call.cwd, builds):
            yield call
            continue
        inner = [each for each in scripts_of(tree, call) if each.text and each.kind in ("package", "target", "inline")]
        if inner and re.match(r"\w+=", " ".join(call.written).removeprefix("cross-env ")):
            raise _NotASequence  # What it starts would lose the variable.
        # A target is listed before those that it needs.
        for each in reversed(inner) if inner and inner[0].kind == "target" else inner:
            yield from _harmless_calls(tree, each.text, each.cwd, builds, depth - 1)


def _from(cwd: str, call: Invocation) -> str:
    command = " ".join(call.written)
    if call.cwd == cwd:
        return command
    folder = shlex.quote(posixpath.relpath(call.cwd or ".", cwd or "."))
    return f'(cd {folder} && PATH="$PWD/node_modules/.bin:$PATH" && {command})'


def _rewrites(tree: Tree, call: Invocation, builds: bool) -> bool:
    if any(each.rewrites_by_setting and each.rewrites_by_setting(tree, call.cwd, _line(call)) for each in ecosystems()):
        return True
    if re.search(any_ecosystem().rewrites, _line(call)):
        paths = [word for word in call.operands if re.search("[./]", word) or tree.names_in(joined(call.cwd, word))]
        on_build_output = paths and all(is_built(f"{joined(path)}/") for path in paths)
        return not builds or (call.tool is not None and not on_build_output)
    programs = (script.path for script in scripts_of(tree, call) if script.kind == "file" and not script.text)
    return any(_starts_a_fixer(tree.text(path)) for path in programs)


def _starts_a_fixer(source: str) -> bool:
    """Whether a program that isn't a shell script spells out such a command, as one string or as a list of them."""
    names = "|".join(sorted(linter_names()))
    commands = re.findall(rf"""["'`](?:npx )?((?:{names})\b[^\n)]{{0,200}})""", source)
    return any(re.search(r"--(?:fix|write)(?![\w-])", command) for command in commands)


def _line(call: Invocation) -> str:
    return " ".join([call.program, *call.arguments])[:_LONGEST_LINE]


def _subject(call: Invocation, command: str) -> str:
    text = " ".join(call.written)
    return "it" if text == command else f"`{text[:80]}`"
