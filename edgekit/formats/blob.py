"""Bytes known by their SHA-256."""

import hashlib
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from edgekit.errors import UsageError


@dataclass(frozen=True)
class Blob:
    source: Path | bytes
    size: int
    sha256: str

    @classmethod
    def of(cls, source: Path | bytes) -> "Blob":
        digest, size = hashlib.sha256(), 0
        for chunk in _read(source):
            digest.update(chunk)
            size += len(chunk)
        return cls(source, size, digest.hexdigest())

    def chunks(self) -> Iterator[bytes]:
        """The content; it raises before it ends if the file is no longer what was hashed."""
        digest = hashlib.sha256()
        for chunk in _read(self.source):
            digest.update(chunk)
            yield chunk
        if digest.hexdigest() != self.sha256:
            raise UsageError(
                f"{self.source!s} changed while it was being sent.", "Try again once it is written."
            )


def _read(source: Path | bytes) -> Iterator[bytes]:
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            while chunk := file.read(1 << 20):
                yield chunk
    except OSError as problem:
        raise UsageError(f"Cannot read {source!s}: {problem.strerror}.", "Check the path.") from None
