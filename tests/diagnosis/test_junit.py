import os
import tracemalloc

import pytest

from arios.diagnosis.junit import is_other_file, read_junit
from tests.diagnosis.samples import LOGS, NO_PROJECT, totals


def read_xml(folder, text):
    file = folder / "report.xml"
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_junit([file], folder)


def test_real_reports_sum():
    diagnosis = read_junit([LOGS / "pytest.xml", LOGS / "node-test.xml"], NO_PROJECT)
    assert totals(diagnosis) == [3, 5, 2]
    assert len(diagnosis.test_results) == 10
    assert diagnosis.test_results["cart::later"] == diagnosis.test_results["tests.test_cart::test_later"] == "skipped"
    places = {failure.test: failure.location for failure in diagnosis.failures}
    assert places["tests.test_cart.TestCart::test_empty"] == "shop/cart.py:6"
    assert places["cart::empty::has no first"] == "src/cart.js:2"


def test_a_collection_error_blocks_and_is_no_test():
    diagnosis = read_junit([LOGS / "pytest-syntax.xml"], NO_PROJECT)
    assert (diagnosis.blocked, diagnosis.test_results) == (True, {})
    assert (diagnosis.failures[0].category, diagnosis.failures[0].location) == ("syntax_error", "shop/cart.py:1")


def test_cases_decide_not_the_suite(tmp_path):
    case = '<testcase name="é" classname="A" file="a.rb" line="4"><error message="boom"/><skipped/></testcase>'
    diagnosis = read_xml(tmp_path, f'<testsuite tests="9" failures="0">{case}</testsuite>'.encode("utf-16"))
    assert totals(diagnosis) == [0, 1, 0]
    assert [(found.test, found.message, found.location) for found in diagnosis.failures] == [("A::é", "boom", "a.rb:4")]
    assert totals(read_xml(tmp_path, '<testsuites tests="9"/>')) == [0, 0, 0]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "<testsuite><testcase>",
        "<html/>",
        '<?xml version="1.0" encoding="nope"?><testsuite/>',
        '<!DOCTYPE t [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]><testsuite>&b;</testsuite>',
        '<!DOCTYPE t [<!ENTITY a SYSTEM "other.xml">]><testsuite>&a;</testsuite>',
        pytest.param("<testsuite>" * 1000, id="deep"),
    ],
)
def test_a_broken_file_is_named(tmp_path, text):
    with pytest.raises(ValueError, match=r"report\.xml can't be read as JUnit XML"):
        read_xml(tmp_path, text)


def test_a_pipe_is_refused_not_waited_on(tmp_path):
    os.mkfifo(tmp_path / "report.xml")
    with pytest.raises(ValueError, match="not a file"):
        read_junit([tmp_path / "report.xml"], tmp_path)


def test_a_huge_report_is_streamed(tmp_path):
    file = tmp_path / "report.xml"
    file.write_text(f'<testsuite><testcase name="a"><failure>{"word " * 4_000_000}</failure></testcase></testsuite>')
    tracemalloc.start()
    try:
        assert totals(read_junit([file], tmp_path)) == [0, 1, 0]
        assert tracemalloc.get_traced_memory()[1] < 12_000_000
    finally:
        tracemalloc.stop()


def suite(*cases, attributes=""):
    return f'<testsuites><testsuite name="shop" {attributes}>{"".join(cases)}</testsuite></testsuites>'


def case(inside="", name="pays", owner="Cart"):
    return f'<testcase classname="{owner}" name="{name}">{inside}</testcase>'


FAILED = case('<failure message="late"/>')


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (suite(case(), '<error message="no billing">at load</error>'), "no billing\nat load"),
        (f"<testsuites><failure>in setup</failure>{suite(case())}</testsuites>", "in setup"),
        (suite(case(), '<testsuite name="billing" errors="1"/>'), "the suite shop::billing failed"),
        (suite(case(), case("<failure>Error: gone</failure>", "src/a.test.ts", "src/a.test.ts")), "Error: gone"),
    ],
)
def test_an_error_outside_any_test_fails_and_blocks(tmp_path, text, message):
    diagnosis = read_xml(tmp_path, text)
    assert (totals(diagnosis), diagnosis.blocked, diagnosis.failures[0].test) == ([1, 1, 0], True, None)
    assert diagnosis.failures[0].message.startswith(message)


