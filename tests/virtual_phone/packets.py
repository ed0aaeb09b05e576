"""The packets between the adb server and a phone, for the phones that Debian's adbd cannot play."""

import socket
import struct
from collections.abc import Iterator

_HEADER = struct.Struct("<4s5I")  # command, two arguments, length, checksum, the command inverted


def packets(connection: socket.socket) -> Iterator[tuple[bytes, int]]:
    """The command and the first argument of each."""
    with connection.makefile("rb") as stream:
        while len(header := stream.read(_HEADER.size)) == _HEADER.size:
            command, first, _, length, _, _ = _HEADER.unpack(header)
            stream.read(length)
            yield command, first


def packet(command: bytes, first: int, second: int, data: bytes = b"") -> bytes:
    magic = int.from_bytes(command, "little") ^ 0xFFFFFFFF
    return _HEADER.pack(command, first, second, len(data), sum(data), magic) + data
