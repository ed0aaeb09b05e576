"""A connection to the adb server on which no call outlasts its deadline."""

import socket
from collections.abc import Callable
from typing import Self

from edgekit.deadline import TICK, Deadline


class Refused(Exception):
    """The server or the device answered FAIL; the message is its reason."""


class Wire:
    def __init__(self, connection: socket.socket, deadline: Deadline) -> None:
        self.deadline = deadline
        self.on_wait: Callable[[], None] = lambda: None
        self.silence_limit = float("inf")
        """How many seconds may pass with no byte moving."""
        self._socket = connection
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.settimeout(TICK)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def request(self, service: str) -> None:
        text = service.encode(errors="surrogateescape")
        if len(text) > 0xFFFF:
            raise ValueError("an adb request holds at most 65,535 bytes")
        self.send(b"%04x" % len(text) + text)
        answer = self.receive(4)
        if answer == b"FAIL":
            raise Refused(self.receive_text())
        if answer != b"OKAY":
            raise ConnectionError("the answer was not an adb server's")

    def receive_text(self) -> str:
        try:
            size = int(self.receive(4), 16)
        except ValueError:
            raise ConnectionError("the answer was not an adb server's") from None
        return self.receive(size).decode(errors="replace")

    def send(self, data: bytes) -> None:
        self._move(memoryview(data), self._socket.send, lambda: None)

    def receive(self, size: int) -> bytes:
        data = bytearray(size)
        self._move(memoryview(data), self._socket.recv_into, self.on_wait)
        return bytes(data)

    def _move(self, rest: memoryview, step: Callable[[memoryview], int], between: Callable[[], None]) -> None:
        silent = 0.0
        while rest:
            self.deadline.check()
            between()
            try:
                moved = step(rest)
            except TimeoutError:
                silent += TICK
                if silent > self.silence_limit:
                    raise TimeoutError(f"nothing moved for {self.silence_limit:.0f} s") from None
                continue
            if not moved:
                raise ConnectionError("the connection closed")
            rest, silent = rest[moved:], 0.0
