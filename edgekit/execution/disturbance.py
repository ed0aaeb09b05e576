"""Faults of the farm that spoil one run and leave the device usable."""

import contextlib
import io
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Self

from edgekit.errors import FarmError
from edgekit.findings import Finding
from edgekit.store import Store

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_TEMPORARY = "Free some space, or set TMPDIR to a folder on another disk."


class Disturbance(FarmError):
    """The run says nothing about the model, so no verdict and no fallback may follow from it."""

    @classmethod
    def of(cls, finding: Finding) -> Self:
        return cls(finding.code, finding.message, finding.fix, *finding.evidence)


def require_files(store: Store, paths: Iterable[str]) -> None:
    if absent := store.absent(paths):
        store.device.confirm_lease()  # A device removes a job's files by itself when the job's lease ends.
        message = f"Something removed edgekit's files on {store.device.serial} during the job."
        fix = f"Keep other programs out of {store.root}. `deploy --resume` runs the model again."
        raise Disturbance("device-files", message, fix, f"{absent[0][:300]} is gone.")


def require_room(size: int, scratch: Path, out: Path) -> None:
    """Outputs may take a third of the free space: they are written twice, and other devices write too."""
    for folder, fix in ((scratch, _TEMPORARY), (out, "Free some space, or give another --out.")):
        if folder.exists() and 3 * size > (free := shutil.disk_usage(folder).free):
            message = (
                f"This computer has too little disk space in {folder}: {free / 1e6:,.1f} MB are free, "
                f"and outputs of {size / 1e6:,.1f} MB need three times their size."
            )
            raise Disturbance("host-files", message, fix)


@contextlib.contextmanager
def file_for_outputs(scratch: Path) -> Iterator[IO[bytes]]:
    """Makes a new file. An error in writing it is raised as this computer's, and not taken for the device's."""
    with _on_this_computer(scratch):
        descriptor, path = tempfile.mkstemp(dir=scratch)
        os.close(descriptor)
        file = _HostFile(path, "w")
    with file:
        yield file


class _HostFile(io.FileIO):
    def write(self, data: "ReadableBuffer", /) -> int:
        whole = rest = memoryview(data)
        with _on_this_computer(Path(str(self.name)).parent):
            while rest:
                rest = rest[super().write(rest) :]
        return len(whole)


@contextlib.contextmanager
def _on_this_computer(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        message = f"Cannot write the outputs to {folder} on this computer: {problem.strerror}."
        raise Disturbance("host-files", message, _TEMPORARY) from None
