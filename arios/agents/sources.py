"""Chooses the source files that bear on a failure."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

from arios.agents.imports import imported_files
from arios.agents.programs import leading_words
from arios.project.paths import is_installed, is_lock_file
from arios.schema.protocol import AgentRequest
from arios.schema.results import errors_first

_SECRET_FILE = re.compile(
    r"(?:^|/)(?:\.git|\.ssh|\.aws|\.gnupg|\.kube|\.docker|\.?secrets?)/"
    r"|(?:^|/)(?:\.env[^/]*|\.dev\.vars|[._]netrc|\.npmrc|\.yarnrc\.yml|\.pypirc|\.pgpass|\.htpasswd|\.git-credentials"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)[^/]*|kubeconfig|\.?(?:secret|credential|password|token)s?"
    r"|[^/]*(?:secret|credential|password|service.?account|api.?key)[^/]*\.(?:json|ya?ml|toml|ini|txt|cfg|conf|xml|csv)"
    r"|[^/]*\.(?:env|pem|key|p12|pfx|jks|keystore|tfvars|tfstate|secrets?))$",
    re.IGNORECASE,
)
_MENTION = re.compile(r"""(?<![\w./@+-])([\w./@+-]{1,300}+)(?:(?::|", line |\()(\d{1,7}))?""")
_QUOTED_FRAME = re.compile(r"""(?:File "|\(|file://)(/[^"():\n]{1,300}+)(?::|", line )(\d{1,7})""")
_CHANGELOG = re.compile(r"(?:^|/)(?:change(?:s|log)|history|news)(?:\.(?:md|rst|txt))?$", re.IGNORECASE)
_TEST_FILE = re.compile(r"(?:^|/)(?:tests?|__tests__|spec)/|[._](?:test|spec)\.\w+$|(?:^|/)test_")
_LARGEST_FILE = 1_000_000
_LONGEST_LINE = 500
_MOST_READ = 60
_MOST_CALLED = 40
_MOST_IN_FOCUS = 5


@dataclass
class Source:
    path: Path
    text: str
    distance: int
    """0 if a failure names it, 1 if the output does, and one more for each import followed."""
    focus: list[int] = field(default_factory=list)
    """The line numbers that matter most."""
    is_test: bool = False
    called: frozenset[int] = frozenset()
    """The lines that the failing tests were seen to run."""
    is_subject: bool = False
    """The failing test's file is named after it."""

    @property
    def likelihood(self) -> float:
        """How likely its lines in focus are to lead to the fault."""
        return 0.7**self.distance

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def text_of(self, numbers: range) -> str:
        """Return the start of each of these lines. One minified line may hold thousands of definitions."""
        return "\n".join(line[:_LONGEST_LINE] for line in self.lines[numbers.start - 1 : numbers.stop - 1])


def is_lock_or_changelog(path: str) -> bool:
    """Tell whether the file is one of those that are long, and seldom the cause of a failure."""
    return is_lock_file(path) or bool(_CHANGELOG.search(path[-500:]))


def looks_secret(path: str) -> bool:
    return bool(_SECRET_FILE.search(path[-500:]))


def relevant_sources(
    request: AgentRequest, output: str, project: Path, root: Path, called: Mapping[str, Sequence[int]] | None = None
) -> list[Source]:
    """Return the files that failures name or whose lines the test ran, then the modules that those import."""
    result, config = request.checkpoint, request.checkpoint_config
    cwd = project / (config.cwd or "") if config else project
    failures, checks = (errors_first(result.failures)[:20], result.checks) if result else ([], [])
    finder = _Finder(cwd, root, " ".join(f"{failure.file} {failure.message}" for failure in failures))
    for failure in failures:
        if failure.file and len(finder.found) < 4:
            finder.add(project / failure.file, 0, failure.line)
    for hunk in result.culprit.hunks[:_MOST_IN_FOCUS] if result and result.culprit else []:
        finder.add(project / hunk.file, 0, hunk.line)
    # The app's own source bears on whatever failed while it ran.
    commands = [check.command or check.name for check in checks if check.status == "failed" or check.name == "start"]
    text = "\n".join([*(failure.message[:2000] for failure in failures), output, *commands])
    mentions = dict.fromkeys(_QUOTED_FRAME.findall(text) + [m for m in _MENTION.findall(text) if "." in m[0]])
    for name, line in islice(mentions, 500):
        if len(finder.found) < 8:
            finder.add(cwd / name.rstrip("."), 1, int(line) if line else None)
    for command in commands:
        for name in _files_behind(command):
            finder.add(cwd / name, 2)
    # Some runners load every test file, whichever test they run.
    traced = {file: lines for file, lines in (called or {}).items() if not _TEST_FILE.search(file)}
    for file in sorted(traced, key=lambda file: -len(traced[file]))[:_MOST_CALLED]:
        finder.add(project / file, 1)
        if source := finder.found.get((project / file).resolve()):
            source.called = frozenset(traced[file])
    finder.follow_imports()
    sources = list(finder.found.values())
    failing_tests = [source.path for source in sources if source.is_test and (source.focus or not source.distance)]
    for source in sources:
        source.is_subject = not source.is_test and any(_is_named_after(test, source.path) for test in failing_tests)
    return sources


def _is_named_after(test: Path, module: Path) -> bool:
    """A name may differ in its ending, as with test_compile.py and compiler.py."""
    subject = re.sub(r"^test_|[._]?(?:tests?|spec)$", "", test.stem.lower())
    shorter, longer = sorted([subject, module.stem.lstrip("_").lower()], key=len)
    return shorter == longer or (len(shorter) > 3 and longer.startswith(shorter) and len(longer) - len(shorter) <= 3)


def _files_behind(command: str) -> list[str]:
    match leading_words(command):
        case ["npm" | "pnpm" | "yarn" | "bun", *_]:
            return ["package.json"]
        case ["make", *_]:
            return ["Makefile"]
        case [_, "-m", module, *_]:
            return [module.replace(".", "/") + ending for ending in (".py", "/__main__.py")]
    return []


class _Finder:
    def __init__(self, project: Path, root: Path, complaints: str) -> None:
        self._complaints = complaints
        self._project = project
        self._root = root.resolve()
        self.found: dict[Path, Source] = {}

    def add(self, path: Path, distance: int, line: int | None = None) -> None:
        if not os.path.isfile(path):
            return
        if is_lock_or_changelog(path.name) and path.name not in self._complaints:
            return
        real = path.resolve()
        if real not in self.found and not looks_secret(path.name) and (text := self._read(real)):
            is_test = bool(_TEST_FILE.search(real.relative_to(self._root).as_posix()))
            self.found[real] = Source(real, text, distance, is_test=is_test)
        source = self.found.get(real)
        if line and source and line not in source.focus and len(source.focus) < _MOST_IN_FOCUS:
            source.focus.append(line)

    def follow_imports(self) -> None:
        followed = 0
        while followed < len(self.found) < _MOST_READ:
            source = list(self.found.values())[followed]
            followed += 1
            if source.distance < 5:
                for path in islice(imported_files(source.path, source.text, self._project), 2000):
                    if len(self.found) < _MOST_READ:
                        self.add(path, source.distance + 1)

    def _read(self, path: Path) -> str | None:
        if not path.is_relative_to(self._root):
            return None
        relative = path.relative_to(self._root)
        if looks_secret(relative.as_posix()) or is_installed(relative.as_posix()) or ".arios" in relative.parts:
            return None
        try:
            data = path.read_bytes() if path.stat().st_size <= _LARGEST_FILE else b""
        except OSError:
            return None
        return None if b"\0" in data else data.decode(errors="replace")
