"""C and the languages that are written like it. Their checks are not detected."""

import re
from collections.abc import Iterator
from pathlib import Path

from arios.project.ecosystem import Ecosystem, PlanWords, Suppression, TaskCache, Tricks, linters, test_runners, words
from arios.project.source import SLASH_COMMENT, Source


class CSource(Source):
    comment = SLASH_COMMENT
    test = r"@Test\b|\bTEST(?:_F|_CASE)?\("
    zero_exit = r"(?<![\w.])_?[eE]xit\(\s*(?:0|EXIT_SUCCESS)?\s*\)"


def _imported_files(file: Path, text: str, project: Path) -> Iterator[Path]:
    """A test of Java or Kotlin sees the class that it is named after without importing it."""
    if file.suffix in (".java", ".kt"):
        yield Path(re.sub(r"Tests?(\.\w+)$", r"\1", str(file).replace("/src/test/", "/src/main/")))


ECOSYSTEM = Ecosystem(
    name="c",
    suffixes=words("c h cc cpp cxx hpp java kt cs swift scala dart php"),
    source=CSource,
    user_caches=("~/.m2/repository", "~/.gradle", "~/.nuget/packages", "~/.ccache", "$GRADLE_USER_HOME"),
    manifests=words("composer.json composer.lock pom.xml build.gradle build.gradle.kts"),
    libraries=r"vendor/[\w.-]+/[\w.-]+(?=/.*\.php$)",
    imported_files=_imported_files,
    interpreters=words("php"),
    tools=(*test_runners("ctest phpunit"), *linters("clang-tidy clang-format cppcheck")),
    plan_words=PlanWords(
        "cmake ctest ninja meson bazel gcc g++ clang mvn gradle java javac dotnet swift swiftc xcodebuild swiftlint "
        "flutter dart php composer phpunit phpstan sbt scala kotlinc",
        also_english="swift",
    ),
    task_caches=(
        TaskCache(
            words("gradle gradlew"),
            option="--rerun-tasks",
            replayed=r"^(?:> Task )?(?::[\w.-]+)*:(?!clean|compile)(?:test(?:\w*Test)?|\w+Test)"
            r" (?:UP-TO-DATE|FROM-CACHE)",
            advice="Gradle took the tests to be up to date. Give it `--rerun-tasks`.",
            only_tests=True,
        ),
    ),
    default_reports={"gradle": tuple(f"{'*/' * depth}build/test-results/*/TEST-*.xml" for depth in range(3))},
    test_config=r"phpunit\.xml(?:\.dist)?",
    lint_config=r"\.clang-(?:tidy|format)",
    suppressions=(
        Suppression("clang-tidy", r"\bnolint\w*(?:\([\w,* -]+\))?"),
        Suppression("clang-format cppcheck", r"clang-format off|cppcheck-suppress"),
        Suppression(
            "clang-tidy cppcheck", r"#\s*pragma\s+(?:\w+\s+diagnostic\s+ignored|warning\s*\(\s*disable)", in_code=True
        ),
    ),
    tricks=Tricks(replaces_framework=r"#\s*(?:define|undef)\s+assert\b|#\s*define\s+NDEBUG"),
)
