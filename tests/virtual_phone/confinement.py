"""Namespaces for the bench. Debian's adbd asks for no key and listens on every address, vsock included."""

import shutil
import socket
import sys
from collections.abc import Sequence
from pathlib import Path

from .errors import BenchError

_INIT = Path(__file__).with_name("namespace_init.py")
CABLE_PREFIX = "bench-"
"""Of the interfaces that lead to a host, whose namespaces lie inside these."""


def confined_command(argv: Sequence[str | Path]) -> list[str]:
    """`argv` with only loopback for a network and no vsock. Whatever it starts ends when it does."""
    unshare = shutil.which("unshare")
    if unshare is None:
        raise BenchError("The bench needs `unshare`: install util-linux.")
    namespaces = ("--user", "--map-root-user", "--net", "--pid", "--mount")
    return [unshare, *namespaces, sys.executable, "-I", str(_INIT), *map(str, argv)]


def is_confined() -> bool:
    interfaces = [name for _, name in socket.if_nameindex() if not name.startswith(CABLE_PREFIX)]
    return interfaces == ["lo"] and _under_our_init() and _vsock_is_denied()


def _under_our_init() -> bool:
    try:
        return _INIT.name.encode() in Path("/proc/1/cmdline").read_bytes()
    except OSError:  # /proc can be mounted so that it hides other users' processes
        return False


def _vsock_is_denied() -> bool:
    try:
        socket.socket(socket.AF_VSOCK).close()
    except OSError as error:
        return isinstance(error, PermissionError)
    return False
