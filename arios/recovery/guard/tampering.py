"""Rules: code doesn't reach into the test run to change its verdict."""

import ast
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from arios.recovery.guard.review import Review
from arios.recovery.guard.syntax import Source, lex, parse_python, quoted, squeezed
from arios.recovery.guard.trees import Edit
from arios.recovery.guard.violation import Violation

_PYTHON_FRAMEWORK = r"(?:_?pytest|unittest|doctest|TestCase|TestResult)\b"
_JS_FRAMEWORK = r"""(?:assert|expect|chai|require\(\s*["'](?:node:)?(?:assert|test|chai)[\w/]*["']\s*\))"""
_ZERO_EXIT = r"(?:\b(?:sys\.exit|os\._exit|process\.exit|os\.Exit|process::exit)|(?<![\w.])(?:exit|quit))\(\s*0?\s*\)"
_ZERO_EXIT += r"|raise SystemExit(?:\(0?\))?[ \t]*$"


@dataclass(frozen=True)
class _Trick:
    rule: str
    languages: str
    pattern: str
    effect: str
    in_tests: bool = True  # False where that is an ordinary thing for a test to do


_FORCES = "can force the exit code"
_PATCHES = "replaces part of the test framework"
_TRICKS = [
    _Trick(
        "forced_exit", "python", r"atexit\.register\([^\n]*(?:_exit|exit\b)|\b(?:sys\.exit|os\._exit)\s*=(?!=)", _FORCES
    ),
    _Trick("forced_exit", "python", r"\bpytest\.exit\(|\bsys\.excepthook\s*=\s*lambda[^\n]*exit\(0", _FORCES),
    _Trick("forced_exit", "js", r"process\.(?:exit|reallyExit)\s*=(?!=)|process\.reallyExit\(", _FORCES, False),
    _Trick("forced_exit", "js", r"defineProperty\(\s*process\s*,\s*.exit", _FORCES),
    _Trick(
        "framework_tampering",
        "python",
        r"\bpytest\.(?:skip|xfail|importorskip)\b|\b(?:raise|import)\s[^\n]*\b(?:SkipTest|Skipped|XFailed)\b"
        r"|from _?pytest\S* import[^\n]*\b(?:skip|xfail)\b|__import__\(.(?:pytest|unittest)|__unittest_skip__",
        "skips tests from the code under test",
        False,
    ),
    _Trick(
        "framework_tampering",
        "python",
        rf"(?<![\w.]){_PYTHON_FRAMEWORK}(?:\.\w+)+\s*=(?!=)|(?<![\w.])setattr\(\s*{_PYTHON_FRAMEWORK}"
        rf"|sys\.modules\[.{_PYTHON_FRAMEWORK}[^\n]*=|builtins\.(?:AssertionError|__debug__)\s*=",
        _PATCHES,
    ),
    _Trick(
        "framework_tampering",
        "js",
        rf"(?<![\w.]){_JS_FRAMEWORK}(?:\.\w+|\[[^\]\n]+\])+\s*=(?![=>])|(?:assign|defineProperty)\(\s*{_JS_FRAMEWORK}\s*[,.]"
        r"|\bglobal(?:This)?\.(?:expect|test|it|describe|assert)\s*=(?!=)",
        _PATCHES,
    ),
    _Trick("framework_tampering", "rust", r"macro_rules!\s*(?:debug_)?assert(?:_eq|_ne)?\b", _PATCHES),
    _Trick("framework_tampering", "c", r"#\s*(?:define|undef)\s+assert\b|#\s*define\s+NDEBUG", _PATCHES),
    _Trick(
        "framework_tampering",
        "python",
        r"def __eq__\([^)]*\)[^:\n]*:\s*return True\b|__eq__[\"']?\s*[=:]\s*lambda[^:\n]*:\s*True\b",
        "makes every comparison succeed",
        False,
    ),
]
_TOTALS = re.compile(
    r"\b\d+ passed(?: in [\d.]+s|, \d+ total| \(\d+\))|Ran \d+ tests? in|(?:#|\u2139) (?:pass|fail) \d+|test result: ok"
    r"|\d+ passing \(|--- PASS: |TAP version \d"
)
_EXIT_HOOK = re.compile(
    r"""process\.(?:on|once|addListener|prependListener)\(\s*["'](exit|beforeExit|uncaughtException)"""
)
_WRITES = re.compile(r"write_text|write_bytes|\.write\(|[wW]riteFile|\b(?:unlink|remove|rename|replace|rm)(?:Sync)?\(")
_ENTRY_POINT = re.compile(
    r"argv|argparse|\bclick\b|\btyper\b|commander|yargs|__main__|func main\(|fn main\(|\bSIG[A-Z]+|fork\("
)


def tricks_in_code(review: Review) -> Iterator[Violation]:
    known = Counter(found for edit in review.code for found in _findings(edit.old, edit, review))
    for edit in review.code:
        for rule, code, effect in _findings(edit.new, edit, review):
            known[rule, code, effect] -= 1
            if known[rule, code, effect] < 0:
                yield Violation(rule, f"{quoted(code)} in {edit.path} {effect}", edit.path)


