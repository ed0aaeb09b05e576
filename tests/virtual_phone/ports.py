"""Ports for programs that must be told a number, in a namespace that several test workers share."""

import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager

LOOPBACK = "127.0.0.1"
_BELOW_EPHEMERAL = range(10_000, 32_768)


@contextmanager
def reserved_port() -> Iterator[int]:
    """A port that stays ours even while nothing listens on it: the claim is an abstract socket's name."""
    # Not the shared generator: a test may have seeded that.
    pick = random.SystemRandom().choice
    with socket.socket(socket.AF_UNIX) as claim:
        while True:
            port = pick(_BELOW_EPHEMERAL)
            try:
                claim.bind(f"\0virtual-phone-port-{port}")
            except OSError:
                continue
            break
        yield port


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
