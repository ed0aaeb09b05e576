"""A phone whose owner never taps "Allow". Debian's adbd cannot play it: it asks for no key."""

import os
import socket

from .packets import packet, packets

_TOKEN, _PUBLIC_KEY = 1, 3


def refuse_every_key(connection: socket.socket) -> None:
    for offer in packets(connection):
        # The public key is the server's last offer: here a phone shows its dialog and goes quiet.
        if offer != (b"AUTH", _PUBLIC_KEY):
            connection.sendall(packet(b"AUTH", _TOKEN, 0, os.urandom(20)))
