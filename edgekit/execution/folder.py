"""The `--out` folder. Names come from users and devices, so none is used as a path as it is."""

import contextlib
import re
import secrets
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from edgekit.errors import FarmError, UsageError
from edgekit.formats.tensors import Array
from edgekit.resources import PREVIOUS, RESULTS

JOURNAL = "finished.json"
REPORTS = (RESULTS, "junit.xml", "summary.md", "report.html")
_OURS = "|".join(map(re.escape, (*REPORTS, PREVIOUS, JOURNAL, "inputs")))
_RESERVED = re.compile(rf"(?i)(con|prn|aux|nul|com\d|lpt\d|{_OURS})(\..*)?")  # the first are Windows's


class OutFolder:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._names: dict[tuple[Path, str], str] = {}
        self._taken: set[tuple[Path, str]] = set()
        self._lock = threading.Lock()
        if (nearest := next(each for each in (self.root, *self.root.parents) if each.exists())).is_file():
            raise UsageError(
                f"{nearest} is a file, so {root} cannot hold the results.", "Give another --out."
            )

    def place(self, parent: Path, name: str) -> Path:
        """A path for this name below the parent that no other name gets, even where case is ignored."""
        with self._lock:
            if (parent, name) not in self._names:
                stem = safe = re.sub(r"[^\w.+=-]+", "_", name)[:60].strip("._") or "_"
                count = 1
                while (parent, safe.casefold()) in self._taken or _RESERVED.fullmatch(safe):
                    count += 1
                    safe = f"{count}-{stem}"
                self._names[parent, name] = safe
                self._taken.add((parent, safe.casefold()))
            return parent / self._names[parent, name]

    def device(self, serial: str) -> Path:
        return self.place(self.root, serial)

    def write(self, path: Path, data: bytes | str) -> str:
        """Gives the path as the results spell it."""
        with self._replacing(path) as file:
            file.write(data.encode(errors="replace") if isinstance(data, str) else data)
        return self.relative(path)

    def write_tensor(self, parent: Path, name: str, array: Array) -> str:
        path = Path(f"{self.place(parent, name)}.npy")
        with self._replacing(path) as file:
            np.save(file, array)
        return self.relative(path)

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def move(self, path: Path, target: Path) -> None:
        with _failures(target):
            path.replace(target)

    def remove(self, path: Path) -> None:
        with _failures(path):
            path.unlink(missing_ok=True)

    @contextlib.contextmanager
    def _replacing(self, path: Path) -> Iterator[IO[bytes]]:
        partial = path.with_name(f".{secrets.token_hex(4)}.part")
        try:
            with _failures(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                with partial.open("wb") as file:
                    yield file
                partial.replace(path)
        except BaseException:
            with contextlib.suppress(OSError):
                partial.unlink()
            raise


@contextlib.contextmanager
def _failures(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as problem:
        fix = "Free some space, or give another --out."
        raise FarmError("host-files", f"Cannot write {path}: {problem.strerror or problem}.", fix) from None
