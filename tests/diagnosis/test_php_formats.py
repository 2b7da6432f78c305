from tests.diagnosis.samples import read, stored


def test_a_test_is_named_without_the_values_of_its_data_set():
    tests = [failure.test.rpartition("::")[2] for failure in read(stored("phpunit-data-sets")).failures[:6]]
    assert tests[4:] == ['testRows with data set "two items"', "testRows with data set #1"]


def test_a_broken_data_provider_is_a_failure_of_its_test():
    assert [failure.test for failure in read(stored("phpunit-provider")).failures] == ["ATest::testA"]


def test_a_broken_bootstrap_script_keeps_the_tests_from_running():
    diagnosis = read(stored("phpunit-bootstrap"), 1)
    assert diagnosis.blocked
    assert 'Class "Missing" not found' in diagnosis.failures[0].message


def test_a_risky_test_explains_a_failed_run_and_no_other():
    assert [failure.location for failure in read(stored("phpunit-risky"), 1).failures] == ["tests/CartTest.php:17"]
    assert not read(stored("phpunit-risky"), 0).failures


def test_the_place_after_a_coloured_diff_is_read():
    places = {failure.test: failure.location for failure in read(stored("phpunit-testdox-color")).failures}
    assert places["Text"] == "tests/CartTest.php:12"


def test_teamcity_messages_give_the_ids_of_the_default_report():
    assert read(stored("phpunit-teamcity")).test_results == {
        "CartTest::testEmpty": "passed",
        "CartTest::testTotal": "failed",
        "CartTest::testLater": "skipped",
    }
