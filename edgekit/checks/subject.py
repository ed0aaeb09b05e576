"""What the checks look at, and the words that they share."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from edgekit.catalog import Catalog
from edgekit.catalog.rules import Rules, matches
from edgekit.facts import Facts
from edgekit.findings import Finding, Severity
from edgekit.formats.elf import Elf
from edgekit.runtimes.inventory import Library

_MOST = 4
_SPECIFIC_FIRST = (
    *("bad-archive", "bad-library", "wrong-platform", "page-size", "model-for-other-soc", "hexagon-libs"),
    *("dispatch-missing", "dispatch-mismatch", "sdk-mismatch", "neuron-adapter", "precision-unsupported"),
    *("dsp-search-path", "dsp-session", "missing-library", "missing-symbol"),
)


@dataclass(frozen=True)
class Subject:
    """One set of libraries on one device."""

    libraries: Sequence[Library]
    facts: Facts
    catalog: Catalog
    system: Mapping[str, Elf | None] | None = None
    """Those of the needed libraries that the device has; None for one that cannot be read, or for no device."""
    for_npu: bool = True

    @property
    def rules(self) -> Rules:
        return self.catalog.rules

    @cached_property
    def on_cpu(self) -> dict[str, Library]:
        """By name. An SDK has Hexagon files with the names of others."""
        return {each.name: each for each in self.libraries if not each.is_hexagon}

    def named(self, *patterns: str) -> list[Library]:
        return [each for each in self.libraries if matches(each.name, patterns)]

    def is_runtime(self, library: Library) -> bool:
        return any(matches(library.name, each.library) for each in self.catalog.runtimes.values())

    def is_idle(self, library: Library) -> bool:
        """Whether it is for an NPU that is not in question. LiteRT's packages have every vendor's shims."""
        vendor = self.rules.vendor_of(library.name)
        if not vendor or not self.for_npu:
            return bool(vendor)
        return matches(library.name, self.rules.npu.vendors[vendor].shims) and not self.may_be(vendor)

    def may_be(self, vendor: str) -> bool:
        return self.facts.soc.vendor in (None, vendor)

    def device_copies(self, name: str) -> list[str]:
        return [path for path in self.facts.libraries or () if path.endswith(f"/{name}")]


class Faults:
    """Gathers the files that have the same fault into one finding."""

    def __init__(self) -> None:
        self._files: dict[Finding, list[Library]] = {}

    def add(self, library: Library, severity: Severity, code: str, problem: str, fix: str = "") -> None:
        """`problem` follows the file's name."""
        self._files.setdefault(Finding(code, severity, problem, fix), []).append(library)

    def findings(self) -> list[Finding]:
        return [
            Finding(
                fault.code,
                fault.severity,
                f"{'Each of ' * (len(files) > 1)}{listed(each.name for each in files)} {fault.message}",
                fault.fix,
                tuple(
                    posixpath.join(each.folder, each.name)
                    for each in files
                    if each.folder or len(files) > _MOST
                ),
            )
            for fault, files in self._files.items()
        ]


def listed(names: Iterable[str], most: int = _MOST) -> str:
    words = list(dict.fromkeys(names))
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def numbers(version: str, count: int = 3) -> tuple[int, ...]:
    """For comparing: v2.51.0.260929 gives (2, 51, 0)."""
    return tuple(int(each[:20]) for each in version.lstrip("v").split(".")[:count] if each.isdecimal())


def ordered(findings: Iterable[Finding]) -> list[Finding]:
    """Each once, the errors first, and among them the most specific cause."""

    def rank(finding: Finding) -> tuple[int, int]:
        known = finding.code in _SPECIFIC_FIRST
        place = _SPECIFIC_FIRST.index(finding.code) if known else len(_SPECIFIC_FIRST)
        return ("error", "warning", "info").index(finding.severity), place

    distinct: dict[tuple[str, str], Finding] = {}
    for finding in sorted(findings, key=rank):
        distinct.setdefault((finding.code, finding.message), finding)
    return list(distinct.values())
