"""What an ELF file is built for, what it needs and what it offers.

pyelftools reads the headers. The symbols are read with numpy: one runtime has 75,000, and a Python object
for each would take many times longer than hashing the file.
"""

import mmap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, cast
from zlib import crc32

import numpy as np
from msgspec import Struct

from edgekit.formats.qnn_file import BUILD_ID

MAGIC = b"\x7fELF"
NOT_ELF = "is not an ELF file"
Trait = Literal[
    "text_relocations",
    "writable_code",
    "no_sections",
    "no_hash",
    "fixed_address",
    "thread_local",
    "underaligned_thread_local",
    "relr",
    "android_relr",
    "global",
]
_CPUS = {
    "EM_AARCH64": "aarch64",
    "EM_X86_64": "x86_64",
    "EM_QDSP6": "hexagon",
    "EM_ARM": "arm",
    "EM_386": "x86",
}
_GLIBC = ("libc", "libm", "libdl", "librt", "libpthread", "libstdc++", "libgcc_s")
_SYMBOL = {
    32: {"names": ["name", "info", "section"], "offsets": [0, 12, 14], "itemsize": 16},
    64: {"names": ["name", "info", "section"], "offsets": [0, 4, 6], "itemsize": 24},
}
_EXECUTE, _WRITE, _SHF_EXECINSTR, _DF_TEXTREL, _DF_1_GLOBAL, _STB_GLOBAL, _VER_WEAK = 1, 2, 4, 4, 2, 1, 2


class BadElf(Exception):
    """Its text completes the sentence "The file ..."."""


class Elf(Struct, frozen=True):
    cpu: str
    flags: int = 0
    is_program: bool = False
    is_dynamic: bool = False
    interpreter: str | None = None
    soname: str | None = None
    needed: tuple[str, ...] = ()
    imports: dict[str, str] = {}
    """The symbols that it cannot load without, each with the library that its version names, or with ''."""
    exports: bytes | None = None
    """The sorted CRC-32 of each name, which is a thirtieth of the size of the names. None if not known."""
    needed_versions: dict[str, tuple[str, ...]] = {}
    versions: tuple[str, ...] = ()
    alignment: int | None = None
    """The least of its segments."""
    android_api: int | None = None
    traits: frozenset[Trait] = frozenset()
    qnn_build: str | None = None

    def defines(self, symbol: str) -> bool:
        sums, wanted = np.frombuffer(self.exports or b"", "<u4"), np.uint32(crc32(symbol.encode()))
        place = sums.searchsorted(wanted)
        return bool(place < len(sums) and sums[place] == wanted)

    @property
    def hexagon_arch(self) -> str | None:
        """The flags spell it in hexadecimal digits: 0x75 is v75."""
        return f"v{self.flags & 0xFF:x}" if self.cpu == "hexagon" else None

    @property
    def system(self) -> str | None:
        """`android` or `linux`, by the C library that it names; None if it names none."""
        names = (*self.needed, (self.interpreter or "").rpartition("/")[2])
        if any(name.startswith(("ld-linux", *(f"{each}.so." for each in _GLIBC))) for name in names):
            return "linux"
        bionic = {"libc.so", "libm.so", "libdl.so", "liblog.so", "linker", "linker64"}
        return "android" if self.android_api or bionic & set(names) else None

    def fits(self, platform: str) -> bool:
        """Hexagon files are for the NPU beside any CPU."""
        system, _, cpu = platform.replace("arm64", "aarch64").partition("-")
        return self.cpu == "hexagon" or (self.cpu == cpu and self.system in (None, system))

    def __str__(self) -> str:
        if self.hexagon_arch:
            return f"Hexagon {self.hexagon_arch}"
        return "-".join(filter(None, [self.system, self.cpu])).replace("android-aarch64", "android-arm64")


