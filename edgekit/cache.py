"""What is kept in the cache folder only to save time. Where that cannot be read or written, work is done anew."""

import contextlib
import hashlib
import os
import shutil
import time
from functools import cache
from pathlib import Path

from edgekit.resources import cache_folder

_KEPT_DAYS = 30


def recall(kind: str, key: str) -> bytes | None:
    """`kind` is a folder, with the version of its format in its name."""
    try:
        return _entry(kind, key).read_bytes()
    except OSError:
        return None


def keep(kind: str, key: str, data: bytes) -> None:
    entry = _entry(kind, key)
    unfinished = entry.with_suffix(f".{os.urandom(8).hex()}")
    with contextlib.suppress(OSError):
        sweep(entry.parent, _KEPT_DAYS)
        entry.parent.mkdir(parents=True, exist_ok=True)
        unfinished.write_bytes(data)
        unfinished.replace(entry)


def forget(kind: str, key: str | None = None) -> None:
    """One entry, or all of that kind."""
    with contextlib.suppress(OSError):
        shutil.rmtree(cache_folder() / kind) if key is None else _entry(kind, key).unlink()


def edition(*files: str | Path | None) -> str:
    """A key that changes when any of these files of edgekit's own does."""
    return repr([(file, (status := Path(file).stat()).st_size, status.st_mtime_ns) for file in files if file])


@cache
def sweep(folder: Path, days: int) -> None:
    """Removes what has lain in the folder for longer; once for each process."""
    for path in folder.glob("*"):
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > days * 86400:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def name_for(key: str) -> str:
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()[:32]


def _entry(kind: str, key: str) -> Path:
    return cache_folder() / kind / name_for(key)