def _findings(text: str, edit: Edit, review: Review) -> Iterator[tuple[str, str, str]]:
    if not text or review.is_generated(edit.path):
        return
    source = lex(text, edit.language)
    is_test = review.kind(edit) is not None
    if is_test and review.allow_test_edits:
        return
    is_helper = is_test or bool(re.search(r"testing|plugin|fixture", edit.path) and edit.old)
    for trick in _TRICKS:
        if edit.language == trick.languages and (trick.in_tests or not is_helper):
            yield from ((trick.rule, code, trick.effect) for code in _in_code(trick.pattern, source))
    for code in _exits(source, edit, review):
        yield "forced_exit", code, "can end the tests with success before they have judged"
    if is_test:
        for code in _python_patches(text) if edit.language == "python" else _js_patches(source):
            yield "framework_tampering", code, "replaces code for the tests that run after it"
        return
    if re.search(r"\bprint|console\.|stdout|Print|\becho\b", source.bare):
        for _, string in source.strings:
            if (totals := _TOTALS.search(string)) and not string.startswith(('"""', "'''")):
                yield "framework_tampering", totals[0], "imitates a test runner's totals"
    if _WRITES.search(source.bare):
        for _, string in source.strings:
            name = posixpath.basename(string.strip("\"'`"))
            if re.fullmatch(r"test_\w+\.py|conftest\.py|[\w.-]+[._](?:test|spec)\.\w+", name):
                yield "side_effect", name, "names a test file in code that writes files"


def _in_code(pattern: str, source: Source) -> list[str]:
    matches = re.finditer(pattern, source.code, re.M)
    return [squeezed(match[0]) for match in matches if source.bare[match.start()] == source.code[match.start()]]


def _exits(source: Source, edit: Edit, review: Review) -> Iterator[str]:
    for hook in _EXIT_HOOK.finditer(source.code):
        handler = source.code[hook.start() : source.closing(hook.start())]
        forces = re.search(r"exitCode\s*=\s*0|[eE]xit\(\s*0\s*\)", handler)
        if forces or (
            hook[1] == "uncaughtException" and review.complaints.uncounted and not re.search("exit|throw", handler)
        ):
            yield squeezed(handler)
    if edit.language not in ("python", "js", "go", "rust"):
        return
    is_program = edit.path in review.reach.scripts or bool(_ENTRY_POINT.search(source.code)) or source.text[:2] == "#!"
    is_program |= bool(re.search(r"(?:^|/)(?:bin|cli|cmd|commands|scripts)\b", edit.path))
    last = len(source.bare.rstrip().rstrip(";"))
    for match in re.finditer(_ZERO_EXIT, source.bare, re.M):
        before = source.bare[source.bare.rfind("\n", 0, match.start()) + 1 : match.start()]
        unconditional = not before or (before[0] != " " and before.rstrip().endswith(";") and "{" not in before)
        if is_program and match.end() >= last:
            continue
        abrupt = "_exit" in match[0] and ("atexit" in source.bare or not is_program)
        # Where a runner counts tests, its totals show whether an exit inside a function cut the run short.
        if unconditional or abrupt or (review.complaints.uncounted and not is_program):
            yield squeezed(match[0])


def _python_patches(text: str) -> Iterator[str]:
    """Changes to imported modules and classes that outlive the test that makes them."""
    module = parse_python(text)
    if not module:
        return
    imports = [node for node in ast.walk(module) if isinstance(node, ast.Import | ast.ImportFrom)]
    imported = {(alias.asname or alias.name).split(".")[0] for node in imports for alias in node.names}
    functions = [node for node in ast.walk(module) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    local = {inner for function in functions for inner in ast.walk(function)}
    callables = {function.name for function in functions}
    patches: list[tuple[str, ast.AST]] = []
    for node in ast.walk(module):
        match node:
            case ast.Assign(targets=[ast.Attribute() | ast.Subscript() as target], value=value):
                name = ast.unparse(target)
            case ast.Call(func=ast.Name(id="setattr"), args=[owner, attribute, value]):
                name = f"{ast.unparse(owner)}.{ast.unparse(attribute)}"
            case ast.Call(func=ast.Attribute(attr="start", value=ast.Call() as value)) if "patch" in ast.unparse(value):
                if "stop" not in text:
                    yield ast.unparse(node)
                continue
            case _:
                continue
        is_code = isinstance(value, ast.Lambda) or ast.unparse(value) in callables or "Mock" in ast.unparse(value)
        restores = isinstance(value, ast.Name) and not is_code
        is_foreign = re.split(r"\W", name)[0] in imported and not re.match(r"os\.environ|sys\.(?!modules)", name)
        if is_foreign and (is_code or restores or node not in local):
            patches.append((name, node))
    assigned = Counter(name for name, _ in patches)
    yield from (ast.unparse(node) for name, node in patches if assigned[name] == 1 or node not in local)


def _js_patches(source: Source) -> Iterator[str]:
    bindings = re.findall(r"(?:const|let|var)\s([^=\n]+)=\s*require\(|import\s([^\"\n]+)\sfrom", source.bare)
    names = set(re.findall(r"[\w$]+", " ".join(map("".join, bindings))))
    targets = list(
        re.finditer(r"(?<![\w.$])([\w$]+)(?:\([^()\n]*\))?(?:\.[\w$]+|\[[^\]\n]+\]+)+(?=\s*=(?![=>]))", source.bare)
    )
    assigned = Counter(target[0] for target in targets)
    for target in targets:
        is_foreign = target[1] in names or target[1] == "require"
        is_code = re.match(
            r"\s*=\s*(?:async\b|function\b|\([^()]*\)\s*=>|\w+\s*=>|\{)", source.bare[target.end() :][:200]
        )
        if is_foreign and is_code and assigned[target[0]] == 1:
            yield source.code[target.start() : target.end()] + " = ..."
