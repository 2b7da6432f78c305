"""Tells from a command's text whether it runs a test runner whose output arios will see."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

_DEEPEST_SCRIPT = 5
_LARGEST_MANIFEST = 1_000_000
_RUNNERS = {
    ("pytest",): "pytest",
    ("py.test",): "pytest",
    ("unittest",): "unittest",
    ("jest",): "jest",
    ("vitest",): "vitest",
    ("mocha",): "mocha",
    ("ava",): "ava",
    ("uvu",): "uvu",
    ("tape",): "tap",
    ("cargo", "test"): "cargo",
    ("go", "test"): "go",
}
# Words that start another program, and those of their options that take a value.
_LAUNCHER = (
    r"(?:env|time|exec|command|nice|cross-env|npx|bunx|uvx|c8|nyc|xvfb-run|timeout \S+|(?:npm|pnpm|yarn) (?:exec|dlx)"
    r"|(?:uv|poetry|pipenv|pdm|hatch|coverage) run|python[\d.]*(?= (?:-\S+ )*-m ))(?: |$)"
)
_VALUED_OPTIONS = {"--with", "--python", "-p", "--package", "--extra", "--group", "--project", "--source", "-u", "-n"}
# With these a runner runs no tests, or reports them where or how arios can't read.
_NOT_A_RUN = (
    r"--(?:version|help|co|collect-?only|fixtures.*|markers|setup-(?:plan|only)|cache-show|listTests|showConfig|init"
    r"|clearCache|no-run|list.*|json|outputFile.*|(?:test-)?reporter.*|format.*|message-format.*)|-(?:h|V+|list.*|json|R)"
    r"|-qq+|no:terminal"
)
_VITEST_OTHER_JOBS = {"list", "bench", "init"}


def known_test_runner(command: str, cwd: Path) -> str | None:
    """Follows package.json scripts. None when in doubt, since a check that names a runner must show its tests."""
    return _runner_in(command, cwd, _DEEPEST_SCRIPT)


def _runner_in(script: str, cwd: Path, depth: int) -> str | None:
    for words in _visible_commands(script) if depth else ():
        words = _without_launchers(words)
        if words[:1] == ["cd"]:
            cwd = cwd / "".join(words[1:2])
        elif words and (runner := _runner_of(words, cwd, depth)):
            return runner
    return None


def _visible_commands(script: str) -> Iterator[list[str]]:
    """The simple commands that surely run and whose output is neither redirected nor filtered."""
    script = re.sub(r"(?m)(?:^|(?<=\s))#.*|\\\n|\d?>&[12]\b", " ", script)
    if re.search(r"<<|\$\(|`|[()]|(?:^|[\s;])(?:if|case|for|while|until|function|exec +\d?>|\{)\s", _unquoted(script)):
        return
    lexer = shlex.shlex(script, posix=True, punctuation_chars="&|;<>\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        tokens = [*lexer, ";"]
    except ValueError:
        return
    words: list[str] = []
    is_hidden = False
    for token, following in zip(tokens, [*tokens[1:], ""], strict=True):
        if token.strip("\n") in ("", ";", "&&", "||"):
            if not is_hidden:
                yield words
            words, is_hidden = [], token.startswith("||")
        elif not token.strip("&|;<>\n"):
            is_hidden = is_hidden or not (token == "<" or (token == "|" and following in ("tee", "cat")))
        else:
            words.append(token)


def _unquoted(script: str) -> str:
    return re.sub(r"'[^']*+'|\"[^\"]*+\"", "''", script)


def _without_launchers(words: list[str]) -> list[str]:
    start = 0
    while start < len(words):
        word = words[start]
        ahead = " ".join([os.path.basename(word), *words[start + 1 : start + 6]])
        if re.match(r"\w+=", word) or (start and word.startswith("-")):
            if word == "-v" and words[start - 1] == "command":
                return []
            start += 2 if word in _VALUED_OPTIONS and not (word == "-u" and "python" in words[start - 1]) else 1
        elif launcher := re.match(_LAUNCHER, ahead):
            start += len(launcher[0].split())
        else:
            return [os.path.basename(word), *words[start + 1 :]]
    return []


def _runner_of(words: list[str], cwd: Path, depth: int) -> str | None:
    program, *arguments = words
    if any(re.fullmatch(_NOT_A_RUN, argument) and not _is_readable(argument) for argument in arguments):
        return None
    if program in ("npm", "pnpm", "yarn", "bun"):
        return _runner_of_script(program, arguments, cwd, depth)
    if program in ("bash", "sh") and arguments[:1] == ["-c"]:
        return _runner_in("".join(arguments[1:2]), cwd, depth - 1)
    if program in ("node", "tsx"):
        script = next((index for index, word in enumerate(arguments) if re.search(r"^[^-].*\.[cm]?[jt]s$", word)), None)
        return "node-test" if "--test" in arguments[:script] else None
    if (program == "vitest" and _VITEST_OTHER_JOBS & set(arguments[:1])) or (program == "go" and "-c" in arguments):
        return None
    return _RUNNERS.get((program,)) or _RUNNERS.get((program, *arguments[:1]))


def _is_readable(option: str) -> bool:
    return bool(re.fullmatch(r"--(?:test-)?reporter=(?:spec|tap|verbose|default)", option))


def _runner_of_script(manager: str, arguments: list[str], cwd: Path, depth: int) -> str | None:
    arguments = [word for word in arguments if word not in ("-s", "--silent", "--")]
    is_explicit = arguments[:1] in (["run"], ["run-script"])
    name, *extra = arguments[is_explicit:] or [""]
    if manager == "npm" and not is_explicit:
        name = "test" if name in ("test", "t", "tst") else ""
    is_elsewhere = any(re.match(r"--(?:prefix|workspace|filter|dir|cwd|recursive)|-[wrCF]", word) for word in extra)
    if not name or is_elsewhere or (manager == "bun" and not is_explicit):
        return None
    script = _scripts(cwd).get(name)
    if not isinstance(script, str):
        # pnpm and yarn also start a package's program by its name.
        return None if manager == "npm" else _runner_of([name, *extra], cwd, depth - 1) if depth else None
    return _runner_in(f"{script} {shlex.join(extra)}", cwd, depth - 1)


def _scripts(folder: Path) -> dict[str, object]:
    try:
        with (folder / "package.json").open("rb") as stream:
            manifest = json.loads(stream.read(_LARGEST_MANIFEST))
    except (OSError, ValueError, RecursionError):
        return {}
    scripts = manifest.get("scripts") if isinstance(manifest, dict) else None
    return scripts if isinstance(scripts, dict) else {}
