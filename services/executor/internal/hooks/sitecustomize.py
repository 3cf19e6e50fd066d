"""Makes unittest write JUnit XML to the pipe beside this file, and keeps the runs that tests make out of it.

Python loads it at start-up.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

HERE = os.path.dirname(os.path.abspath(__file__))
# Set while a runner runs, so that the runs which tests make of their own are left out.
RUNNING = "GREENLIGHT_UNITTEST"


def describe(test: Any, outcome: str) -> str:
    """Give a test as a testcase element. One that stands for a whole module or class has no classname."""
    from xml.sax.saxutils import quoteattr

    name = test.id()
    if name.startswith("unittest.loader."):  # a module that failed to load, or skipped itself
        owner, name = "", name.split(".", 3)[3]
    elif type(test).__name__ == "_ErrorHolder":  # "setUpClass (module.Class)"
        owner, name = "", name.partition("(")[2].rstrip(")")
    else:
        owner, _, name = name.rpartition(".")
    return f"<testcase classname={quoteattr(owner)} name={quoteattr(name)}>{outcome}</testcase>"


def report(started: list[Any], result: Any) -> None:
    """Write the outcome of each test that was started, or that the result names."""
    from xml.sax.saxutils import escape

    cases = {test.id(): (test, "") for test in started}
    for test, _ in result.skipped + result.expectedFailures:
        if not hasattr(test, "test_case"):  # a subtest that skips leaves its test running
            cases[test.id()] = (test, "<skipped/>")
    surprises = [(test, "unexpected success") for test in result.unexpectedSuccesses]
    for test, text in result.failures + result.errors + surprises:
        test = getattr(test, "test_case", test)
        tag = "error" if type(test).__name__ in ("_ErrorHolder", "_FailedTest") else "failure"
        cases[test.id()] = (test, f"<{tag}>{escape(text[-4000:])}</{tag}>")
    with open(os.path.join(HERE, "junit.xml"), "a", encoding="utf-8", errors="replace") as pipe:
        pipe.write("<testsuite>" + "".join(describe(*case) for case in cases.values()) + "</testsuite>")


def hide_options() -> Callable[[], None]:
    """Take Greenlight's options from any pytest that a test starts. Return what gives them back."""
    given = os.environ.get("PYTEST_ADDOPTS", "")
    before, ours, rest = given.partition('--continue-on-collection-errors "--junitxml=')
    if not ours:
        return lambda: None
    os.environ["PYTEST_ADDOPTS"] = before + rest.partition('"')[2]
    return lambda: os.environ.update(PYTEST_ADDOPTS=given)


def patch_pytest(module: Any) -> None:
    """Give one of pytest's own plugins a hook that runs before the tests."""

    def pytest_collection_finish(session: Any) -> None:
        session.config.add_cleanup(hide_options())

    module.pytest_collection_finish = pytest_collection_finish


def patch_unittest(module: Any) -> None:
    """Make the text runner report when it has run."""
    run, start = module.TextTestRunner.run, module.TextTestResult.startTest

    def start_and_note(self: Any, test: Any) -> None:
        self.__dict__.setdefault("greenlight_started", []).append(test)
        start(self, test)

    def run_and_report(self: Any, test: Any) -> Any:
        if RUNNING in os.environ or "PYTEST_CURRENT_TEST" in os.environ:
            return run(self, test)
        os.environ[RUNNING] = "1"
        give_back = hide_options()
        try:
            result = run(self, test)
        finally:
            give_back()
            os.environ.pop(RUNNING, None)
        if isinstance(result, module.TextTestResult):
            report(getattr(result, "greenlight_started", []), result)
        return result

    module.TextTestRunner.run, module.TextTestResult.startTest = run_and_report, start_and_note


class Finder:
    """Patches a runner if it is ever imported. Importing it now would slow every Python process."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        """Find a runner's module as Python would, with a loader that patches it."""
        patch = {"unittest.runner": patch_unittest, "_pytest.junitxml": patch_pytest}.get(name)
        if patch is None:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path, target)
        if spec is not None:
            load = spec.loader.exec_module

            def load_and_patch(module: Any) -> None:
                load(module)
                patch(module)

            spec.loader.exec_module = load_and_patch
        return spec


def install() -> None:
    """Add the finder, and run the sitecustomize that this one hides, if there is one."""
    sys.meta_path.insert(0, Finder())
    sys.path[:] = [entry for entry in sys.path if entry != HERE]
    own = sys.modules.pop(__name__)
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules[__name__] = own


install()
