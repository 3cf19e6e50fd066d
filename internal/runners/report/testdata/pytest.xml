<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest" errors="1" failures="1" skipped="1" tests="4" time="0.035" timestamp="2026-12-25T23:17:32.058046" hostname="localhost"><testcase classname="" name="test_broken" time="0.000"><error message="collection failure">ImportError while importing test module '/workspace/test_broken.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/usr/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
test_broken.py:1: in &lt;module&gt;
    import nowhere
E   ModuleNotFoundError: No module named 'nowhere'</error></testcase><testcase classname="test_shop.Shop" name="test_fails" time="0.001"><failure message="AssertionError: 2 != 3 : wrong total">self = &lt;test_shop.Shop testMethod=test_fails&gt;

    def test_fails(self):
&gt;       self.assertEqual(1 + 1, 3, "wrong total")
E       AssertionError: 2 != 3 : wrong total

test_shop.py:7: AssertionError</failure></testcase><testcase classname="test_shop.Shop" name="test_passes" time="0.000" /><testcase classname="test_shop.Shop" name="test_skips" time="0.000"><skipped type="pytest.skip" message="no database">/workspace/test_shop.py:8: no database</skipped></testcase></testsuite></testsuites>