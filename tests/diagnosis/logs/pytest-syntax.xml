<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="0" skipped="0" tests="1" time="0.231" timestamp="2026-12-25T10:04:47.645410+00:00"><testcase classname="" name="tests.test_cart" time="0.000"><error message="collection failure">../../py/lib/python3.11/site-packages/_pytest/python.py:528: in importtestmodule
    mod = import_path(
../../py/lib/python3.11/site-packages/_pytest/pathlib.py:640: in import_path
    importlib.import_module(module_name)
/home/dev/.pyenv/versions/3.11.7/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
&lt;frozen importlib._bootstrap&gt;:1204: in _gcd_import
    ???
&lt;frozen importlib._bootstrap&gt;:1176: in _find_and_load
    ???
&lt;frozen importlib._bootstrap&gt;:1147: in _find_and_load_unlocked
    ???
&lt;frozen importlib._bootstrap&gt;:690: in _load_unlocked
    ???
../../py/lib/python3.11/site-packages/_pytest/assertion/rewrite.py:185: in exec_module
    exec(co, module.__dict__)
tests/test_cart.py:2: in &lt;module&gt;
    from shop.cart import average
E     File "/home/dev/app/shop/cart.py", line 1
E       def average(items:
E                  ^
E   SyntaxError: '(' was never closed</error></testcase></testsuite></testsuites>