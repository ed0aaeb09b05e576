"""The adbd of Android 6 and of many boards, as far as its greeting: no shell v2, and packets of 4,096 bytes."""

import socket

from .packets import packet, packets

_VERSION, _MAX_PAYLOAD = 0x01000000, 4096


def refuse_every_service(connection: socket.socket) -> None:
    for command, sender in packets(connection):
        if command == b"CNXN":
            connection.sendall(packet(b"CNXN", _VERSION, _MAX_PAYLOAD, b"device::\0"))
        elif command == b"OPEN":
            connection.sendall(packet(b"CLSE", 0, sender))
