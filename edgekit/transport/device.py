"""What edgekit needs of a device: a shell, and files in both directions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

from edgekit.deadline import Deadline
from edgekit.errors import EdgekitError, FarmError

MAX_OUTPUT = 8 << 20
HEARTBEAT_SECONDS = 1.0
WIND_DOWN_SECONDS = 4.0
"""How long a command gets to end by itself once its input has been closed."""


@dataclass(frozen=True)
class Completed:
    status: int
    stdout: str
    stderr: str


@dataclass(frozen=True)
class Upload:
    path: str
    chunks: Iterable[bytes]
    mode: int = 0o644


class Device(Protocol):
    """Each method raises DeviceLost when the link fails or the deadline passes."""

    serial: str

    def shell(self, command: str, deadline: Deadline, stdin: bytes | None = None) -> Completed:
        """Runs a command. Without `stdin` its input is a lifeline: a byte every second for as long as
        the caller waits, and closed when the caller gives up."""

    def push(self, uploads: Iterable[Upload], deadline: Deadline) -> None:
        """Writes files into folders that exist."""

    def pull(self, path: str, write: Callable[[bytes], object], deadline: Deadline) -> bool:
        """Reads a file; False if there is none."""


class DeviceLost(FarmError):
    def __init__(self, serial: str, cause: object) -> None:
        fix = "Check its cable or network and `edgekit devices`, then try again."
        super().__init__("device-lost", f"Lost {serial}: {cause}.", fix)


def file_error(serial: str, cause: str) -> EdgekitError:
    """What it means when a device could not write or read one of edgekit's files."""
    if "No space left" in cause or "quota exceeded" in cause:
        fix = "Free some space on it; `edgekit clean` removes what edgekit put there."
        return FarmError("no-space", f"The disk of {serial} is full.", fix, cause)
    fix = "Check that the shell user can write to /data/local/tmp; `edgekit clean` starts afresh."
    return FarmError("device-files", f"{serial} could not handle edgekit's files: {cause}", fix)


def run_script(device: Device, script: str, deadline: Deadline) -> Completed:
    """Runs a script of any length. The braces make the shell read all of it before it runs any, so a
    link that breaks half-way runs nothing."""
    return device.shell("sh", deadline, f"{{\n{script}\n}} </dev/null\n".encode(errors="surrogateescape"))


class Capture:
    """A stream's start and end; the middle is dropped once it passes MAX_OUTPUT."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        self._data += data
        if (excess := len(self._data) - MAX_OUTPUT) > MAX_OUTPUT // 2:
            del self._data[MAX_OUTPUT // 2 : MAX_OUTPUT // 2 + excess]
            self._dropped += excess

    def text(self) -> str:
        gap = f"\n[edgekit left out {self._dropped} bytes here]\n".encode() if self._dropped else b""
        return (self._data[: MAX_OUTPUT // 2] + gap + self._data[MAX_OUTPUT // 2 :]).decode(errors="replace")
