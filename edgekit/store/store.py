"""Brings bundles onto a device, sending only the files that it does not hold already."""

import contextlib
import posixpath
import re
import secrets
from collections.abc import Iterable, Iterator
from typing import Self

from edgekit import templates
from edgekit.deadline import Deadline
from edgekit.errors import EdgekitError, FarmError
from edgekit.formats.blob import Blob
from edgekit.progress import Progress
from edgekit.results import Transfer
from edgekit.store.bundle import Bundle
from edgekit.transport import Device, DeviceLost, Upload, run_script
from edgekit.transport.device import file_error

FORMAT = 1
_SLOWEST_BYTES_PER_SECOND = 100_000
_SCRIPT_SECONDS = 60


class Store:
    """One job's use of the store. Its work folder is its own, and is removed when the job ends."""

    def __init__(self, device: Device, root: str, deadline: Deadline, progress: Progress) -> None:
        self.device, self.root = device, root
        self.work = f"{root}/work/{secrets.token_hex(8)}"
        self.transfer = Transfer()
        self._deadline, self._progress = deadline, progress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, problem: BaseException | None, __: object) -> None:
        # Best effort, and brief: the next job sweeps up after one that lost its link.
        with contextlib.suppress(EdgekitError):
            script = templates.render("store/discard.sh.j2", work=self.work)
            run_script(self.device, script, Deadline(2 if isinstance(problem, DeviceLost) else 20))

    def path(self, bundle: Bundle, name: str = "") -> str:
        return posixpath.join(self.root, bundle.folder, name).rstrip("/")

    def sync(self, bundles: Iterable[Bundle]) -> None:
        """Each bundle appears whole or not at all, and in this order."""
        wanted = {bundle.folder: bundle for bundle in bundles}
        intact = self._script("survey", folders=list(wanted)).split()
        missing = [bundle for folder, bundle in wanted.items() if folder not in intact]
        if not missing:
            return
        staged = {
            f"{self.work}/{bundle.folder}/{name}": (blob, bundle)
            for bundle in missing
            for name, blob in bundle.files.items()
        }
        folders = sorted({posixpath.dirname(path) for path in staged})
        hashes = sorted({blob.sha256 for blob, _ in staged.values()})
        held, free_bytes = _read_holdings(self._script("prepare", folders=folders, hashes=hashes))
        needed = sum(bundle.size + bundle.reserve for bundle in missing)
        if free_bytes is not None and needed > free_bytes:
            raise FarmError(
                "no-space",
                f"{self.device.serial} has {free_bytes / 1e6:,.1f} MB free, and this needs {needed / 1e6:,.1f} MB.",
                "Free some space on it; `edgekit clean` removes what edgekit put there.",
            )

        to_send, copies = {}, []
        for path, (blob, _) in staged.items():
            if blob.sha256 in held:
                copies.append((held[blob.sha256], path))
            else:
                held[blob.sha256], to_send[path] = path, blob
        self._send(to_send, {f"{self.work}/{each.folder}/.edgekit-index": each.index for each in missing})
        self._script("commit", needed, copies=copies, bundles=missing)

    def clean(self) -> int:
        """Removes everything; gives the bytes freed."""
        return sum(map(int, re.findall(r"(?m)^[0-9]{1,15}", self._script("clean", 1 << 26)))) * 1024

    def transfer_deadline(self, size: int) -> Deadline:
        return self._deadline.within(_SCRIPT_SECONDS + size / _SLOWEST_BYTES_PER_SECOND)

    def _send(self, files: dict[str, Blob], indexes: dict[str, bytes]) -> None:
        total = sum(blob.size for blob in files.values())
        self._progress.step(self.device.serial, "sending", total)
        uploads = [Upload(path, self._counted(blob)) for path, blob in files.items()]
        uploads += [Upload(path, [index]) for path, index in indexes.items()]
        self.device.push(uploads, self.transfer_deadline(total))
        self.transfer = Transfer(self.transfer.bytes_sent + total, self.transfer.files_sent + len(files))

    def _counted(self, blob: Blob) -> Iterator[bytes]:
        for chunk in blob.chunks():
            yield chunk
            self._progress.advance(self.device.serial, len(chunk))

    def _script(self, name: str, size: int = 0, **values: object) -> str:
        script = templates.render(
            f"store/{name}.sh.j2", root=self.root, work=self.work, format=FORMAT, **values
        )
        done = run_script(self.device, script, self.transfer_deadline(size))
        if done.stdout.startswith("newer-format"):
            message = f"The store on {self.device.serial} was written by a newer edgekit."
            raise EdgekitError("device-files", message, "Upgrade edgekit, or run `edgekit clean`.")
        if done.status:
            raise file_error(self.device.serial, done.stderr.strip()[-500:] or f"exit status {done.status}")
        return done.stdout


def _read_holdings(listing: str) -> tuple[dict[str, str], int | None]:
    """From `prepare`: where the device has an untouched file with each hash, and its free bytes."""
    held: dict[str, str] = {}
    untouched: set[str] = set()
    folder, free_bytes = "", None
    for line in listing.split("\n"):
        match line.split(" ", 1):
            case ["free", figures] if all(each.isdecimal() for each in figures.split(" ")):
                blocks, _, block_size = figures.partition(" ")
                free_bytes = int(blocks) * int(block_size or 0)
            case ["folder", folder]:
                untouched = set()
            case ["untouched", stamp]:
                untouched.add(stamp.partition(" ./")[2])
            case ["holds", entry] if entry[65:] in untouched:
                held[entry[:64]] = f"{folder}/{entry[65:]}"
    return held, free_bytes
