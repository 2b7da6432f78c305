"""Records and selects pytest's tests, under the ids that pytest prints."""

from __future__ import annotations

import os
from typing import Any

from pluggy import HookimplMarker

from .orders import Orders
from .tracing import Tracer

_hook = HookimplMarker("pytest")
_NO_TESTS_COLLECTED = 5


def attach(config_module: Any, orders: Orders) -> None:
    """Join the first session of this process. Any later one may have been started by a test."""
    manager_class = config_module.PytestPluginManager
    consider_env = manager_class.consider_env

    def register(manager: Any) -> None:
        manager_class.consider_env = consider_env
        consider_env(manager)
        if orders.take():
            orders.answer("pytest", [])
            manager.register(_Recorder(orders), "arios-results")
            if orders.narrows:
                manager.register(_Selector(orders), "arios-selection")

    manager_class.consider_env = register


class _Recorder:
    def __init__(self, orders: Orders) -> None:
        self._orders = orders
        self._records: list[dict[str, Any]] = []
        self._config: Any = None
        self._tracer = Tracer()

    @_hook(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        self._config = config
        if self._orders.keep_going:
            config.option.maxfail = 0
            config.option.continue_on_collection_errors = True

    @_hook(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        self._orders.enter_environment()

    @_hook(hookwrapper=True)
    def pytest_runtest_call(self) -> Any:
        if self._orders.traces:
            self._tracer.start()
        yield
        self._tracer.stop()

    @_hook(hookwrapper=True)
    def pytest_runtest_setup(self) -> Any:
        yield from self.pytest_runtest_call()

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._record(report, "failed", isTest=False)

    def pytest_runtest_logreport(self, report: Any) -> None:
        is_retried = report.outcome == "rerun"
        if not is_retried and (report.when == "call" or not report.passed):
            self._record(report, report.outcome, inSetup=report.when == "setup")

    def pytest_unconfigure(self, config: Any) -> None:
        # An xdist worker sends its reports to the main process.
        records = [] if hasattr(config, "workerinput") else self._records
        self._orders.answer("pytest", records, self._tracer.by_file())

    def _record(self, report: Any, verdict: str, **details: bool) -> None:
        crash = getattr(report.longrepr, "reprcrash", None)
        self._records.append(
            {
                "id": self._config.cwd_relative_nodeid(report.nodeid),
                "verdict": verdict,
                "file": os.path.join(self._config.rootdir, report.nodeid.partition("::")[0]),
                "error": crash.message[:500] if crash else "",
                **details,
            }
        )


class _Selector:
    def __init__(self, orders: Orders) -> None:
        self._orders = orders
        named_files = [os.path.realpath(test.partition("::")[0]) for test in orders.tests]
        self._files = {*orders.files, *named_files}

    @_hook(hookwrapper=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Any:
        """Keep a partial run from replacing the reports of the whole one."""
        early_config.known_args_namespace.no_cov = True
        yield

    @_hook(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        if not self._orders.by_junit_id:
            config.option.xmlpath = None

    @_hook(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        """Don't import the files that hold no chosen test."""
        path = str(collector.fspath)
        # Before pytest 8 a package is collected through its __init__.py.
        is_file = os.path.isfile(path) and type(collector).__name__ != "Package"
        if is_file and not self._orders.by_junit_id and os.path.realpath(path) not in self._files:
            collector.collect = list
        yield

    @_hook(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = filter(self._is_chosen, items)

    def pytest_sessionfinish(self, session: Any) -> None:
        # The chosen tests may be those of a later command.
        if session.exitstatus == _NO_TESTS_COLLECTED:
            session.exitstatus = 0

    def _is_chosen(self, item: Any) -> bool:
        if os.path.realpath(item.fspath) in self._orders.files:
            return True
        if not self._orders.by_junit_id:
            return self._orders.chooses(item.config.cwd_relative_nodeid(item.nodeid))
        from _pytest.junitxml import mangle_test_address

        *owners, name = mangle_test_address(item.nodeid)
        return self._orders.chooses(f"{'.'.join(owners)}::{name}")
