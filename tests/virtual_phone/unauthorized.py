"""A phone whose owner never taps "Allow". Debian's adbd cannot play it: it asks for no key."""

import os
import socket
import struct

_HEADER = struct.Struct("<4s5I")  # command, two arguments, length, checksum, the command inverted
_TOKEN, _PUBLIC_KEY = 1, 3


def refuse_every_key(connection: socket.socket) -> None:
    with connection.makefile("rb") as stream:
        while len(header := stream.read(_HEADER.size)) == _HEADER.size:
            command, kind, _, length, _, _ = _HEADER.unpack(header)
            stream.read(length)
            # The public key is the server's last offer: here a phone shows its dialog and goes quiet.
            if (command, kind) != (b"AUTH", _PUBLIC_KEY):
                connection.sendall(_challenge())


def _challenge() -> bytes:
    token = os.urandom(20)
    magic = int.from_bytes(b"AUTH", "little") ^ 0xFFFFFFFF
    return _HEADER.pack(b"AUTH", _TOKEN, 0, len(token), sum(token), magic) + token