def read_elf(path: Path) -> Elf:
    from elftools.elf.elffile import ELFFile  # late, because it is slow

    with path.open("rb") as file:
        head = file.read(64)
        if not head.startswith(MAGIC):
            is_pointer = head.startswith(b"version https://git-lfs")
            raise BadElf("is a Git LFS pointer" if is_pointer else NOT_ELF if head else "is empty")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            try:
                return _read(ELFFile(file), data)
            except BadElf:
                raise
            except Exception:  # pyelftools checks little, so damage comes out as nearly any exception
                raise BadElf("is truncated or damaged") from None


def _read(elf: Any, data: mmap.mmap) -> Elf:
    _require(data, elf["e_phoff"] + elf["e_phnum"] * elf["e_phentsize"])
    _require(data, elf["e_shoff"] + elf["e_shnum"] * elf["e_shentsize"])
    cpu = _CPUS.get(elf["e_machine"], str(elf["e_machine"]).removeprefix("EM_").lower())
    if not elf.little_endian or (cpu in ("aarch64", "x86_64") and elf.elfclass != 64):
        return Elf(f"{elf.elfclass}-bit {'' if elf.little_endian else 'big-endian '}{cpu}")
    segments, sections = _by_type(elf.iter_segments(), "p_type"), list(elf.iter_sections())
    loads, tables = segments.get("PT_LOAD", []), _by_type(iter(sections), "sh_type")
    _require(data, max((each["p_offset"] + each["p_filesz"] for each in loads), default=0))

    dynamic = next(iter(segments.get("PT_DYNAMIC", [])), None)
    tags = list(dynamic.iter_tags()) if dynamic else []
    values = {tag["d_tag"]: tag["d_val"] for tag in tags}
    needs = [
        (need.name, version)
        for section in tables.get("SHT_GNU_verneed", [])
        for need, versions in _chain(section)
        for version in versions
    ]
    libraries = {version["vna_other"]: library for library, version in needs}
    imports, exports = _symbols(elf, data, dynamic, values, tables, libraries) if dynamic else ({}, None)
    interpreter = next((each.get_interp_name() for each in segments.get("PT_INTERP", [])), None)
    # A library can have an interpreter too, so that it can be run to print its version.
    is_program = elf["e_type"] == "ET_EXEC" or bool(interpreter and "DT_SONAME" not in values)
    thread_local = [each["p_align"] for each in segments.get("PT_TLS", []) if each["p_memsz"]]
    traits: dict[Trait, object] = {
        "text_relocations": "DT_TEXTREL" in values or values.get("DT_FLAGS", 0) & _DF_TEXTREL,
        "writable_code": any(
            each["p_filesz"] and ~each["p_flags"] & (_WRITE | _EXECUTE) == 0 for each in loads
        ),
        "no_sections": not is_program and "SHT_DYNAMIC" not in tables,
        "no_hash": not values.keys() & {"DT_HASH", "DT_GNU_HASH"},
        "fixed_address": elf["e_type"] == "ET_EXEC",
        "thread_local": thread_local,
        "underaligned_thread_local": is_program and cpu == "aarch64" and min(thread_local, default=64) < 64,
        "relr": "DT_RELR" in values,
        "android_relr": "DT_ANDROID_RELR" in values,
        "global": values.get("DT_FLAGS_1", 0) & _DF_1_GLOBAL,
    }
    return Elf(
        cpu,
        elf["e_flags"],
        is_program,
        dynamic is not None,
        interpreter,
        next((tag.soname for tag in tags if tag["d_tag"] == "DT_SONAME"), None),
        tuple(tag.needed for tag in tags if tag["d_tag"] == "DT_NEEDED"),
        imports,
        exports,
        needed_versions={
            library: tuple(
                each.name for of, each in needs if of == library and not each["vna_flags"] & _VER_WEAK
            )
            for library, _ in needs
        },
        versions=tuple(
            next(names).name for section in tables.get("SHT_GNU_verdef", []) for _, names in _chain(section)
        ),
        # Linkers pass over an alignment that is not a power of two.
        alignment=min(
            (size for each in loads if (size := each["p_align"]) > 1 and size.bit_count() == 1), default=None
        ),
        android_api=_android_api(data, segments.get("PT_NOTE", [])),
        traits=frozenset(trait for trait, present in traits.items() if present),
        qnn_build=_qnn_build(data, sections),
    )


