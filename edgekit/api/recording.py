"""Keeps the reports in the `--out` folder true at every moment of a job, however it ends."""

import contextlib
import threading
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from edgekit.errors import EdgekitError, FarmError, Status, UsageError
from edgekit.execution.device import UNFINISHED
from edgekit.execution.folder import REPORTS, OutFolder
from edgekit.findings import INTERRUPTED, Finding
from edgekit.resources import PREVIOUS, RESULTS
from edgekit.results import DeviceResult, Results, worst


class Recording:
    """A job that fails before `begin` writes only where an earlier job's reports would pass for its own."""

    def __init__(self, folder: OutFolder) -> None:
        self._folder = folder
        self._devices: dict[tuple[str, str | None], DeviceResult] = {}
        self._lock = threading.Lock()
        self._has_begun = self._has_ended = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, problem: BaseException | None, __: object) -> None:
        if problem is None or self._has_ended or not self.is_due:
            return
        with contextlib.suppress(FarmError):  # the first error is the one to tell
            if isinstance(problem, EdgekitError):
                self.finish(self._so_far(problem.status, problem.finding))
            else:
                self.finish(self._so_far("error", UNFINISHED))

    @property
    def is_due(self) -> bool:
        return self._has_begun or (self._folder.root / RESULTS).exists()

    def begin(self) -> None:
        """Sets an earlier job's reports aside, and says that this one is not finished."""
        if self._has_begun:
            return
        root = self._folder.root
        if _is_worth_keeping(root / RESULTS):
            self._folder.move(root / RESULTS, root / PREVIOUS)
        for name in REPORTS:
            self._folder.remove(root / name)
        self._has_begun = True
        self._save()

    def add(self, result: DeviceResult) -> None:
        """A device's result, or as much of it as there is."""
        with self._lock:
            self._devices[result.serial, result.host] = result
            if self._has_begun:
                self._save()

    def finish(self, results: Results) -> Results:
        from edgekit.reports.files import render

        self.begin()
        # results.json comes last: once it says that the job passed, the others are there.
        for name, data in sorted(render(results).items(), key=lambda each: each[0] == RESULTS):
            self._folder.write(self._folder.root / name, data)
        self._has_ended = True
        return results

    def _save(self) -> None:
        self._folder.write(self._folder.root / RESULTS, self._so_far("error", UNFINISHED).to_json())

    def _so_far(self, status: Status, finding: Finding) -> Results:
        results = Results.of(self._devices.values(), [finding])
        return replace(results, status=worst([results.status, status]), devices=results.devices or None)


def record_refusal(out: str, message: str) -> None:
    with contextlib.suppress(UsageError), Recording(OutFolder(Path(out))):
        raise UsageError(message, "See --help.")


def _is_worth_keeping(path: Path) -> bool:
    """A job that did not finish never displaces those that are kept, which may be its baseline."""
    try:
        text = path.read_text("utf-8", "replace")
    except OSError:
        return False
    return '"devices"' in text and not (
        f'"code": "{INTERRUPTED}"' in text and path.with_name(PREVIOUS).exists()
    )
