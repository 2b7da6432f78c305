"""Detects the checks of a Node project: the scripts of its package.json, and those of its workspace's packages."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from arios.project.commands import Invocation
from arios.project.detectors.ci_commands import ci_checks
from arios.project.detectors.effects import harmless_part, why_no_check
from arios.project.detectors.survey import Findings, Found, Survey
from arios.project.ecosystem import any_ecosystem, words
from arios.project.ecosystems.node_manifests import LOCK_FILES, declared_packages, package_manager
from arios.project.manifests import read_json, strict_json, table
from arios.project.package_scripts import package_scripts, read_package, scripts_asked_for, workspace_members
from arios.project.paths import own_files
from arios.project.scripts import reached
from arios.project.tree import DiskTree, Tree, joined

# For each purpose, the first of these scripts that is safe.
_SCRIPTS = {
    "build": ("build",),
    "lint": ("lint", "lint:check", "lint:ci"),
    "typecheck": ("typecheck", "type-check", "check-types", "check:types", "types:check", "test:types"),
    "test": ("test", "test:ci", "test:run", "test:unit"),
}
# As `npm init` writes it, or as people reword it.
_PLACEHOLDER = r"""(?i)(?:echo +["']?[\w :]{0,20}\bno (?:tests?|lint|build)\b[^&|;>]*(?:&& *exit \d+)?)?"""
_TYPE_CHECKERS = words("tsc tsgo vue-tsc svelte-check flow")
_FIND_THEIR_OWN_TESTS = words("jest vitest node:test")
_NOT_THE_PRODUCT = r"(?:^|/)(?:examples?|playgrounds?|templates?|_*fixtures_*|e2e|benchmarks?)(?:/|$)"
_MAY_BE_A_TEST = r"(?i)test|spec|e2e|cypress|\.feature$"
_PACKAGE_OF = {"tsc": "typescript", "tsgo": "native-preview", "run-s": "npm-run-all", "run-p": "npm-run-all"}


def detect(survey: Survey) -> Findings | None:
    tree, project = survey.tree, survey.project
    if not survey.has("package.json"):
        return None
    manager = package_manager(tree, project)
    text = survey.text("package.json")
    if not text.strip() or strict_json(text) != text or read_json(text) is None:
        # A manifest that npm can't read is a failure to report and repair, not a project without checks.
        return Findings([Found("test", _run(manager, "test"))])
    members = workspace_members(tree, project)
    findings = Findings(setup=_setup(survey, manager, members), provides=lambda name: _provides(survey, members, name))
    for purpose in _SCRIPTS:
        if command := _command_for(tree, project, purpose, manager, findings.left_out):
            findings.checks.append(Found(purpose, command))
    _add_members(survey, members, manager, findings)
    _add_scripts_of_ci(survey, manager, findings)
    tests = [check for check in findings.checks if check.purpose == "test"]
    findings.has_tests = any(_may_find_tests(tree, check.command, joined(project, check.cwd)) for check in tests)
    return findings


def _run(manager: str, script: str) -> str:
    # `bun test` is Bun's own runner, not the script.
    return f"{manager} test" if script == "test" and manager != "bun" else f"{manager} run {shlex.quote(script)}"


def _command_for(tree: Tree, folder: str, purpose: str, manager: str, left_out: dict[str, str]) -> str | None:
    scripts = package_scripts(tree.text(joined(folder, "package.json")))
    names = [name for name in _SCRIPTS[purpose] if not re.fullmatch(_PLACEHOLDER, scripts.get(name, "").strip())]
    if purpose == "typecheck":
        names += [name for name in ("types", "tsc", "check") if _only_checks_types(tree, folder, name)]
    reasons = {name: why_no_check(tree, _run("npm", name), folder, purpose == "build") for name in names}
    if safe := [name for name in names if not reasons[name]]:
        return _run(manager, safe[0])
    if not names:
        return None
    left_out[_run(manager, names[0])] = str(reasons[names[0]])
    # node_modules/.bin is on PATH, so what the script starts can be called directly.
    if purpose == "test" and re.fullmatch(r"(?:jest|vitest|mocha|react-scripts test)\b[^&|;]*", scripts[names[0]]):
        once = re.sub(r" (?:--watch(?:All)?(?:=true)?|--ui|watch|dev|-u|--update\S*)(?!\S)", "", scripts[names[0]])
        once = once if once.startswith("jest") else once.replace(" -w", "")  # Jest's -w is its number of workers.
        if once != scripts[names[0]] and not why_no_check(tree, once, folder):
            return once
    rest = harmless_part(tree, _run("npm", names[0]), folder, purpose == "build")
    if not rest or purpose == "build":
        return rest if "rewrites" in str(reasons[names[0]]) else None
    return rest if _still_checks(tree, rest, _run("npm", names[0]), folder, purpose) else None


def _still_checks(tree: Tree, rest: str, whole: str, folder: str, purpose: str) -> bool:
    """Whether what is left of a script does its job: it has lost no test runner, or it still has a checker."""
    before, after = ({call.tool for call in reached(tree, each, folder) if call.tool} for each in (whole, rest))
    if purpose == "test":
        return not any(tool.runs_tests for tool in before - after)
    return bool(after)


def _only_checks_types(tree: Tree, folder: str, script: str) -> bool:
    calls = [call for call in reached(tree, _run("npm", script), folder) if call.tool]
    emit = any(call.program in ("tsc", "tsgo", "vue-tsc") and "--noEmit" not in call.arguments for call in calls)
    return bool(calls) and not emit and all(call.program in _TYPE_CHECKERS for call in calls)


def _add_members(survey: Survey, members: list[str], manager: str, findings: Findings) -> None:
    """Add each package's checks, unless the script at the top already runs them."""
    tree, project = survey.tree, survey.project
    at_top = {check.purpose: check.command for check in findings.checks}
    products = [member for member in members if not re.search(_NOT_THE_PRODUCT, member[len(project) :])]
    for purpose in ("typecheck", "test") if "lint" in at_top else ("lint", "typecheck", "test"):
        top_calls = reached(tree, at_top.get(purpose, ""), project)
        for member in products:
            command = _command_for(tree, member, purpose, manager, {})
            if not command or _is_run_by(tree, top_calls, project, command, member):
                continue
            if purpose != "test" or _may_find_tests(tree, command, member):
                folder = posixpath.relpath(member, project or ".")
                findings.checks.append(Found(purpose, command, folder, folder))
    if "build" not in at_top and findings.checks and (builds := list(_builds(survey, products, manager))):
        findings.checks.insert(0, Found("build", " && ".join(builds)))


def _is_run_by(tree: Tree, top_calls: list[Invocation], top: str, command: str, member: str) -> bool:
    own = {call.tool.name for call in reached(tree, command, member) if call.tool}
    for call in top_calls:
        if f"{call.cwd}/".startswith(f"{member}/"):
            return True
        if not call.tool or {call.tool.name} != own:
            continue
        paths = [joined(top, word) for word in call.operands if word != "run"]
        is_below = not paths or any(f"{member}/".startswith(path.partition("*")[0]) for path in paths)
        if (call.tool.name in _FIND_THEIR_OWN_TESTS and is_below) or {"-b", "--build"} & set(call.arguments):
            return True
    return False


def _builds(survey: Survey, members: list[str], manager: str) -> Iterator[str]:
    """The builds of the packages that others import, each after those that it needs."""
    tree = survey.tree
    folders = {str(read_package(tree, member).get("name")): member for member in members}
    needs = {name: sorted(folders.keys() & declared_packages(tree, member)) for name, member in folders.items()}
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError:
        order = list(needs)
    for name in order:
        is_needed = any(name in others for others in needs.values())
        if is_needed and (command := _command_for(tree, folders[name], "build", manager, {})):
            yield f"(cd {shlex.quote(posixpath.relpath(folders[name], survey.project or '.'))} && {command})"


def _add_scripts_of_ci(survey: Survey, manager: str, findings: Findings) -> None:
    """Add the other scripts that CI runs: those that start only checkers, and tests where there are none yet."""
    tree, project = survey.tree, survey.project
    known = [call.words for each in findings.checks for call in reached(tree, each.command, joined(project, each.cwd))]
    for call in ci_checks(survey):
        asked = [(path, name) for path, name, arguments in scripts_asked_for(tree, call) if not arguments]
        if len(asked) != 1 or asked[0][0] != joined(project, "package.json"):
            continue
        script = asked[0][1]
        calls = reached(tree, _run("npm", script), project)
        leaves = [inner for inner in calls if not any(scripts_asked_for(tree, inner))]
        tools = [leaf.tool for leaf in leaves if leaf.tool]
        if not tools or all(leaf.words in known for leaf in leaves):
            continue
        known += [leaf.words for leaf in leaves]
        purposes = {check.purpose for check in findings.checks}
        if any(tool.log_format for tool in tools) and "test" not in purposes:
            findings.checks.append(Found("test", _run(manager, script)))
        elif len(tools) == len(leaves) and not any(tool.runs_tests for tool in tools):
            purpose = "typecheck" if {tool.name for tool in tools} <= _TYPE_CHECKERS else "lint"
            findings.checks.append(Found(purpose, _run(manager, script), script if purpose in purposes else ""))


def _may_find_tests(tree: Tree, command: str, folder: str) -> bool:
    """False only for a runner that looks for files, in a folder where nothing is named like a test."""
    runners = [call for call in reached(tree, command, folder) if call.tool and call.tool.runs_tests]
    if not runners or any(call.cwd != folder or set(call.operands) - {"run"} for call in runners):
        return True
    files = own_files(tree, folder)
    configures = re.compile(rf"(?:{any_ecosystem().test_config}|vite\.config\.\w+)$")
    for path in files:
        if configures.match(posixpath.basename(path)):
            if re.search("include|testMatch|testRegex|projects|spec", tree.text(path)):
                return True
        elif re.search(_MAY_BE_A_TEST, path[len(folder) :]):
            return True
    return False


def _setup(survey: Survey, manager: str, members: list[str]) -> str:
    tree, project = survey.tree, survey.project
    locks = [name for name, owner in LOCK_FILES.items() if owner == manager]
    lock = survey.lock_file(*locks)
    if not members and not declared_packages(tree, project):
        return ""
    if not lock:
        return "npm install --no-save" if manager == "npm" else f"{manager} install"
    if manager == "npm":
        return "npm ci"
    is_berry = manager == "yarn" and "__metadata:" in tree.text(lock)
    return f"{manager} install {'--immutable' if is_berry else '--frozen-lockfile'}"


def _provides(survey: Survey, members: list[str], program: str) -> bool:
    """Whether the program is installed, or a declared package is named like it."""
    tree, project = survey.tree, survey.project
    top_of_workspace = posixpath.dirname(tree.nearest(project, "pnpm-lock.yaml") or "")
    folders = [*members, project, top_of_workspace, ""]
    if any(DiskTree(survey.workdir.root).has(joined(folder, "node_modules/.bin", program)) for folder in folders):
        return True
    names = [name for folder in folders for name in declared_packages(tree, folder)]
    own = [name for member in members for name in table(read_package(tree, member), "bin")]
    wanted = rf"(?:@[^/]+/)?{re.escape(_PACKAGE_OF.get(program, program))}(?:\d|-cli|-bin)?|@{re.escape(program)}/.*"
    return program in own or any(re.fullmatch(wanted, name) for name in names)
