"""What a shared library is built for, and what it needs."""

import struct
from dataclasses import dataclass
from pathlib import Path

_CPUS = {
    "EM_AARCH64": "aarch64",
    "EM_X86_64": "x86_64",
    "EM_QDSP6": "hexagon",
    "EM_ARM": "arm",
    "EM_386": "x86",
}


@dataclass(frozen=True)
class Elf:
    cpu: str
    needed: tuple[str, ...]

    @property
    def system(self) -> str | None:
        """`android` or `linux`, by the C library that it names; None if it names none."""
        if any(
            name.startswith(("libc.so.", "libm.so.", "libstdc++.so.", "ld-linux")) for name in self.needed
        ):
            return "linux"
        return "android" if {"libc.so", "libm.so", "libdl.so", "liblog.so"} & set(self.needed) else None

    def fits(self, platform: str) -> bool:
        """Hexagon files are for the NPU beside any CPU."""
        system, _, cpu = platform.replace("arm64", "aarch64").partition("-")
        return self.cpu == "hexagon" or (self.cpu == cpu and self.system in (None, system))

    def __str__(self) -> str:
        return (
            f"{self.system}-{self.cpu}".replace("android-aarch64", "android-arm64")
            if self.system
            else self.cpu
        )


def read_elf(path: Path) -> Elf | None:
    """None if it is not an ELF file, or is too damaged to read."""
    from elftools.common.exceptions import ELFError  # late, because it is slow
    from elftools.elf.dynamic import DynamicSegment
    from elftools.elf.elffile import ELFFile

    try:
        with path.open("rb") as file:
            elf = ELFFile(file)
            dynamic = [each for each in elf.iter_segments() if isinstance(each, DynamicSegment)]
            needed = tuple(
                vars(tag)["needed"] for segment in dynamic for tag in segment.iter_tags("DT_NEEDED")
            )
            return Elf(_CPUS.get(elf["e_machine"], str(elf["e_machine"])), needed)
    except (ELFError, OSError, ValueError, OverflowError, struct.error):
        return None
