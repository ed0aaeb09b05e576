"""Runs a command: shows its progress, prints its results or its error, and exits with its status."""

import contextlib
import signal
import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import NoReturn

import click
from rich import progress as bars
from rich.console import Console, RenderableType
from rich.text import Text

from edgekit.errors import EdgekitError, FarmError
from edgekit.progress import Progress
from edgekit.reports.terminal.deployment import deployment
from edgekit.reports.terminal.findings import finding, findings, verdict
from edgekit.reports.terminal.layout import Prose
from edgekit.reports.text import plain, size
from edgekit.results import Results

_INTERRUPTED = 130
View = Callable[[Results], RenderableType]


def run(
    work: Callable[[Progress], Results],
    show: View,
    as_json: bool,
    ending: Callable[[Results], Text] | None = None,
) -> NoReturn:
    """The findings are printed between `show` and `ending`."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a cancelled CI job winds down like Ctrl-C
    out, err = _console(stderr=False), _console(stderr=True)
    live = _Live(err) if err.is_interactive else None
    try:
        with live.bars if live else contextlib.nullcontext():
            results = work(live or (Progress() if as_json else _Lines(out)))
    except EdgekitError as problem:
        _give_up(problem, err, as_json)
    except OSError as problem:
        fix = "Check the free space and the permissions there."
        _give_up(FarmError("host-files", f"A file on this computer failed: {problem}.", fix), err, as_json)
    except KeyboardInterrupt:
        can_resume = "resume" in click.get_current_context().params
        fix = "Run it again with --resume to keep the models that finished." if can_resume else ""
        _give_up(FarmError("interrupted", "Interrupted.", fix), err, as_json, _INTERRUPTED)
    try:
        if as_json:
            click.echo(results.to_json(), nl=False)
        else:
            below = [*findings(results), *([ending(results)] if ending else [])]
            out.print(show(results), *map(Prose, below), crop=False)
    except OSError as problem:
        sys.stdout = None  # or Python would try to flush it again as it exits
        _give_up(
            FarmError("host-files", f"Cannot print the results: {problem.strerror}."), err, as_json=False
        )
    sys.exit(results.exit_status)


def run_job(work: Callable[[Progress], Results], out: str, as_json: bool) -> NoReturn:
    """For the commands that run models and leave reports in `out`."""
    run(work, partial(deployment, out=out), as_json, partial(verdict, out=out))


def _give_up(problem: EdgekitError, console: Console, as_json: bool, status: int | None = None) -> NoReturn:
    results = Results(1, problem.status, (problem.finding,))
    if as_json:
        click.echo(results.to_json(), nl=False)
    console.print(Prose(finding(problem.finding)), crop=False)
    sys.exit(status or results.exit_status)


def _console(stderr: bool) -> Console:
    """A log has no width, so nothing in it is cut or folded."""
    stream = sys.stderr if stderr else sys.stdout
    if reconfigure := getattr(stream, "reconfigure", None):
        reconfigure(errors="replace")
    return Console(
        stderr=stderr, highlight=False, markup=False, emoji=False, width=None if stream.isatty() else 200
    )


class _Lines(Progress):
    """For a log: a line for each step."""

    def __init__(self, console: Console) -> None:
        self._console = console

    def step(self, subject: str, doing: str, total_bytes: int | None = None) -> None:
        if doing not in ("probing", "preparing") and (total_bytes or doing not in ("downloading", "sending")):
            self._console.print(
                plain(f"{subject}: {doing} {size(total_bytes) if total_bytes else ''}".strip()),
                soft_wrap=True,
            )


class _Live(Progress):
    """For a terminal: a row for each device and download."""

    def __init__(self, console: Console) -> None:
        self._console, self._lock = console, threading.Lock()
        self._rows: dict[str, bars.TaskID] = {}
        self.bars = bars.Progress(
            bars.SpinnerColumn(),
            bars.TextColumn("{task.description}", markup=False),
            _IfCounted(bars.BarColumn(bar_width=20)),
            _IfCounted(bars.DownloadColumn()),
            console=console,
            transient=True,
            redirect_stdout=False,
        )

    def step(self, subject: str, doing: str, total_bytes: int | None = None) -> None:
        row = self._rows.get(subject)
        if row is None:
            row = self._rows[subject] = self.bars.add_task("")
        self.bars.reset(row, total=total_bytes or 0, description=plain(f"{subject}  {doing}").plain)

    def advance(self, subject: str, done_bytes: int) -> None:
        self.bars.advance(self._rows[subject], done_bytes)

    def finish(self, subject: str) -> None:
        if subject in self._rows:
            self.bars.remove_task(self._rows.pop(subject))

    def confirm(self, question: str) -> bool:
        if not sys.stdin.isatty():
            return False
        with self._lock:
            self.bars.stop()
            try:
                return click.confirm(plain(question).plain, err=True)
            except click.Abort:
                return False
            finally:
                self.bars.start()


class _IfCounted(bars.ProgressColumn):
    def __init__(self, column: bars.ProgressColumn) -> None:
        super().__init__()
        self._column = column

    def render(self, task: bars.Task) -> RenderableType:
        return self._column.render(task) if task.total else ""
