"""This computer as a device."""

import contextlib
import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from edgekit.deadline import TICK, Deadline
from edgekit.errors import UsageError
from edgekit.resources import cache_folder
from edgekit.transport.device import (
    HEARTBEAT_SECONDS,
    WIND_DOWN_SECONDS,
    Capture,
    Completed,
    DeviceLost,
    Upload,
    file_error,
)

LOCAL = "local"


class LocalDevice:
    serial = LOCAL

    def __init__(self) -> None:
        if not sys.platform.startswith("linux"):
            system = {"darwin": "macOS", "win32": "Windows"}.get(sys.platform, sys.platform)
            raise UsageError(
                f"The device `local` needs Linux, and this computer runs {system}.",
                "Attach a phone or start an Android emulator; `edgekit devices` lists them.",
            )

    def shell(self, command: str, deadline: Deadline, stdin: bytes | None = None) -> Completed:
        process = subprocess.Popen(
            ["/bin/sh", "-c", command],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"EDGEKIT_CACHE": str(cache_folder())},
            start_new_session=True,
        )
        with process, self._failures():
            try:
                return _converse(process, deadline, stdin)
            finally:
                _end(process)

    def push(self, uploads: Iterable[Upload], deadline: Deadline) -> None:
        with self._failures():
            for upload in uploads:
                with Path(upload.path).open("wb") as file:
                    for chunk in upload.chunks:
                        deadline.check()
                        file.write(chunk)
                Path(upload.path).chmod(upload.mode)

    def pull(self, path: str, write: Callable[[bytes], object], deadline: Deadline) -> bool:
        if not Path(path).is_file():
            return False
        with self._failures(), Path(path).open("rb") as file:
            while chunk := file.read(1 << 20):
                deadline.check()
                write(chunk)
        return True

    @contextlib.contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError as problem:
            raise DeviceLost(self.serial, problem) from None
        except OSError as problem:
            raise file_error(self.serial, str(problem)) from None


def _converse(process: "subprocess.Popen[bytes]", deadline: Deadline, stdin: bytes | None) -> Completed:
    assert process.stdin and process.stdout and process.stderr
    stdout, stderr = Capture(), Capture()
    if stdin is not None:
        with contextlib.suppress(BrokenPipeError), open(process.stdin.fileno(), "wb", closefd=False) as pipe:
            pipe.write(stdin)
        process.stdin.close()
    beat = time.monotonic()
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ, stdout)
        selector.register(process.stderr, selectors.EVENT_READ, stderr)
        while selector.get_map():
            deadline.check()
            if stdin is None and time.monotonic() - beat > HEARTBEAT_SECONDS:
                beat = time.monotonic()
                with contextlib.suppress(BrokenPipeError):
                    process.stdin.write(b"\n")
            for key, _ in selector.select(TICK):
                if data := os.read(key.fd, 1 << 16):
                    key.data.add(data)
                else:
                    selector.unregister(key.fileobj)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(WIND_DOWN_SECONDS)
    status = process.returncode if process.returncode is not None else -signal.SIGKILL
    return Completed(status if status >= 0 else 128 - status, stdout.text(), stderr.text())


def _end(process: "subprocess.Popen[bytes]") -> None:
    assert process.stdin
    process.stdin.close()
    try:
        process.wait(WIND_DOWN_SECONDS)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
