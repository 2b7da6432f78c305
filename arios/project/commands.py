"""Reads shell text into the programs that it starts, seeing through launchers such as `env` and `uv run`."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from arios.process.shell import SEPARATORS, Token, tokenize
from arios.project.ecosystem import Tool, any_ecosystem, words
from arios.project.tree import joined

_KEYWORDS = words("if then else elif fi for do done while until case esac function ! { }")
# Options of launchers that take a value. One that is missing here is taken for an unknown launcher.
_VALUED_OPTIONS = words(
    "--with --python -p --package --from --extra --group --project --directory --source --env-file -u -n -s -k"
)
_ASSIGNMENT = r"[A-Za-z_]\w*="
_OWN_FOLDER = r"""\$\((?:cd\s+"?\$\()?dirname\s[^)]*\)(?:[^()]*pwd\))?|\$\{(?:0|BASH_SOURCE\S{0,3})%/\*\}"""
_SUBSTITUTION = r"'[^']*'|[$<]\(((?:[^()]++|\([^()]*+\))*+)\)|`([^`]*)`"
_QUOTING = r"""'([^']*)'|"((?:[^"\\]|\\.)*+)"|\\(.)"""
# The version in `prettier@3` or `ruff==0.6`, and the suffix of a package's own program.
_PACKAGING = r"^([\w-]+)(?:@|==)[^/]*$|(?<=node_modules/)(?:.*/)?([\w-]+)\.c?js$"
VARIABLE_FOLDER = r"^\$\{?\w+\}?(?:/|$)"


@dataclass(frozen=True)
class Invocation:
    """One simple command."""

    written: tuple[str, ...]
    """Its words with their quotes and launchers, but without redirections."""
    cwd: str = ""
    examined: bool = False
    """Its output is captured or piped on, as a test does with the program that it tests."""
    is_shown: bool = True
    """It surely runs, and its output reaches the log."""

    @cached_property
    def all_words(self) -> list[str]:
        return [_value_of(word) for word in self.written]

    @cached_property
    def start(self) -> int:
        """The index of the program, after assignments, launchers and their options."""
        index = 0
        while index < len(self.written):
            word, *following = self.all_words[index : index + 12]
            line = " ".join([posixpath.basename(word), *following, ""])
            if launcher := re.match(rf"(?:{any_ecosystem().launchers}) ", line):
                index += launcher[0].count(" ")
            elif re.match(_ASSIGNMENT, word) or (index and re.match(r"-|[\d.]+[smh]?$", word)):
                index += 2 if word in _VALUED_OPTIONS else 1
            else:
                return index
        return 0

    @property
    def words(self) -> list[str]:
        """The program and its arguments, without quotes."""
        return self.all_words[self.start :]

    @cached_property
    def program(self) -> str:
        name = posixpath.basename(re.sub(_PACKAGING, r"\1\2", self.words[0]))
        return re.sub(r"^(python|pypy)[\d.]*$", "python", name)

    @property
    def arguments(self) -> list[str]:
        return self.words[1:]

    @property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]

    @property
    def is_module(self) -> bool:
        """Whether the program is a module, as after `python -m`."""
        return self.start > 0 and self.written[self.start - 1] == "-m"

    @cached_property
    def tool(self) -> Tool | None:
        """The test runner, linter, formatter or type checker that it starts."""
        line = " ".join([self.program, *self.arguments, ""])
        for tool in any_ecosystem().tools:
            is_started = re.match(rf"(?:{tool.command}) ", line) if tool.command else tool.name == self.program
            if is_started:
                return tool
        return None

    def values(self, *options: str) -> list[str]:
        """The values given to these options, as `-o value` or `-o=value`."""
        found = []
        for word, following in zip(self.all_words, [*self.all_words[1:], ""], strict=True):
            option, has_value, value = word.partition("=")
            if option in options:
                found.append(value if has_value else following)
        return found


def invocations(script: str, cwd: str = "", here: str = "") -> list[Invocation]:
    """The simple commands of shell text that starts in `cwd`. `here` is the folder of its file."""
    script = re.sub(_OWN_FOLDER, "$HERE", script)
    tokens = tokenize(f"{script}\n")
    if tokens is None:
        # A quote that is left open must not hide the commands after it.
        lines = script.splitlines() if "\n" in script else [re.sub(r"""['"`\\$(){}<]""", " ", script)]
        return [replace(call, is_shown=False) for line in lines for call in invocations(line, cwd, here)]
    calls = list(_simple_commands(tokens, cwd, here))
    is_plain = not any(token.text in _KEYWORDS or token.text in ("(", "<<", "<<-") for token in tokens)
    if is_plain and not any(call.written == ("exec",) for call in calls):
        return calls
    return [replace(call, is_shown=False) for call in calls]


def _simple_commands(tokens: list[Token], cwd: str, here: str) -> Iterator[Invocation]:
    outer_folders = []
    call = Invocation((), cwd)
    texts = [token.text for token in tokens]
    for token, previous, following in zip(tokens, [";", *texts], [*texts[1:], ""], strict=False):
        if token.is_word:
            yield from _substituted(token.text, cwd, here)
            call = _with_word(call, token.text, previous)
        elif token.text in SEPARATORS and (call.written or token.text != "\n"):
            if not all(re.match(_ASSIGNMENT, word) for word in call.written):
                yield _piped(call, following) if token.text in ("|", "|&") else call
            if call.written[:1] in (("cd",), ("pushd",)) and call.operands:
                folder, is_variable = re.subn(VARIABLE_FOLDER, "", call.operands[0])
                cwd = joined(here if is_variable else cwd, folder)
            if token.text == "(":
                outer_folders.append(cwd)
            elif token.text == ")" and outer_folders:
                cwd = outer_folders.pop()
            call = Invocation((), cwd, is_shown=token.text not in ("||", "|", "|&"))


def _with_word(call: Invocation, word: str, previous: str) -> Invocation:
    if re.fullmatch(r"[\d&]?>[>|]?", previous):
        is_kept = previous in (">", "1>") and not re.match(r"/dev/|.*\.log$", _value_of(word))
        return replace(call, examined=call.examined or is_kept, is_shown=False)
    if re.fullmatch(r"<+-?|\d?[<>]&", previous) or (word in _KEYWORDS and not call.written):
        return call
    return replace(call, written=(*call.written, word))


def _piped(call: Invocation, reader: str) -> Invocation:
    is_examined = call.examined or reader not in ("tee", "cat", "tail", "head")
    return replace(call, examined=is_examined, is_shown=call.is_shown and reader in ("tee", "cat"))


def _substituted(word: str, cwd: str, here: str) -> Iterator[Invocation]:
    for inner in filter(None, map("".join, re.findall(_SUBSTITUTION, word))):
        for call in invocations(inner, cwd, here):
            yield replace(call, examined=True, is_shown=False)


def _value_of(word: str) -> str:
    return re.sub(_QUOTING, lambda part: part[1] or part[3] or re.sub(r'\\(["$`\\])', r"\1", part[2] or ""), word)