@pytest.mark.parametrize(
    ("text", "exit_code", "counts", "flaky"),
    [
        (suite(FAILED, FAILED, case()), 0, [1, 0, 0], ["Cart::pays"]),
        (suite(case('<flakyFailure message="late"><stackTrace/></flakyFailure>')), 0, [1, 0, 0], ["Cart::pays"]),
        (suite(case('<failure message="late"/><rerunFailure/>')), 1, [0, 1, 0], []),
        (suite(case(), case(), FAILED), 0, [0, 1, 0], []),
        (suite(FAILED, case()), 1, [0, 1, 0], []),
        (suite(case(), case()), 0, [2, 0, 0], []),
        (
            suite(suite(FAILED, attributes='hostname="webkit"'), suite(case())),
            0,
            [1, 1, 0],
            [],
        ),
    ],
)
def test_tries_of_one_test_count_once(tmp_path, text, exit_code, counts, flaky):
    (tmp_path / "report.xml").write_text(text)
    diagnosis = read_junit([tmp_path / "report.xml"], tmp_path, exit_code=exit_code)
    assert (totals(diagnosis), diagnosis.flaky, len(diagnosis.failures)) == (counts, flaky, counts[1])


@pytest.mark.parametrize("escape", ["\x1b", "&#27;", "&#x1b;", "#x1B", ""])
def test_colour_codes_are_dropped(tmp_path, escape):
    failure = f'<failure message="{escape}[31mwant 2{escape}[0m">{escape}[1;2mgot 3\x00&#0;</failure>'
    found = read_xml(tmp_path, "\n" + suite(case(failure, f"{escape}[32mpays"))).failures[0]
    assert (found.test, found.message) == ("Cart::pays", "want 2\ngot 3")


def test_a_reference_may_lie_across_two_reads(tmp_path):
    start = suite(case("<failure>")).partition("</testcase>")[0]
    text = f"{start}{' ' * (2**20 - len(start) - 2)}&#27;</failure></testcase></testsuite></testsuites>"
    assert totals(read_xml(tmp_path, text)) == [0, 1, 0]


@pytest.mark.parametrize(("owner", "name"), [("test", "works with Next.js"), ("test", "index.js"), ("a", "a.test.js")])
def test_a_title_that_ends_like_a_file_is_a_test(tmp_path, owner, name):
    diagnosis = read_xml(tmp_path, suite(case("<failure/>", name, owner)))
    assert not diagnosis.blocked
    assert diagnosis.failures[0].test.endswith(name)


@pytest.mark.parametrize("kind", ["pytest.xfail", "XFAIL"])
def test_an_expected_failure_ran_yet_is_no_fix(tmp_path, kind):
    diagnosis = read_xml(tmp_path, suite(case(f'<skipped type="{kind}"/>')))
    assert (totals(diagnosis), diagnosis.test_results) == ([1, 0, 0], {"Cart::pays": "skipped"})


def test_a_bare_failure_is_explained_by_the_tests_output(tmp_path):
    inside = '<failure message="Failed"/><system-out>cart.c:9: total is 3</system-out>'
    found = read_xml(tmp_path, suite(case(inside))).failures[0]
    assert (found.message, found.location) == ("Failed\ncart.c:9: total is 3", "cart.c:9")


@pytest.mark.parametrize(
    ("name", "text", "is_other"),
    [
        ("a.xml", '<?xml version="1.0"?>\n<!DOCTYPE report PUBLIC "a" "b"><!-- <testsuite> --><report/>', True),
        ("a.xml", "\ufeff<testng-results>", True),
        ("a.txt", "Tests run: 1", True),
        ("a.xml", "", False),
        ("a", "<?xml-stylesheet href='a'?><testsuite\n>", False),
    ],
)
def test_other_files_are_told_from_reports(tmp_path, name, text, is_other):
    for encoding in ("utf-8", "utf-16"):
        (tmp_path / name).write_text(text, encoding)
        assert is_other_file(tmp_path / name) == is_other