def _require(data: mmap.mmap, size: int) -> None:
    if size > len(data):
        raise BadElf(f"is truncated: it has {len(data):,} bytes and needs at least {size:,}")


def _by_type(entries: Iterator[Any], key: str) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for entry in entries:
        found.setdefault(entry[key], []).append(entry)
    return found


def _chain(section: Any) -> Iterator[tuple[Any, Any]]:
    """pyelftools would follow a damaged count round a loop for hours."""
    room = min(section["sh_size"] // 8, 4096)
    for entry, names in section.iter_versions():
        room -= max(1, entry.entry.get("vn_cnt", 1))
        if room < 0:
            raise BadElf("has a damaged table of versions")
        yield entry, names


def _symbols(
    elf: Any,
    data: mmap.mmap,
    dynamic: Any,
    values: dict[str, int],
    tables: dict[str, list[Any]],
    libraries: dict[int, str],
) -> tuple[dict[str, str], bytes | None]:
    def table(tag: str, size: int) -> bytes:
        start = next(elf.address_offsets(values[tag]))
        _require(data, start + size)
        return data[start : start + size]

    layout = np.dtype(cast(Any, _SYMBOL[elf.elfclass] | {"formats": ["<u4", "u1", "<u2"]}))
    if "DT_SYMTAB" not in values or not (tables.get("SHT_DYNSYM") or "DT_HASH" in values):
        return {}, None
    sections = tables.get("SHT_DYNSYM")
    count = sections[0]["sh_size"] // layout.itemsize if sections else dynamic.num_symbols()
    symbols = np.frombuffer(table("DT_SYMTAB", count * layout.itemsize), layout)
    strings = table("DT_STRTAB", values["DT_STRSZ"])
    zeros = np.flatnonzero(np.frombuffer(strings, "u1") == 0)

    def names(chosen: Any) -> Iterator[bytes]:
        starts = symbols["name"][chosen]
        return map(
            strings.__getitem__, map(slice, starts.tolist(), zeros[zeros.searchsorted(starts)].tolist())
        )

    binding, is_defined = symbols["info"] >> 4, symbols["section"] != 0
    wanted = ~is_defined & (binding == _STB_GLOBAL)
    versions = (
        np.frombuffer(table("DT_VERSYM", count * 2), "<u2") if "DT_VERSYM" in values else np.zeros(count)
    )
    imports = {
        name.decode(errors="replace"): libraries.get(version, "")
        for name, version in zip(names(wanted), versions[wanted].tolist(), strict=True)
    }
    return imports, np.sort(np.fromiter(map(crc32, names(is_defined & (binding != 0))), "<u4")).tobytes()


def _android_api(data: mmap.mmap, notes: list[Any]) -> int | None:
    """The NDK's note: type 1, the owner's name, then the API level that the file was built for."""
    opening = b"\1\0\0\0Android\0"
    for note in notes:
        start = note["p_offset"]
        _, found, rest = data[start : start + min(note["p_filesz"], 4096)].partition(opening)
        if found:
            return int.from_bytes(rest[:4], "little") or None
    return None


def _qnn_build(data: mmap.mmap, sections: list[Any]) -> str | None:
    """Code is most of a file and holds no text, so it is passed over."""
    code = sorted(
        (each["sh_offset"], each["sh_size"]) for each in sections if each["sh_flags"] & _SHF_EXECINSTR
    )
    start = 0
    for offset, size in [*code, (len(data), 0)]:
        if found := BUILD_ID.search(data, min(start, len(data)), min(offset, len(data))):
            return found[1].decode()
        start = offset + size
    return None
