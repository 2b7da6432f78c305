"""The scripts of package.json files, and which of them a package manager's command line runs."""

import fnmatch
import posixpath
import re
from collections.abc import Iterator

from arios.project.commands import Invocation
from arios.project.manifests import Document, read_json, read_yaml, table
from arios.project.paths import is_installed
from arios.project.tree import Tree, joined

_MANAGERS = ("npm", "pnpm", "yarn", "lerna")
_RUN_SEVERAL = ("run-s", "run-p", "npm-run-all", "npm-run-all2", "turbo", "nx")
_FOLDER_OPTIONS = ("-C", "--prefix", "--dir", "--cwd")
_MEMBER_OPTIONS = ("--workspace", "workspace", "-F", "--filter", "--scope")
_ALL_MEMBERS = {"-r", "--recursive", "-ws", "--workspaces", "workspaces", "turbo", "lerna", "nx"}
_VERBS = ("run", "run-script", "workspace", "workspaces", "foreach")


def package_scripts(text: str) -> dict[str, str]:
    """Reads a broken package.json too, so that fixing its syntax is no chance to change the scripts."""
    package = read_json(text)
    if package is not None:
        return {name: script for name, script in table(package, "scripts").items() if isinstance(script, str)}
    block = re.search(r'scripts"?\s*:\s*\{((?:[^"}]|"(?:[^"\\\n]|\\.)*+"?)*+)', text)
    pairs = re.findall(r'"([^"\n]+)"\s*:\s*"((?:[^"\\\n]|\\.)*+)"', block[1] if block else "")
    return {name: re.sub(r"\\([\"\\/])", r"\1", script) for name, script in pairs}


def read_package(tree: Tree, folder: str) -> Document:
    """The folder's package.json, or nothing if it is missing or broken."""
    return table(read_json(tree.text(joined(folder, "package.json"))))


def workspace_members(tree: Tree, folder: str) -> list[str]:
    """The folders of the packages in the npm, yarn or pnpm workspace whose top is `folder`."""
    declared = read_package(tree, folder).get("workspaces")
    pnpm = read_yaml(tree.text(joined(folder, "pnpm-workspace.yaml")))
    patterns: list[object] = []
    for listed in (declared, table(declared).get("packages"), table(pnpm).get("packages")):
        patterns += listed if isinstance(listed, list) else []
    packages = _packages_below(tree, folder) if patterns else []
    members: set[str] = set()
    for pattern in map(str, patterns):
        matches = set(fnmatch.filter(packages, joined(folder, pattern.strip("!/"))))
        members = members - matches if pattern.startswith("!") else members | matches
    return sorted(members)


def scripts_asked_for(tree: Tree, call: Invocation) -> Iterator[tuple[str, str, list[str]]]:
    """Each package.json and script name that the call runs, whether or not they exist, and the arguments passed on."""
    is_manager = call.program in _MANAGERS or call.words[:2] in (["bun", "run"], ["bun", "--filter"], ["node", "--run"])
    if not is_manager and call.program not in _RUN_SEVERAL:
        return
    # pnpm's -w means the workspace's top, and takes no value.
    members = call.values(*_MEMBER_OPTIONS) if call.program == "pnpm" else call.values("-w", *_MEMBER_OPTIONS)
    skipped = {*_VERBS, *members, *call.values(*_FOLDER_OPTIONS)}
    names = [word for word in call.operands if word not in skipped]
    passed_on = []
    if is_manager and names:
        rest = call.written[call.start + call.words.index(names[0], 1) + 1 :]
        passed_on = [word for word in rest if word not in ("--", "-s", "--silent")]
        names = ["test" if names[0] in ("t", "tst") else names[0]]
    if call.program in ("turbo", "nx"):
        names = _with_earlier_tasks(tree, call, [*names, *call.values("--target", "--targets")])
    for manifest in _manifests(tree, call, members) if names else ():
        scripts = package_scripts(tree.text(manifest))
        for pattern in names:
            for name in fnmatch.filter(scripts, pattern) or [pattern]:
                yield manifest, name, passed_on


def _with_earlier_tasks(tree: Tree, call: Invocation, names: list[str]) -> list[str]:
    """The tasks of Turborepo or Nx, and all that they depend on."""
    path = tree.nearest(call.cwd, f"{call.program}.json")
    config = table(read_json(tree.text(path))) if path else {}
    tasks = table(config, "tasks") | table(config, "pipeline") | table(config, "targetDefaults")
    found = list(dict.fromkeys(name for listed in names for name in listed.split(",")))
    for name in found:  # which grows
        needs = table(tasks, name).get("dependsOn")
        for need in needs if isinstance(needs, list) else ():
            if (earlier := str(need).lstrip("^").rpartition("#")[2]) not in found:
                found.append(earlier)
    return found


def _manifests(tree: Tree, call: Invocation, members: list[str]) -> list[str]:
    folder = tree.resolve(call.cwd, next(iter(call.values(*_FOLDER_OPTIONS)), ""))
    nearest = tree.nearest(folder, "package.json") or joined(folder, "package.json")
    if not members and not _ALL_MEMBERS.intersection(call.words):
        return [nearest]
    top = posixpath.dirname(nearest)
    packages = workspace_members(tree, top) or _packages_below(tree, top)
    chosen = [package for package in packages for wanted in members if _is_member(tree, package, wanted, top)]
    return [joined(package, "package.json") for package in chosen or packages]


def _is_member(tree: Tree, package: str, wanted: str, top: str) -> bool:
    name = read_package(tree, package).get("name")
    return package == joined(top, wanted) or fnmatch.fnmatchcase(str(name), wanted)


def _packages_below(tree: Tree, folder: str) -> list[str]:
    files = tree.walk(folder, lambda inner: not is_installed(f"{inner}/") and "/." not in f"/{inner}")
    return [posixpath.dirname(path) for path in files if posixpath.basename(path) == "package.json"]
