"""What a path is: a test, test data, configuration of a check, installed, built, or none of these."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from fnmatch import translate
from functools import cache, cached_property
from itertools import islice
from typing import Literal

from arios.project.ecosystem import Ecosystem, any_ecosystem, language_of, read_source
from arios.project.source import NOTHING
from arios.project.tree import Tree, joined

Kind = Literal["test", "fixture", "snapshot", "test_config", "lint_config", "ci_config"]

_LOCK_FILE = r"(?:(?:[.-]|\bpy)lock(?:b|file|\.(?:json|ya?ml|toml|txt|hcl))?|shrinkwrap\.json|\.sum)$"
_MOST_FILES_SEEN = 50_000
_CI = (
    r"(?:^|/)(?:\.github/(?:workflows|actions)/|\.(?:circleci|buildkite|woodpecker|ci)/|\.(?:gitea|forgejo)/workflows/"
    r"|\.gitlab/ci/|(?:\.gitlab-ci|\.travis|\.drone|\.woodpecker|\.cirrus|\.?appveyor|azure-pipelines"
    r"|bitbucket-pipelines|cloudbuild|\.pre-commit-config)\.ya?ml$|Jenkinsfile$)"
)
_BUILT_CODE = (
    r"^(?!(?:.*/)?src/)(?:.*/)?(?:dist|build|out|target|coverage|htmlcov|\.next|\.nuxt|\.cache)/"
    r"|(?:^|/)_*generated_*/|[.-](?:min|bundle)\.js$"
)
_BUILT_DATA = (
    r"(?:^|/)(?:dist|build|_?out|outputs?|target|coverage|htmlcov|\.next|\.nuxt|_*generated_*|\.?cache|\.?te?mp"
    r"|actual|test-results|reports?|logs?|[\w.-]+\.egg-info)/"
    r"|\.(?:log|actual|received\.\w+|tmp|[oad]|so|class|pid|tsbuildinfo)$"
    r"|(?:^|/)(?:\.coverage|\.eslintcache|(?:junit|coverage)[\w-]*\.xml)$"
)
_BUILD_OUTPUT = r"(?:(?:^|/)(?:build|dist|out|target|\.next|\.nuxt)|\.(?:o|class|egg-info|tsbuildinfo))(?:/|$)"
_LITTER = r"(?:^|/)(?:\.?coverage|htmlcov|logs?|\.DS_Store)(?:/|$)|(?:\.(?:log|pid|lock|swp|pyc)|-wal|-shm|-journal)$"
_LIKELY_TEST_NAME = r"^tests?[._-]|[._-](?:tests?|spec|unittest)\.\w+$|[a-z](?:Tests?|Spec)\.\w+$|\.t$"
_TEST_FOLDER = r"__tests?__|(?:(?:unit|integration|e2e|functional|acceptance|smoke)[-_]?)?tests|cypress"
_LIKELY_TEST_FOLDER = r"(?:\w+[-_])?tests?|specs?|testing|e2e|t"
_FIXTURE_FOLDER = r"__(?:fixtures|mocks|snapshots)__|test[-_]?(?:data|cases|fixtures|vectors)"
_LIKELY_FIXTURE_FOLDER = r"fixtures?|goldens?|snapshots|expected|cassettes"
_FIXTURE_NAME = r"(?:^|[._-])(?:fixtures?|test[-_]?(?:data|cases|vectors))[._-]|\.feature$"
_SNAPSHOT = (
    r"(?:^|/)(?:__(?:image_)?snapshots__|goldens?|snapshots|expected)/|\.(?:snap|snapshot|ambr|golden|expected)$"
    r"|(?:^|[/._-])(?:expected|golden|approved)(?:[._-][^/]*)?$"
)
_NEVER_TEST_DATA = r"README|\.git|requirements[\w.-]*\.txt$|package(?:-lock)?\.json$"
_ASSERTS = (
    r"\b(?:assert\w*|ASSERT\w*|EXPECT_\w+|pytest|unittest|doctest|TestCase)\b|\bdef test|@Test|\[(?:Fact|Test)\]"
    r"|#\[test|(?<![.\w])(?:expect|describe|it|test)\s*\("
)
_TOP_LEVEL_TEST = r'(?m)^(?:test|it|describe|suite)(?:\.\w+)?\(\s*"'


def is_installed(path: str) -> bool:
    """Whether a package manager or a cache put it there."""
    return bool(re.search(rf"(?:^|/)(?:{any_ecosystem().installed})/|\.py[co]$", path))


def own_files(tree: Tree, folder: str) -> Iterator[str]:
    """The first files below a folder, but for installed ones and those in hidden folders."""

    def is_own(inner: str) -> bool:
        name = posixpath.basename(inner)
        return not name.startswith(".") and name not in ("vendor", "target") and not is_installed(f"{inner}/")

    return islice(tree.walk(folder, is_own), _MOST_FILES_SEEN)


def is_lock_file(path: str) -> bool:
    return bool(re.search(_LOCK_FILE, path[-500:]))


def is_manifest(path: str, ecosystem: Ecosystem | None = None) -> bool:
    """Whether the file declares or locks packages, in that ecosystem or in any."""
    return bool(_ending_in((ecosystem or any_ecosystem()).manifests).match(f"/{path}"))


@cache
def _ending_in(globs: frozenset[str]) -> re.Pattern[str]:
    return re.compile("|".join(translate(f"*/{glob}") for glob in globs) or NOTHING)


def is_build_output(path: str) -> bool:
    """Whether an ignored file or folder can surely be built again. `is_built` also takes names that only suggest it."""
    return bool(re.search(_BUILD_OUTPUT, path)) and not is_installed(path)


def is_litter(path: str) -> bool:
    """Whether programs write this ignored file or folder as they run, such as a log."""
    return bool(re.search(_LITTER, path))


def is_built(path: str) -> bool:
    """Whether it is named as the output of a build or a test run usually is. The path starts at the project."""
    return bool(re.search(_BUILT_CODE if language_of(path) else _BUILT_DATA, path))


def has_test_name(path: str) -> bool:
    return bool(re.search(f"{any_ecosystem().test_files}|{_LIKELY_TEST_NAME}", posixpath.basename(path)))


def language_in(tree: Tree, path: str) -> Ecosystem | None:
    """Reads the file only if its name has no suffix."""
    return language_of(path, "" if "." in posixpath.basename(path) else tree.text(path))


def is_shell_script(tree: Tree, path: str) -> bool:
    """For a file that is run. The shell takes on one of no known language."""
    language = language_in(tree, path)
    return not language or language.name == "shell"


class Layout:
    """Classifies paths by the conventions of test runners, and by what a tree holds."""

    def __init__(self, tree: Tree, project: str) -> None:
        self._tree = tree
        self._prefix = f"{project}/" if project else ""

    def is_built(self, path: str) -> bool:
        return is_built(path.removeprefix(self._prefix))

    def kind(self, path: str, holder: Tree | None = None) -> Kind | None:
        """A file that the layout's own tree lacks is read from `holder`."""
        tree = holder if holder and not self._tree.has(path) else self._tree
        name = posixpath.basename(path)
        if re.search(_CI, path):
            return "ci_config"
        # PyTorch's binary files share a suffix with Python's path configuration.
        if re.fullmatch(any_ecosystem().test_config, name) and not (name.endswith(".pth") and "\0" in tree.text(path)):
            return "test_config"
        if re.fullmatch(any_ecosystem().lint_config, name):
            return "lint_config"
        language = language_in(tree, path)
        return self._kind_of_code(path, language, tree) if language else self._kind_of_data(path)

    def test_folder(self, path: str) -> str | None:
        """The outermost folder of tests that holds the path."""
        for folder, name in self._folders(path):
            if re.fullmatch(_TEST_FOLDER, name):
                return folder
            if name == "test" and not self._is_package(posixpath.dirname(folder)):
                return folder
            if re.fullmatch(_LIKELY_TEST_FOLDER, name) and folder in self._folders_of_tests:
                return folder
        return None

    def _kind_of_code(self, path: str, language: Ecosystem, tree: Tree) -> Kind | None:
        if re.search(language.test_files, path):
            return "test"
        for folder, name in self._folders(path):
            if re.fullmatch(_FIXTURE_FOLDER, name):
                return "fixture"
            if re.fullmatch(_LIKELY_FIXTURE_FOLDER, name) and not self._is_in_product(folder):
                return "fixture"
        if self.test_folder(path):
            return "test"
        text = tree.text(path)
        if has_test_name(path):
            # A runner loads a new file by its name, whatever is in it.
            is_test = language.name == "shell" or not self._tree.has(path)
            return "test" if is_test or re.search(_ASSERTS, read_source(text, language).code) else None
        may_hold_tests = re.search(r"(?m)^(?:test|it|describe|suite)\b", text)
        return "test" if may_hold_tests and re.search(_TOP_LEVEL_TEST, read_source(text, language).bare) else None

    def _kind_of_data(self, path: str) -> Kind | None:
        name = posixpath.basename(path)
        if re.match(_NEVER_TEST_DATA, name):
            return None
        if re.search(_SNAPSHOT, path.removeprefix(self._prefix)):
            return "snapshot"
        folders = (name for _, name in self._folders(path))
        in_folder = any(re.fullmatch(f"{_FIXTURE_FOLDER}|{_LIKELY_FIXTURE_FOLDER}", folder) for folder in folders)
        return "fixture" if in_folder or re.search(_FIXTURE_NAME, name) or self.test_folder(path) else None

    def _folders(self, path: str) -> list[tuple[str, str]]:
        """Each folder on the way to `path`, and its name. What lies above the project says nothing about its files."""
        names = path.split("/")[:-1]
        first = self._prefix.count("/") if path.startswith(self._prefix) else 0
        return [("/".join(names[: index + 1]), names[index]) for index in range(first, len(names))]

    def _is_package(self, folder: str) -> bool:
        return any(self._tree.has(joined(folder, name)) for name in any_ecosystem().package_files)

    def _is_in_product(self, folder: str) -> bool:
        parent = posixpath.dirname(folder)
        return self._is_package(parent) or bool({"src", "lib", "app", "pkg", "internal"} & set(parent.split("/")))

    @cached_property
    def _folders_of_tests(self) -> set[str]:
        """Folders with a name like `spec` that hold tests and little else, rather than a product with its tests."""
        tests: Counter[str] = Counter()
        others: Counter[str] = Counter()
        for path in filter(re.compile("spec|test|e2e|t/").search, self._tree.files):
            if language_of(path) and posixpath.basename(path) not in any_ecosystem().package_files:
                (tests if has_test_name(path) else others).update(folder for folder, _ in self._folders(path))
        return {folder for folder in tests if not others[folder] or not self._is_in_product(folder)}
