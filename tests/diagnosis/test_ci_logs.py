"""Logs of monorepos, CI jobs and bundlers, and logs that no format fits."""

import pytest

from arios.diagnosis.junit import read_junit
from tests.diagnosis.samples import read, stored, totals

MOCHA = ["  1 passing (4ms)", "  1 failing", "", "  1) sums:", "     Error: 2 == 3", "      at f (test/sum.js:3:9)"]
EXIT = "##[error]Process completed with exit code 1.\n"


def step(script, output):
    return f"##[group]Run {script}\n{script}\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n{output}"


def job(*steps):
    return "".join(f"2025-03-04T10:00:01.1000000Z {line}\n" for line in "".join(steps).splitlines()).encode()


@pytest.fixture
def monorepo(project):
    for name in ("cart", "tax"):
        project.write(f"packages/{name}/package.json", f'{{"name": "@shop/{name}"}}')
        project.write(f"packages/{name}/test/sum.js", "")
    return project.path


@pytest.mark.parametrize("label", ["@shop/{}:", "@shop/{}:unit:", "{}:", "packages/{} unit:", "[@shop/{}]:", "[{}]"])
def test_tasks_are_untangled_and_their_paths_lie_in_their_packages(monorepo, label):
    log = "".join(f"{label.format(name)} {line}\n" for line in MOCHA for name in ("cart", "tax"))
    diagnosis = read(log, 1, monorepo, monorepo)
    assert totals(diagnosis) == [2, 2, 0]
    assert [failure.location for failure in diagnosis.failures] == [
        "packages/cart/test/sum.js:3",
        "packages/tax/test/sum.js:3",
    ]


@pytest.mark.parametrize("name", ["turbo", "npm-ws"])
def test_real_workspace_runs_name_the_package(monorepo, name):
    assert [failure.file for failure in read(stored(name), 1, monorepo, monorepo).failures] == [
        "packages/cart/test/sum.js"
    ]


def test_only_the_step_that_failed_counts():
    noisy = step("./serve", stored("node-eaddrinuse").decode() + "##[error]a.go:1:1: only matched\n")
    failing = step('echo "Error: quoted"', "Fetching\nThe preview is not healthy\n" + EXIT)
    (failure,) = read(job(noisy, failing, "Post job cleanup.\nfatal: no such remote\n")).failures
    assert failure.message == "The preview is not healthy"


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (job("##[group]Run a/b@v1\n##[endgroup]\nLooking\n##[error]No bundle is named x\n"), "No bundle is named x"),
        (job(step("./check", "3 of 4 rows\n" + EXIT)), "3 of 4 rows"),
        (job(step("spell", "a.md:3: teh ==> the\n\nSee\nthe\nmanual\n" + EXIT)), "a.md:3: teh ==> the"),
        (job(step("false", EXIT)), "`false` failed and printed nothing"),
        ("reading\nrow 3 is missing a price\nwrote out.csv\n", "row 3 is missing a price\nwrote out.csv"),
        ("row 3 is missing a price\n ELIFECYCLE  Command failed.\n", "row 3 is missing a price"),
    ],
)
def test_a_log_that_no_format_fits_gives_its_likeliest_lines(log, message):
    assert read(log).failures[0].message == message


def test_a_log_without_a_complaint_gives_no_failure():
    assert read("Compiled 3 files with 0 errors\nwarning: cannot find a cache\n").failures == []


@pytest.mark.parametrize(
    "place",
    [
        "at f (webpack:///./src/cart.js:3:1)",
        "at f (webpack://@shop/web/./src/cart.js?ab12:3:1)",
        "at f (webpack-internal:///(rsc)/./src/cart.js:3:1)",
        "at f (http://localhost:5173/src/cart.js?t=17:3:1)",
        "at f (http://localhost:9876/base/src/cart.js?4be1:3:1)",
        "at f (http://localhost:9876/_karma_webpack_/webpack:/src/cart.js:3:1)",
        "at f (src/cart.js:3:1 <- main.js:900:2)",
        "f@http://localhost:9876/src/cart.js:3:1",
    ],
)
def test_a_rewritten_path_is_read_as_its_source(project, place):
    project.write("src/cart.js", "")
    heading = "Chrome Headless 131.0.0.0 (Linux x86_64) cart sums FAILED\n\tExpected 2 to be 3.\n"
    log = f"{heading}\t    at g (http://localhost:9876/vendor.js:9:1)\n\t    {place}\n"
    (failure,) = read(log, 1, project.path, project.path).failures
    assert (failure.test, failure.message, failure.location) == ("cart sums", "Expected 2 to be 3.", "src/cart.js:3")


def test_a_path_that_is_no_file_is_left_out(project):
    (failure,) = read("Error: no\n    at f (dist/gone.js:3:1)\n", 1, project.path, project.path).failures
    assert (failure.file, failure.line) == (None, None)


def test_a_path_from_a_build_folder_is_found(project):
    project.write("src/cart.c", "")
    failure = read("../src/cart.c:3:1: error: no\n", 1, project.path, project.path).failures[0]
    assert failure.location == "src/cart.c:3"


def test_a_jvm_frame_is_found_by_its_package(project):
    project.write("src/test/java/shop/CartTest.java", "")
    project.write("src/test/java/other/CartTest.java", "")
    trace = "java.lang.AssertionError: 2\n\tat org.junit.Assert.fail(Assert.java:89)\n"
    trace += "\tat app//shop.CartTest.adds(CartTest.java:14)\n"
    surefire = f"[ERROR] shop.CartTest.adds -- Time elapsed: 0.01 s <<< FAILURE!\n{trace}\n[INFO] Results:\n"
    surefire += "[ERROR] Tests run: 3, Failures: 1, Errors: 0, Skipped: 1\n"
    gradle = "CartTest > adds() FAILED\n    " + trace.replace("\t", " " * 8)
    xml = project.write("a.xml", f"<testsuite><testcase name='a'><failure>{trace}</failure></testcase></testsuite>")
    from_logs = [read(log, 1, project.path, project.path) for log in (surefire, gradle)]
    for diagnosis in [*from_logs, read_junit([xml], project.path, project.path)]:
        (failure,) = diagnosis.failures
        assert failure.location == "src/test/java/shop/CartTest.java:14"
        assert failure.message == "java.lang.AssertionError: 2"
    assert totals(from_logs[0]) == [1, 1, 1]


def test_warnings_do_not_bury_a_compile_error():
    warnings = "".join(f"[WARNING] /home/dev/app/A.java:[{line},5] deprecated\n" for line in range(1, 900))
    assert read(warnings.encode() + stored("maven-compile")).failures[0].message == "cannot find symbol"


def test_dotnet_test():
    diagnosis = read(
        """\
          Failed Shop.CartTests.Total [< 1 ms]
          Error Message:
           The total was 2, not 3
          Stack Trace:
             at Shop.CartTests.Total() in /app/CartTests.cs:line 9

        Failed!  - Failed:     1, Passed:     2, Skipped:     0, Total:     3, Duration: 9 ms - Shop.dll (net8.0)
        """
    )
    (failure,) = diagnosis.failures
    assert (failure.test, failure.location) == ("Shop.CartTests.Total", "CartTests.cs:9")
    assert (failure.message, totals(diagnosis)) == ("The total was 2, not 3", [2, 1, 0])


def test_next_js_type_error():
    (failure,) = read("Failed to compile.\n\n./src/page.tsx:12:5\nType error: No 'x' here.\n\n").failures
    assert (failure.category, failure.location) == ("type_error", "src/page.tsx:12")
