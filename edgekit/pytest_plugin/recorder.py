"""Merges a session's deployments into one set of report files."""

import pytest

from edgekit.pytest_plugin import options

Report = pytest.TestReport | pytest.CollectReport
ATTACHED = "edgekit_results"


class Recorder:
    def __init__(self) -> None:
        self._reports: list[Report] = []
        self._line = ""

    def take(self, report: Report) -> None:
        self._reports.append(report)

    def pytest_runtest_logreport(self, report: Report) -> None:
        if report.failed or hasattr(report, ATTACHED):
            self.take(report)

    def pytest_collectreport(self, report: Report) -> None:
        self.pytest_runtest_logreport(report)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if not any(hasattr(report, ATTACHED) for report in self._reports):
            return
        from edgekit.api.report import report
        from edgekit.errors import EdgekitError
        from edgekit.findings import error
        from edgekit.pytest_plugin.outcomes import results_of
        from edgekit.results import Results

        parts, out = list(map(results_of, self._reports)), options.out(session.config)
        if exitstatus in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR):
            cut = error("interrupted", "pytest ended before all its tests had run.", "Run it again.")
            parts.append(Results(1, "error", (cut,)))
        try:
            self._line = f"{report(parts, out=out).status}: {out / 'report.html'}"
        except EdgekitError as problem:
            self._line, session.exitstatus = str(problem), exitstatus or pytest.ExitCode.INTERNAL_ERROR

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._line:
            terminalreporter.write_line(f"edgekit: {self._line}")
