"""Takes single files out of zips (so also wheels, AARs and APKs) and tars. A member's path is never used
as a path, so an archive cannot write outside its folder."""

import contextlib
import errno
import lzma
import secrets
import shutil
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from edgekit.errors import EdgekitError, FarmError

MAX_MEMBERS = 200_000
MAX_MEMBER_BYTES = 2 << 30
MAX_EXTRACTED_BYTES = 8 << 30
MAX_RATIO, SPARE_BYTES = 50, 64 << 20  # real libraries pack to a third, and zeros to a thousandth


class Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes] | None]


class BadArchive(EdgekitError):
    def __init__(self, path: Path, problem: object) -> None:
        super().__init__("bad-archive", f"Cannot unpack {path}: {problem}.", "Download or pack it again.")


def is_archive(path: Path) -> bool:
    """By its name, so that a damaged one is reported as such."""
    return path.suffix.lower() in (
        ".zip",
        ".whl",
        ".aar",
        ".apk",
        ".aab",
        ".jar",
        ".tar",
        ".tgz",
        ".gz",
        ".xz",
        ".bz2",
    )


def names(path: Path) -> list[str]:
    with _members(path) as members:
        return [member.name for member in members]


def extract(path: Path, target_of: Callable[[str], Path | None]) -> None:
    """Writes each member for whose name there is a target."""
    total, limit = 0, min(MAX_EXTRACTED_BYTES, SPARE_BYTES + MAX_RATIO * path.stat().st_size)
    with _members(path) as members:
        for member in members:
            if not (target := target_of(member.name)):
                continue
            total += member.size
            if member.size > MAX_MEMBER_BYTES or total > limit:
                raise BadArchive(path, f"{member.name} would take more space than any set of libraries")
            if source := member.open():
                target.parent.mkdir(parents=True, exist_ok=True)
                unfinished = target.with_name(f".{secrets.token_hex(8)}")  # never taken for the whole
                with source, unfinished.open("wb") as file:
                    shutil.copyfileobj(source, file, 1 << 20)
                unfinished.replace(target)


@contextlib.contextmanager
def _members(path: Path) -> Iterator[Iterator[Member]]:
    def limited(members: Iterator[Member]) -> Iterator[Member]:
        for count, member in enumerate(members):
            if count == MAX_MEMBERS:
                raise BadArchive(path, f"it has more than {MAX_MEMBERS:,} files")
            yield member._replace(name=member.name.replace("\\", "/").removeprefix("./"))

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as zipped:
                files = (
                    each
                    for each in zipped.infolist()
                    if not each.is_dir() and not stat.S_ISLNK(each.external_attr >> 16)
                )
                yield limited(
                    Member(each.filename, each.file_size, partial(zipped.open, each)) for each in files
                )
        else:
            with tarfile.open(path) as tar:
                entries = (each for each in tar if each.isfile())
                yield limited(
                    Member(each.name, each.size, partial(tar.extractfile, each)) for each in entries
                )
    except tarfile.ReadError:
        raise BadArchive(path, "it is truncated, or is neither a zip nor a tar") from None
    except (
        zipfile.BadZipFile,
        tarfile.TarError,
        zlib.error,
        lzma.LZMAError,
        struct.error,
        ValueError,
        IndexError,
        EOFError,
        NotImplementedError,
        RuntimeError,
    ) as problem:
        raise BadArchive(path, problem) from None
    except OSError as problem:
        if problem.errno in (errno.ENOSPC, errno.EDQUOT):
            raise FarmError("host-files", f"There is no room to unpack {path}.", "Free some space.") from None
        raise BadArchive(path, problem.strerror or problem) from None
