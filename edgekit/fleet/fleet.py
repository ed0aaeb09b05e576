"""Does the same work on every selected device at once. One bad device never stops the others."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from edgekit.catalog import Catalog
from edgekit.deadline import TICK, Deadline
from edgekit.errors import EdgekitError, FarmError, UsageError
from edgekit.facts import Facts
from edgekit.findings import Finding, warning
from edgekit.fleet.lease import Lease
from edgekit.fleet.selection import Selection, choose
from edgekit.probing.device import probe_device
from edgekit.probing.drivers import probe_drivers
from edgekit.probing.saved import read_saved
from edgekit.probing.soc import named
from edgekit.progress import Progress
from edgekit.results import DeviceResult, Results
from edgekit.store import Store
from edgekit.transport import Device, DeviceLost

LiveWork = Callable[[Device, Facts], DeviceResult]
Work = Callable[[str, Facts], DeviceResult]


@dataclass(frozen=True)
class _TurnedDown:
    reason: str
    is_unknown: bool = False
    """It could not be asked, so it may have matched."""


class Fleet:
    def __init__(
        self, selection: Selection, catalog: Catalog, deadline: Deadline, progress: Progress
    ) -> None:
        self._selection, self._catalog, self._deadline, self._progress = (
            selection,
            catalog,
            deadline,
            progress,
        )
        self._soc = named(selection.soc, catalog.socs) if selection.soc is not None else None
        if selection.dumps and (selection.serials or selection.all):
            raise UsageError(
                "--getprop stands in for a device, so it cannot go with -s or --all.", "Use one of them."
            )

    @property
    def is_chosen(self) -> bool:
        """Whether the user said which devices, by argument or through the environment."""
        return self._selection.names_devices or bool(os.environ.get("ANDROID_SERIAL"))

    def visit(self, work: LiveWork, leased: bool = False) -> Results:
        """With `leased`, the work has each device to itself."""
        devices = choose(self._selection, self._deadline)
        with ThreadPoolExecutor(len(devices)) as pool:
            futures = [
                pool.submit(self._visit_one, serial, device, work, leased)
                for serial, device in devices.items()
            ]
            try:
                while wait(futures, TICK).not_done:  # in slices, or Ctrl-C would not get through on Windows
                    pass
            except BaseException:
                self._deadline.cancel()
                raise
        return self._gather([future.result() for future in futures])

    def consider(self, work: Work, live_work: LiveWork | None = None, leased: bool = False) -> Results:
        """For work that needs only facts, so that dumps or a SoC's name can stand in for devices."""
        selection = self._selection
        if selection.dumps:
            described = {
                serial: facts
                for name, path in _named(selection.dumps)
                for serial, facts in read_saved(name, path, self._catalog.socs).items()
            }
        elif self._soc and not selection.names_devices:
            described = {self._soc.model or str(selection.soc): Facts("android-arm64")}
        else:
            return self.visit(live_work or (lambda device, facts: work(device.serial, facts)), leased)
        return self._gather(
            [self._apply(name, facts, partial(work, name)) for name, facts in described.items()]
        )

    def _visit_one(
        self, serial: str, device: Device | FarmError, work: LiveWork, leased: bool
    ) -> DeviceResult | _TurnedDown:
        try:
            if isinstance(device, FarmError):
                raise device
            self._progress.step(serial, "probing")
            if not leased:
                return self._work_on(device, probe_device(device, self._catalog.socs, self._deadline), work)
            with Lease(device, self._catalog.socs, self._deadline) as lease:
                if not lease.wait(600):
                    raise FarmError("device-busy", f"{serial} is held by {lease.holder}.", "Try again later.")
                return self._work_on(lease, lease.facts, work)
        except EdgekitError as problem:
            if self._selection.selectors and not self._selection.serials:
                return _TurnedDown(problem.finding.message, is_unknown=True)
            return DeviceResult(serial, problem.status, (problem.finding,))
        finally:
            self._progress.finish(serial)

    def _work_on(self, device: Device, facts: Facts, work: LiveWork) -> DeviceResult | _TurnedDown:
        if facts.store is None:
            raise DeviceLost(device.serial, "its shell gave no answer")
        if any(selector.needs_drivers for selector in self._selection.selectors):
            with Store(device, str(facts.store), self._deadline, self._progress) as store:
                facts = probe_drivers(store, facts, self._deadline)
        return self._apply(device.serial, facts, partial(work, device))

    def _apply(
        self, serial: str, facts: Facts, work: Callable[[Facts], DeviceResult]
    ) -> DeviceResult | _TurnedDown:
        facts = replace(facts, soc=self._soc or facts.soc)
        if objections := list(
            filter(None, (each.objection(serial, facts) for each in self._selection.selectors))
        ):
            return _TurnedDown(f"{serial}: {' and '.join(objections)}.")
        try:
            return work(facts)
        except EdgekitError as problem:
            return DeviceResult(serial, problem.status, (problem.finding,), facts=facts)

    def _gather(self, outcomes: list[DeviceResult | _TurnedDown]) -> Results:
        results = [each for each in outcomes if isinstance(each, DeviceResult)]
        turned_down = [each for each in outcomes if isinstance(each, _TurnedDown)]
        if not results:
            wanted = " and ".join(map(str, self._selection.selectors))
            message = f"No device matches {wanted}.\n  " + "\n  ".join(each.reason for each in turned_down)
            raise FarmError("no-device", message, "Attach one that does, or change --select.")
        unasked: list[Finding] = [
            warning("device-lost", each.reason, "It was left out, because its facts are not known.")
            for each in turned_down
            if each.is_unknown
        ]
        return Results.of(results, unasked)


def _named(dumps: tuple[Path, ...]) -> list[tuple[str, Path]]:
    stems = [path.stem for path in dumps]
    return [(path.stem if stems.count(path.stem) == 1 else str(path), path) for path in dumps]
