"""A host's pytest session: an xdist worker for each of its phones."""

import contextlib
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pytest
from msgspec.structs import replace

from edgekit.deadline import Deadline
from edgekit.errors import FarmError
from edgekit.findings import error
from edgekit.pytest_plugin.choice import find
from edgekit.pytest_plugin.outcomes import results_of
from edgekit.pytest_plugin.recorder import Recorder, Report
from edgekit.racks.channel import Channel
from edgekit.racks.messages import Found, Order, Outcome
from edgekit.reports.text import printable
from edgekit.results import Results
from edgekit.transport.local import LOCAL
from edgekit.transport.server import AdbServer


class _Sender(Recorder):
    """Sends each outcome as it arrives, so that a host that dies takes only unfinished work with it."""

    def __init__(self, channel: Channel, out: Path) -> None:
        super().__init__()
        self._channel, self._out = channel, out
        self._sent: set[tuple[Path, int, int]] = set()
        self.has_trouble = False

    def take(self, report: Report) -> None:
        self.send(results_of(report))

    def send(self, results: Results) -> None:
        self.has_trouble |= results.status != "passed"
        self.send_files()
        self._channel.send(Outcome(results))

    def send_files(self) -> None:
        for path in self._out.rglob("[!.]*"):
            with contextlib.suppress(FileNotFoundError):  # other tests are still at work
                state = path, path.stat().st_mtime_ns, path.stat().st_size
                if path.is_file() and state not in self._sent:
                    with path.open("rb") as file:
                        name = printable(path.relative_to(self._out).as_posix())
                        self._channel.send_file(name, iter(partial(file.read, 1 << 20), b""))
                    self._sent.add(state)


def run_tests(channel: Channel, order: Order, job: Path) -> None:
    catalog = [job / each for each in order.catalog]
    found = _phones(order, catalog)
    channel.send(Found(found))
    if not found.devices:
        return channel.send(Outcome(found))
    out, folder = job / order.out, job / order.folder
    for each in (out, folder):
        each.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    arguments = ["-p", "edgekit.pytest_plugin", "-n", str(len(found.devices)), "--dist", "loadgroup"]
    arguments += ["-W", "ignore::pytest.PytestAssertRewriteWarning"]  # edgekit was imported before pytest
    arguments += ["-o", "edgekit_server=", f"--edgekit-out={out}", f"--junitxml={out / 'pytest.xml'}", "-ra"]
    arguments += [f"--edgekit-serial={each.serial}" for each in found.devices]
    arguments += [f"--edgekit-catalog={each}" for each in catalog]
    sender, log = _Sender(channel, out), out / "pytest.log"
    with _printing_to(log):
        status = pytest.main([*arguments, *order.arguments], plugins=[sender])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED) and not sender.has_trouble:
        sender.send(_unexplained(status, log))
    sender.send(Results(1, "passed", found.findings))


def _phones(order: Order, catalog: list[Path]) -> Results:
    """It is no fault of one host that the job's choice leaves it none. Having none at all is."""
    own = order.expected or [each.serial for each in AdbServer.from_environment().attached(Deadline())]
    if order.serials:
        own = [each for each in order.serials if each in own or each == LOCAL]
    elif not own:
        raise FarmError("no-device", "No device is attached.", "Check `adb devices` there, and its 'server'.")
    if not own:
        return Results.of([])
    found = find({"serials": own, "select": order.select, "soc": order.soc, "catalog": catalog})
    if not found.devices and found.findings[0].code == "no-device":
        return Results.of([], [replace(found.findings[0], severity="info")])
    return found


@contextlib.contextmanager
def _printing_to(log: Path) -> Iterator[None]:
    """The workers too."""
    before = os.dup(2)
    with log.open("ab") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(before, 2)


def _unexplained(status: int, log: Path) -> Results:
    lines = [line for line in log.read_text(errors="replace").splitlines() if line.strip()]
    if status == pytest.ExitCode.USAGE_ERROR:
        said = [line for line in lines if "error" in line.lower()][-3:]
        finding = error("bad-input", "pytest cannot start.", "See pytest.log in the host's folder.", *said)
        return Results(1, "invalid", (finding,))
    message = f"pytest ended with status {int(status)}."
    return Results(
        1, "failed", (error("test-failed", message, "See pytest.log in the host's folder.", *lines[-3:]),)
    )
