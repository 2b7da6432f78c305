"""Whether a shell command's program exists, judged from its text and only where that is certain."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

_SHELL_WORDS = re.compile(
    r"[.:]|alias|bg|bind|break|builtin|caller|case|cd|command|continue|coproc|declare|dirs|disown|do|done|echo|elif"
    r"|else|enable|esac|eval|exec|exit|export|false|fg|fi|for|function|getopts|hash|if|jobs|kill|let|local|mapfile"
    r"|popd|printf|pushd|pwd|read|readarray|readonly|return|select|set|shift|shopt|source|test|then|time|times|trap"
    r"|true|type|typeset|ulimit|umask|unset|until|wait|while"
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_EXPANDS = re.compile(r"[$`*?\[\]{}()<>|&;!~#=\n]")
_INTERPRETER = re.compile(r"python[\d.]*|node|bash|sh|ruby|perl")
_SCRIPT = re.compile(r"[^-].*\.(?:py|[cm]?[jt]s|sh|rb|pl)")


def is_found(program: str, cwd: Path, environment: Mapping[str, str]) -> bool:
    if "/" in program:
        return os.path.isfile(cwd / program) and os.access(cwd / program, os.X_OK)
    return shutil.which(program, path=environment.get("PATH", os.defpath)) is not None


def missing_program(command: str, cwd: Path, environment: Mapping[str, str]) -> str | None:
    """Why the command can't start. None if it can, or if only the shell could tell."""
    words = _leading_words(command)
    if not words or _SHELL_WORDS.fullmatch(words[0]) or f"BASH_FUNC_{words[0]}%%" in environment:
        return None
    program = words[0]
    if not is_found(program, cwd, environment):
        if "/" not in program:
            return f"`{program}` is not on PATH"
        return f"`{program}` is not executable" if os.path.exists(cwd / program) else f"`{program}` does not exist"
    runs_script = len(words) > 1 and _INTERPRETER.fullmatch(os.path.basename(program)) and _SCRIPT.fullmatch(words[1])
    if runs_script and not os.path.exists(cwd / words[1]):
        return f"`{words[1]}` does not exist"
    return None


def _leading_words(command: str) -> list[str]:
    """The literal words that the first command starts with."""
    if "||" in command or "<<" in command:
        return []
    lexer = shlex.shlex(command.strip().replace("\\\n", ""), posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    try:
        tokens = list(lexer)
    except ValueError:
        return []
    while tokens and _ASSIGNMENT.match(tokens[0]):
        if re.search(r"^PATH=|[$`]", tokens.pop(0)):
            return []
    words: list[str] = []
    for token in tokens:
        if token.startswith("(") or (token.startswith(("<", ">")) and words and words[-1].isdigit()):
            return []
        if _EXPANDS.search(token):
            break
        words.append(token)
    return words
