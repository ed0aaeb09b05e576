"""Each ELF file is parsed once: what was read is kept in the cache folder, under the content's hash."""

import contextlib
import secrets
from pathlib import Path

import msgspec

from edgekit.formats.blob import Blob
from edgekit.formats.elf import BadElf, Elf, read_elf
from edgekit.resources import cache_folder

FORMAT = 1
"""Raise it whenever `read_elf` would give another answer for the same file."""


def inspect(blob: Blob) -> Elf | str:
    """The file, or what is wrong with it."""
    return recall(blob.sha256) or remember(blob.sha256, Path(str(blob.source)))


def recall(key: str) -> Elf | str | None:
    try:
        found: Elf | str = msgspec.msgpack.decode(_entry(key).read_bytes(), type=Elf | str)
    except (OSError, ValueError, msgspec.DecodeError):
        return None
    return found


def remember(key: str, path: Path) -> Elf | str:
    found: Elf | str
    try:
        found = read_elf(path)
    except BadElf as problem:
        found = str(problem)
    except OSError as problem:
        return f"cannot be read: {problem.strerror}"
    partial = _entry(f".{secrets.token_hex(8)}")
    with contextlib.suppress(OSError):  # without a cache it is only slower
        partial.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(msgspec.msgpack.encode(found))
        partial.replace(_entry(key))
    return found


def _entry(key: str) -> Path:
    return cache_folder() / f"elf-{FORMAT}" / key
