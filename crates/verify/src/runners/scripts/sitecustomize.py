"""Has unittest write each test's outcome to `reports/`, beside this file.

Python loads it through PYTHONPATH before a check's own code, so it imports little.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any
    from unittest import TestCase, TestResult

HERE = os.path.dirname(__file__)
# Set while tests run. A runner that a test starts is that test's own business.
RUNNING = "WAYPOST_IN_TESTS"


def write_report(started: list[TestCase], result: TestResult) -> None:
    import json

    outcomes = {test.id(): "passed" for test in started}
    for outcome, entries in [
        ("skipped", result.skipped + result.expectedFailures),
        ("failed", result.failures + result.errors),
    ]:
        for test, _ in entries:
            whole = getattr(test, "test_case", test)
            if whole is test or outcome == "failed":
                outcomes[whole.id()] = outcome
    tests = []
    for path, outcome in outcomes.items():
        if "._FailedTest." in path:
            tests.append({"name": path.partition("._FailedTest.")[2], "outcome": "unloaded"})
        else:
            place, _, name = path.rpartition(".")
            tests.append({"place": place, "name": name, "outcome": outcome})
    os.makedirs(f"{HERE}/reports", exist_ok=True)
    with open(f"{HERE}/reports/unittest-{os.getpid()}-{id(result)}.json", "w") as file:
        json.dump(tests, file)


def watch(runner: Any) -> None:
    run, start_test = runner.TextTestRunner.run, runner.TextTestResult.startTest

    def noting_start(result: Any, test: TestCase) -> None:
        vars(result).setdefault("_waypost_started", []).append(test)
        start_test(result, test)

    def reporting_run(self: Any, test: Any) -> Any:
        if RUNNING in os.environ or "PYTEST_CURRENT_TEST" in os.environ:
            return run(self, test)
        os.environ[RUNNING] = "1"
        try:
            result = run(self, test)
        finally:
            os.environ.pop(RUNNING, None)
        if hasattr(result, "_waypost_started"):
            write_report(result._waypost_started, result)
        return result

    runner.TextTestRunner.run, runner.TextTestResult.startTest = reporting_run, noting_start


class WatchOnImport:
    """Calls `watch` if the program imports unittest."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "unittest.runner":
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        loader: Any = spec and spec.loader
        if loader:
            execute = loader.exec_module

            def execute_and_watch(module: ModuleType) -> None:
                execute(module)
                watch(module)

            loader.exec_module = execute_and_watch
        return spec


def load_the_real_one() -> None:
    """This file hides any other `sitecustomize`, such as the system's."""
    sys.path[:] = [folder for folder in sys.path if folder != HERE]
    this = sys.modules.pop(__name__)
    try:
        import sitecustomize  # noqa: F401
    except ImportError:
        sys.modules[__name__] = this


is_inside_a_test = RUNNING in os.environ or "PYTEST_CURRENT_TEST" in os.environ
if is_inside_a_test:
    options = os.environ.get("PYTEST_ADDOPTS", "")
    os.environ["PYTEST_ADDOPTS"] = options.partition("$WAYPOST_PYTHON.xml'")[2] if HERE in options else options
else:
    os.environ["WAYPOST_PYTHON"] = str(os.getpid())
    sys.meta_path.insert(0, WatchOnImport())
load_the_real_one()
