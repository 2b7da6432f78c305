import os
import tracemalloc

import pytest

from arios.diagnosis.junit import read_junit
from tests.diagnosis.samples import LOGS, NO_PROJECT, totals


def read_xml(folder, text):
    file = folder / "report.xml"
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_junit([file], folder)


def test_real_reports_sum():
    diagnosis = read_junit([LOGS / "pytest.xml", LOGS / "node-test.xml"], NO_PROJECT)
    assert totals(diagnosis) == [3, 5, 2]
    assert len(diagnosis.ledger) == 10
    assert diagnosis.ledger["cart::later"] == diagnosis.ledger["tests.test_cart::test_later"] == "skipped"
    places = {failure.test: failure.location for failure in diagnosis.failures}
    assert places["tests.test_cart.TestCart::test_empty"] == "shop/cart.py:6"
    assert places["cart::empty::has no first"] == "src/cart.js:2"


def test_a_collection_error_blocks_and_is_no_test():
    diagnosis = read_junit([LOGS / "pytest-syntax.xml"], NO_PROJECT)
    assert (diagnosis.blocked, diagnosis.ledger) == (True, {})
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
