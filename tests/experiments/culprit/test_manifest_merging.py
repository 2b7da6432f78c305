"""An upgrade is taken back although the entries beside it have changed since."""

import json
import subprocess

import pytest

from arios.experiments.culprit.manifest_merging import entries_taken_back
from tests.experiments.culprit.histories import commit, places, search


def package(**versions):
    return json.dumps({"name": "café", "dependencies": versions}, indent=2, ensure_ascii=False) + "\n"


def paragraphs(**versions):
    return "".join(f'[[package]]\nname = "{name}"\nversion = "{version}"\n\n' for name, version in versions.items())


LAYOUTS = {
    "package.json": package,
    "web/package.json": lambda **versions: package(**versions).replace("\n", "\r\n").replace("  ", "\t"),
    "small/package.json": lambda **versions: "".join(package(**versions).split()),
    "requirements.txt": lambda **versions: "".join(f"{name}=={version}\n" for name, version in versions.items()),
    "go.mod": lambda **versions: "".join(f"require x.org/{name} v{version}\n" for name, version in versions.items()),
    "pyproject.toml": lambda **versions: f"dependencies = {json.dumps([f'{n}=={v}' for n, v in versions.items()])}\n",
    "uv.lock": paragraphs,
}
# Before the culprit, after it, today, and with the culprit taken back.
HISTORIES = {
    "one is added after it": ("a1", "a2", "a2 b1", "a1 b1"),
    "one is added between two upgrades": ("a1 c1", "a2 c2", "a2 b1 c2", "a1 b1 c1"),
    "its neighbour is upgraded again": ("a1 b1", "a2 b2", "a2 b3", "a1 b3"),
    "its neighbour is removed": ("a1 b1", "a2 b2", "a2", "a1"),
    "a removed one comes back": ("a1 b1 c1", "a2 c1", "a2 c2", "a1 b1 c2"),
    "it is upgraded again itself": ("a1", "a2", "a3", "a3"),
}


@pytest.mark.parametrize("history", HISTORIES.values(), ids=HISTORIES)
@pytest.mark.parametrize("path", LAYOUTS)
def test_each_entry_is_taken_back_on_its_own(path, history):
    versions = [{name: f"{major}.0.0" for name, major in state.split()} for state in history]
    *files, expected = (LAYOUTS[path](**each).encode() for each in versions)
    assert entries_taken_back(path, *files) == expected


@pytest.mark.long
def test_upgrade_gets_a_revert_that_keeps_the_package_added_later(project):
    install = "mkdir -p node_modules && grep pad package.json > node_modules/pad"
    project.checkpoint(setup_command=install, test_command="grep -q 1.0 node_modules/pad")
    commit(project, "Start", {".gitignore": "node_modules/\n", "package.json": package(pad="1.0")})
    upgrade = commit(project, "Upgrade", {"package.json": package(pad="2.0")})
    commit(project, "Add another", {"package.json": package(pad="2.0", wrap="3.0")})
    subprocess.run(install, shell=True, cwd=project.path, check=True)

    result = search(project)

    found = result.culprit
    assert (found.commit, places(result), found.revert_passes) == (upgrade, ["package.json:4"], True)
    project.git("apply", project.report_dir / found.revert_patch_path)
    assert project.read("package.json") == package(pad="1.0", wrap="3.0")
