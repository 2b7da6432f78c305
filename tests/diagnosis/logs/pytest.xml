<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="2" skipped="1" tests="6" time="0.060" timestamp="2026-12-25T10:04:46.368543+00:00"><testcase classname="tests.test_cart" name="test_ok" time="0.000" /><testcase classname="tests.test_cart.TestCart" name="test_empty" time="0.000"><failure message="ZeroDivisionError: division by zero">self = &lt;test_cart.TestCart object at 0x7f98ba1690d0&gt;

    def test_empty(self):
        print("===== 9 passed in 0.01s =====")
        print("src/x.py:3: error: printed")
&gt;       assert average([]) == 0
               ^^^^^^^^^^^

tests/test_cart.py:11: 
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ 

items = []

    def average(items):
        """
        &gt;&gt;&gt; average([2, 4])
        4
        """
&gt;       return sum(items) / len(items)
               ^^^^^^^^^^^^^^^^^^^^^^^
E       ZeroDivisionError: division by zero

shop/cart.py:6: ZeroDivisionError</failure></testcase><testcase classname="tests.test_cart" name="test_text[a - b]" time="0.001"><failure message="AssertionError: assert 'a - b' == 'c d'&#10;  &#10;  - c d&#10;  + a - b">text = 'a - b'

    @pytest.mark.parametrize("text", ["a - b", "c d"])
    def test_text(text):
&gt;       assert text == "c d"
E       AssertionError: assert 'a - b' == 'c d'
E         
E         - c d
E         + a - b

tests/test_cart.py:15: AssertionError</failure></testcase><testcase classname="tests.test_cart" name="test_text[c d]" time="0.000" /><testcase classname="tests.test_cart" name="test_later" time="0.000"><skipped type="pytest.skip" message="later">/home/dev/app/tests/test_cart.py:17: later</skipped></testcase><testcase classname="tests.test_cart" name="test_fixture" time="0.000"><error message="failed on setup with &quot;file /home/dev/app/tests/test_cart.py, line 20&#10;  def test_fixture(absent): pass&#10;E       fixture 'absent' not found&#10;&gt;       available fixtures: cache, capfd, capfdbinary, caplog, capsys, capsysbinary, capteesys, doctest_namespace, monkeypatch, platformdirs_isolated, pytestconfig, record_property, record_testsuite_property, record_xml_attribute, recwarn, subtests, testrun_uid, tmp_path, tmp_path_factory, tmpdir, tmpdir_factory, worker_id&#10;[+3 more lines; full report in element text]">file /home/dev/app/tests/test_cart.py, line 20
  def test_fixture(absent): pass
E       fixture 'absent' not found
&gt;       available fixtures: cache, capfd, capfdbinary, caplog, capsys, capsysbinary, capteesys, doctest_namespace, monkeypatch, platformdirs_isolated, pytestconfig, record_property, record_testsuite_property, record_xml_attribute, recwarn, subtests, testrun_uid, tmp_path, tmp_path_factory, tmpdir, tmpdir_factory, worker_id
&gt;       use 'pytest --fixtures [testpath]' for help on them.

/home/dev/app/tests/test_cart.py:20</error></testcase></testsuite></testsuites>