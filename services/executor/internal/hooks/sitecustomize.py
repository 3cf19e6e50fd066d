"""Makes unittest and pytest write JUnit XML to the pipe beside this file.

Python loads it at start-up. The runs that tests make of their own are left out.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

HERE = os.path.dirname(os.path.abspath(__file__))
PIPE = os.path.join(HERE, "junit.xml")
# How Greenlight's part of PYTEST_ADDOPTS starts. It works by itself where a check keeps this file from loading.
OPTIONS = '--continue-on-collection-errors "--junitxml='
# Set while a runner runs, so that the runs which tests make of their own are left out.
RUNNING = "GREENLIGHT_UNITTEST"


def take_selection() -> tuple[list[str], bool]:
    """Give the tests that a proof asks for, and whether to stop at a failure. A test's own runs get neither."""
    names = os.environ.pop("GREENLIGHT_PYTHON_TESTS", "").split()
    return names, bool(os.environ.pop("GREENLIGHT_STOP_EARLY", ""))


def keep_only(suite: Any, names: list[str]) -> None:
    """Take out of a unittest suite the tests with other names."""
    for test in getattr(suite, "_tests", [])[:]:
        if hasattr(test, "_tests"):
            keep_only(test, names)
        elif test.id().rpartition(".")[2] not in names:
            suite._tests.remove(test)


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
    """Write the outcome of each test that was started, or that the result names. Each failed subtest is a failure."""
    from xml.sax.saxutils import escape, quoteattr

    tests = {test.id(): test for test in started}
    outcomes: dict[str, str] = {}
    for test, _ in result.skipped + result.expectedFailures:
        if not hasattr(test, "test_case"):  # a subtest that skips leaves its test running
            tests[test.id()] = test
            outcomes[test.id()] = "<skipped/>"
    surprises = [(test, "unexpected success") for test in result.unexpectedSuccesses]
    for case, text in result.failures + result.errors + surprises:
        test = getattr(case, "test_case", case)
        tag = "error" if type(test).__name__ in ("_ErrorHolder", "_FailedTest") else "failure"
        label = quoteattr(case.id()[len(test.id()) :].strip()[:300])
        tests[test.id()] = test
        outcomes[test.id()] = outcomes.get(test.id(), "") + f"<{tag} case={label}>{escape(text[-4000:])}</{tag}>"
    cases = "".join(describe(test, outcomes.get(name, "")) for name, test in tests.items())
    with open(PIPE, "a", encoding="utf-8", errors="replace") as pipe:
        pipe.write(f"<testsuite>{cases}</testsuite>")


def hide_options() -> Callable[[], None]:
    """Take Greenlight's options out of PYTEST_ADDOPTS. Return what gives them back."""
    given = os.environ.get("PYTEST_ADDOPTS", "")
    before, ours, rest = given.partition(OPTIONS)
    if not ours:
        return lambda: None
    os.environ["PYTEST_ADDOPTS"] = before + rest.partition('"')[2]
    return lambda: os.environ.update(PYTEST_ADDOPTS=given)


class PytestPlugin:
    """Does what Greenlight's options ask for, beside any report that the project asks for itself."""

    def pytest_configure(self, config: Any) -> None:
        """Start a JUnit report of our own."""
        config.option.continue_on_collection_errors = True
        names, stop_early = take_selection()
        config.option.keyword = config.option.keyword or " or ".join(names)
        if stop_early:
            config.option.maxfail = 1
        if not hasattr(config, "workerinput"):  # xdist's workers report to their controller
            config.pluginmanager.register(junit_reporter())

    def pytest_collection_finish(self, session: Any) -> None:
        """Keep the options from any pytest that a test starts."""
        session.config.add_cleanup(hide_options())


def junit_reporter() -> Any:
    """Make pytest's JUnit writer, but silent, and naming each subtest that fails."""
    from importlib import import_module

    writer: Any = import_module("_pytest.junitxml").LogXML

    def log_and_label(self: Any, report: Any) -> None:
        writer.pytest_runtest_logreport(self, report)
        if report.failed and hasattr(report, "context"):
            for failure in self.node_reporter(report).nodes[-1:]:
                failure.set("case", report.head_line[:300])

    overrides = {"pytest_runtest_logreport": log_and_label, "pytest_terminal_summary": None}
    return type("Reporter", (writer,), overrides)(PIPE, None)


def patch_pytest(module: Any) -> None:
    """Swap Greenlight's options for a plugin. As options they would displace the project's own --junitxml."""
    parse = module.Config.parse

    def parse_and_plug_in(self: Any, *arguments: Any, **keywords: Any) -> None:
        wanted = OPTIONS in os.environ.get("PYTEST_ADDOPTS", "")
        give_back = hide_options()
        try:
            parse(self, *arguments, **keywords)
        finally:
            give_back()
        if wanted:
            self.pluginmanager.register(PytestPlugin())

    module.Config.parse = parse_and_plug_in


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
        names, stop_early = take_selection()
        self.failfast = self.failfast or stop_early
        if names:
            keep_only(test, names)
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
        patch = {"unittest.runner": patch_unittest, "_pytest.config": patch_pytest}.get(name)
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
