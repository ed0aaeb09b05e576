"""The hashes of files on this computer, kept in the cache folder for as long as each file is untouched."""

import contextlib
import hashlib
import os
import shutil
import sys
import time
from pathlib import Path
from typing import BinaryIO

from edgekit.resources import cache_folder, sweep

_FOLDER = "file-hashes-1"
_MIN_BYTES = 64 << 10  # a smaller file is hashed as fast as it is looked up
_KEPT_DAYS = 30
# Large, because a thread that hashes beside a busy one waits for Python's lock after each read.
_READ_BYTES = 8 << 20


def digest(file: BinaryIO) -> tuple[int, str]:
    """The size and the SHA-256."""
    sha256, size = hashlib.sha256(), 0
    while chunk := file.read(_READ_BYTES):
        sha256.update(chunk)
        size += len(chunk)
    return size, sha256.hexdigest()


def remembered_digest(path: Path, file: BinaryIO) -> tuple[int, str]:
    status, entry = os.fstat(file.fileno()), _entry(path)
    if status.st_size < _MIN_BYTES or not (before := stamp(status)):
        return digest(file)
    with contextlib.suppress(OSError):
        known, _, sha256 = entry.read_text("ascii", "replace").rpartition(" ")
        if known == before and len(sha256) == 64:
            return status.st_size, sha256
    size, sha256 = digest(file)
    if stamp(os.fstat(file.fileno())) == before and size == status.st_size:
        with contextlib.suppress(OSError):  # without a cache it is only slower
            sweep(entry.parent, _KEPT_DAYS)
            entry.parent.mkdir(parents=True, exist_ok=True)
            unfinished = entry.with_suffix(f".{os.urandom(8).hex()}")
            unfinished.write_text(f"{before} {sha256}")
            unfinished.replace(entry)
    return size, sha256


def stamp(status: os.stat_result) -> str | None:
    """Text that no edit of the file leaves the same, because the change time cannot be set. There is none
    for a file so new that a second edit could fall in the same tick of its file system's clock, nor on
    Windows, where Python gives the time of creation in place of the change time."""
    tick_ns = 2_000_000_000 if status.st_ctime_ns % 10_000_000 == 0 else 20_000_000
    if sys.platform == "win32" or time.time_ns() - status.st_ctime_ns < tick_ns:
        return None
    return f"{status.st_dev}-{status.st_ino}-{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"


def forget(path: Path) -> None:
    with contextlib.suppress(OSError):
        _entry(path).unlink()


def forget_all() -> None:
    shutil.rmtree(cache_folder() / _FOLDER, ignore_errors=True)


def _entry(path: Path) -> Path:
    return cache_folder() / _FOLDER / hashlib.sha256(os.fsencode(path.absolute())).hexdigest()[:32]
