"""A device behind the adb server: the shell v2 and sync framings."""

import contextlib
import struct
import time
from collections.abc import Callable, Iterable, Iterator

from edgekit.deadline import Cancelled, Deadline
from edgekit.errors import EdgekitError, FarmError
from edgekit.transport.device import (
    HEARTBEAT_SECONDS,
    WIND_DOWN_SECONDS,
    Capture,
    Completed,
    DeviceLost,
    Upload,
    file_error,
)
from edgekit.transport.server import AdbServer
from edgekit.transport.wire import Refused, Wire

_PACKET = struct.Struct("<BI")
_STDIN, _STDOUT, _STDERR, _EXIT, _CLOSE_STDIN = range(5)
_MAX_PACKET = 1 << 20

_FRAME = struct.Struct("<4sI")
_MAX_FRAME = 1 << 16
_UNACKNOWLEDGED_FILES = 64
_STALLED_SECONDS = 60


class AdbDevice:
    def __init__(self, server: AdbServer, serial: str) -> None:
        self.server = server
        self.serial = serial

    def shell(self, command: str, deadline: Deadline, stdin: bytes | None = None) -> Completed:
        with self._service(f"shell,v2,raw:{command}", deadline) as wire:
            if stdin is None:
                wire.on_wait = _heartbeat(wire)
            else:
                packets = (_packet(_STDIN, part) for part in _parts(stdin))
                wire.send(b"".join(packets) + _packet(_CLOSE_STDIN))
            try:
                return _read_until_exit(wire)
            except (Cancelled, TimeoutError):
                # Wait for the command to notice, so that nothing is running by the time we return.
                wire.deadline, wire.on_wait = Deadline(WIND_DOWN_SECONDS), lambda: None
                with contextlib.suppress(OSError):
                    wire.send(_packet(_CLOSE_STDIN))
                    _read_until_exit(wire)
                raise

    def push(self, uploads: Iterable[Upload], deadline: Deadline) -> None:
        with self._sync(deadline) as wire:
            pending = 0
            try:
                for upload in uploads:
                    wire.send(_frame(b"SEND", f"{upload.path},{0o100000 | upload.mode}".encode()))
                    for chunk in upload.chunks:
                        wire.send(b"".join(_frame(b"DATA", part) for part in _parts(chunk)))
                    wire.send(_FRAME.pack(b"DONE", int(time.time())))
                    pending += 1
                    if pending > _UNACKNOWLEDGED_FILES:
                        _read_frame(wire)
                        pending -= 1
            except ConnectionError:
                pending += 1  # adbd hangs up after a failure, and its reason is still there to read
            for _ in range(pending):
                _read_frame(wire)

    def pull(self, path: str, write: Callable[[bytes], object], deadline: Deadline) -> bool:
        with self._sync(deadline) as wire:
            wire.send(_frame(b"RECV", path.encode()))
            try:
                while (data := _read_frame(wire)) is not None:
                    write(data)
            except Refused as refusal:
                if "No such file" in str(refusal):
                    return False
                raise
        return True

    @contextlib.contextmanager
    def _sync(self, deadline: Deadline) -> Iterator[Wire]:
        with self._service("sync:", deadline) as wire:
            wire.silence_limit = _STALLED_SECONDS
            try:
                yield wire
            except Refused as refusal:
                raise file_error(self.serial, str(refusal)) from None

    @contextlib.contextmanager
    def _service(self, name: str, deadline: Deadline) -> Iterator[Wire]:
        try:
            wire = self.server.connect(deadline)
        except OSError as problem:
            raise DeviceLost(self.serial, f"the adb server is out of reach ({problem})") from None
        try:
            with wire:
                wire.request(f"host:transport:{self.serial}")
                wire.request(name)
                yield wire
        except Refused as refusal:
            raise self._explain(str(refusal), deadline) from None
        except (ConnectionError, TimeoutError) as problem:
            raise DeviceLost(self.serial, problem) from None

    def _explain(self, refusal: str, deadline: Deadline) -> EdgekitError:
        if refusal.startswith("more than one"):
            return FarmError(
                "no-device", f"Several devices have the serial {self.serial}.", "Unplug all but one."
            )
        with contextlib.suppress(OSError, Refused), self.server.connect(deadline) as wire:
            wire.request(f"host-serial:{self.serial}:features")
            if "shell_v2" not in wire.receive_text().split(","):
                message = f"The adbd of {self.serial} is too old: it lacks shell_v2."
                return EdgekitError(
                    "wrong-platform", message, "Use a device with Android 7 (API 24) or later."
                )
        return DeviceLost(self.serial, refusal.partition("\n")[0].rstrip("."))


def _parts(data: bytes) -> Iterator[bytes]:
    return (data[start : start + _MAX_FRAME] for start in range(0, len(data), _MAX_FRAME))


def _packet(kind: int, data: bytes = b"") -> bytes:
    return _PACKET.pack(kind, len(data)) + data


def _heartbeat(wire: Wire) -> Callable[[], None]:
    last = time.monotonic()

    def beat() -> None:
        nonlocal last
        if time.monotonic() - last > HEARTBEAT_SECONDS:
            last = time.monotonic()
            with contextlib.suppress(ConnectionError):  # the command may just have ended; reading will tell
                wire.send(_packet(_STDIN, b"\n"))

    return beat


def _read_until_exit(wire: Wire) -> Completed:
    streams = {_STDOUT: Capture(), _STDERR: Capture()}
    while True:
        kind, size = _PACKET.unpack(wire.receive(_PACKET.size))
        if size > _MAX_PACKET:
            raise ConnectionError("it sent a malformed packet")
        data = wire.receive(size)
        if kind == _EXIT and data:
            return Completed(data[0], streams[_STDOUT].text(), streams[_STDERR].text())
        if kind in streams:
            streams[kind].add(data)


def _frame(kind: bytes, data: bytes) -> bytes:
    return _FRAME.pack(kind, len(data)) + data


def _read_frame(wire: Wire) -> bytes | None:
    """A DATA frame's bytes, or None for OKAY and DONE."""
    kind, size = _FRAME.unpack(wire.receive(_FRAME.size))
    if kind in (b"OKAY", b"DONE"):
        return None
    if kind not in (b"DATA", b"FAIL") or size > _MAX_FRAME:
        raise ConnectionError("it sent a malformed frame")
    data = wire.receive(size)
    if kind == b"FAIL":
        raise Refused(data.decode(errors="replace"))
    return data
