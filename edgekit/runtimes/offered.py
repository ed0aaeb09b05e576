"""The libraries that the user offers with `--libs`: a file, a folder, an SDK tree or an archive."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from edgekit.errors import UsageError
from edgekit.formats import archive

_LIBRARY = re.compile(r"(?!\._)(?!.*\.cpython-)[^\\:]+\.so(\.\d+)*")
MAX_FILES = 500_000


@dataclass(frozen=True)
class Offer:
    origin: Path
    """What was given with `--libs`."""
    member: PurePosixPath
    """Its path within that."""

    @property
    def name(self) -> str:
        return self.member.name

    @property
    def is_alone(self) -> bool:
        return not self.origin.is_dir() and not archive.is_archive(self.origin)

    def path(self, scratch: Path) -> Path:
        """A real file with its content; an archive's member is unpacked for this."""
        if self.origin.is_dir():
            return self.origin / self.member
        if self.is_alone:
            return self.origin
        target = scratch / hashlib.sha256(os.fsencode(str(self))).hexdigest()[:16] / self.name
        archive.extract(self.origin, lambda name: target if PurePosixPath(name) == self.member else None)
        return target

    def __str__(self) -> str:
        return str(self.origin) if self.is_alone else f"{self.origin}/{self.member}"


def offers_in(origin: Path) -> list[Offer]:
    if not origin.exists():
        raise UsageError(f"{origin}, given as libraries, does not exist.", "Check the path.")
    if origin.is_dir():
        members = _walk(origin)
    elif archive.is_archive(origin):
        members = archive.names(origin)
    else:
        return [Offer(origin, PurePosixPath(origin.name))]
    paths = map(PurePosixPath, sorted(members))
    return [Offer(origin, path) for path in paths if _LIBRARY.fullmatch(path.name)]


def _walk(folder: Path) -> list[str]:
    found: list[str] = []
    for parent, _, names in os.walk(folder):
        found += (Path(parent, name).relative_to(folder).as_posix() for name in names)
        if len(found) > MAX_FILES:
            raise UsageError(
                f"{folder} holds more than {MAX_FILES:,} files.", "Give the folder with the libraries."
            )
    return found
