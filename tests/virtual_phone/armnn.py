"""Arm NN as two Debian releases ship it, and a C++ compiler for its adapter. None of it is installed."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from .apt import Apt
from .parts import USERLAND, cached

_HEADERS = ("libarmnn-dev", "libarmnntfliteparser-dev")
_RELEASES = {
    "20.08": ("bookworm", "libarmnn22 libarmnntfliteparser22 libarmnn-cpuref-backend22 libflatbuffers2"),
    "23.08": ("trixie", "libarmnn33t64 libarmnntfliteparser24t64 libarmnn-cpuref-backend33 libflatbuffers23.5.26"),
}
_COMPILER = ("g++-12",)


@dataclass(frozen=True)
class ArmNN:
    sdk: Path
    """Headers and libraries, as a user would pass them with --libs."""
    userland: Path
    """For a phone that has the C library which they were built for."""
    compiler: str
    """A value for CXX."""


def armnn(version: str = "20.08") -> ArmNN:
    folder = cached((_HEADERS, _RELEASES, _COMPILER, USERLAND), _fetch)
    tools = folder / "compiler"
    compiler = ["env", f"LD_LIBRARY_PATH={tools}/usr/lib/x86_64-linux-gnu", f"{tools}/usr/bin/g++-12"]
    compiler += [f"--sysroot={tools}", f"-B{tools}/usr/bin"]
    return ArmNN(folder / version / "sdk", folder / version / "userland", shlex.join(compiler))


def _fetch(trees: Path, scratch: Path) -> None:
    for version, (release, libraries) in _RELEASES.items():
        apt = Apt(scratch / release, release)
        (trees / version).mkdir(parents=True)
        apt.unpack([*_HEADERS, *libraries.split()], trees / version / "sdk")
        apt.unpack(apt.with_dependencies(USERLAND), trees / version / "userland")
        if release == "bookworm":
            apt.unpack(apt.with_dependencies(_COMPILER), trees / "compiler")
        else:
            # Later releases have these under /usr only, and leave the links to the installer.
            for name in ("bin", "lib", "lib64"):
                (trees / version / "userland" / name).symlink_to(f"usr/{name}")
