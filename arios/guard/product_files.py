"""Finds the product's own files among those that lie where tests and their data usually do."""

import posixpath
import re
from collections.abc import Iterable
from functools import cache, partial

from arios.guard.roles import TOOL_FOLDER
from arios.project.ecosystem import language_of, read_source
from arios.project.paths import Layout, has_test_name, is_installed
from arios.project.tree import Tree


def loaded_by_product(tree: Tree, layout: Layout, paths: Iterable[str]) -> set[str]:
    """Those of the paths that product code names, or that are all the code that the tests could be testing."""
    candidates = [path for path in paths if "/" in path and not has_test_name(path)]
    if not candidates:
        return set()
    may_be_product = cache(partial(_may_be_product, layout))
    if not any(may_be_product(path) and layout.kind(path) is None for path in tree.files):
        return {path for path in candidates if language_of(path) and not layout.test_folder(path)}
    # Many files of test data share a few folders, so the product is searched once for each of those.
    loaders = {folder: tree.holding(folder, may_be_product) for folder in set(map(_folder_name, candidates))}
    pairs = ((loader, path) for path in candidates for loader in loaders[_folder_name(path)])
    return {path for loader, path in pairs if _loads(tree, layout, loader, path)}


def _folder_name(path: str) -> str:
    return posixpath.basename(posixpath.dirname(path))


def _may_be_product(layout: Layout, path: str) -> bool:
    if not language_of(path) or is_installed(path):
        return False
    is_tooling = TOOL_FOLDER.search(path) or re.search(r"bench|example|fuzz|docs?/|config|setup|build|file\.", path)
    return not (is_tooling or has_test_name(path) or layout.test_folder(path))


def _loads(tree: Tree, layout: Layout, loader: str, path: str) -> bool:
    """Whether one line names both the file and its folder."""
    folder = _folder_name(path)
    name = posixpath.basename(path)
    if language_of(path):
        name = name.partition(".")[0]
    text = tree.text(loader)
    if folder not in text or name not in text or layout.kind(loader):
        return False
    source = read_source(text, language_of(loader))
    mentions = re.finditer(rf"\b{re.escape(folder)}\b[^\n]{{1,30}}?\b{re.escape(name)}\b", source.code)
    tests = source.inline_tests()
    return any(not any(span.start <= mention.start() < span.end for span in tests) for mention in mentions)
