"""The files of `runtimes/`: where a runtime comes from, its backends, and how to tell where a model ran."""

import posixpath
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from msgspec import Struct

from edgekit.backends import Backend, BackendCapabilities, BackendKind, OptionValue
from edgekit.backends.options import OptionType
from edgekit.facts import Platform
from edgekit.formats import documents


class Package(Struct, frozen=True, kw_only=True):
    """One download from a maker: a wheel, an AAR, an SDK or a single library."""

    name: str
    version: str
    platform: Platform
    backends: tuple[str, ...]
    wheel_tag: str | None = None
    maven_group: str | None = None
    url: str | None = None
    sha256: str | None = None
    files: tuple[str, ...]
    """Patterns for the members that are kept. From then on a file is known by its base name."""
    release: str | None = None
    """Files of one release are never mixed with another's; by default each package is its own."""
    licence: str
    notice: str | None = None
    """Shown when it is first fetched."""
    needs_consent: bool = False

    @property
    def release_name(self) -> str:
        return self.release or self.name

    def has(self, name: str) -> bool:
        return any(fnmatchcase(name, posixpath.basename(pattern)) for pattern in self.files)

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


class Setup(Struct, frozen=True, kw_only=True):
    """One backend on one kind of device. The vendors' templates render to this too."""

    when: tuple[str, ...] = ()
    available: bool = True
    reason: str
    fix: str = ""
    kind: BackendKind | None = None
    emulated: bool = False
    packages: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    supply: str | None = None
    """Where to get the files that none of the packages has."""
    env: dict[str, str] = {}
    settings: dict[str, str] = {}
    cache: dict[str, str] = {}
    cached_model: str | None = None
    profiling: dict[str, str] = {}
    needs: str | None = None
    """A pattern for a library of the device's own, without which the backend is not tried by default."""
    uses_native_library: tuple[tuple[str, ...], ...] = ()
    """Each entry lists alternatives."""


class Option(Struct, frozen=True, kw_only=True):
    help: str
    setting: str
    """The adapter's setting that carries it."""
    type: OptionType = "text"
    choices: dict[str, str] = {}
    """From the user's word to the runtime's."""
    min: float | None = None
    max: float | None = None
    default: OptionValue | None = None
    vendor: str | None = None
    spelling: tuple[str, ...] = ("false", "true")
    """How the runtime spells the two values of a bool."""


class BackendEntry(Struct, frozen=True):
    setups: tuple[Setup, ...] = ()
    """The first whose conditions hold is used. The NPU has none: each vendor's template decides."""
    options: dict[str, Option] = {}
    capabilities: dict[str, OptionValue] = {}


class Custom(Struct, frozen=True):
    """How a backend that the catalog does not know reaches the adapter."""

    name_setting: str
    option_prefix: str


class Evidence(Struct, frozen=True):
    """What the runtime gives away about placement. Patterns are searched for in the log."""

    cpu_provider: str | None = None
    """If it names each node's provider: the one that means the CPU."""
    split: str | None = None
    """A pattern with the groups `delegated` and `remaining`."""
    unsupported: tuple[str, ...] = ()
    """Patterns with the group `op`, or `code` for its number, and perhaps `reason`."""
    fell_back: dict[str, str] = {}
    """By backend."""
    compiled: str | None = None
    """That the partitions of a model compiled on the device are really in use."""
    cache_hit: str | None = None
    emulated: str | None = None
    cpu_span: str | None = None
    """A pattern for the names under which the CPU's kernels appear in a profile."""


class Runtime(Struct, frozen=True, kw_only=True):
    schema: Literal[1]
    name: str
    title: str
    adapter: str
    formats: tuple[str, ...]
    library: tuple[str, ...]
    """Patterns for its main library among the user's files, the preferred one first."""
    on_demand: tuple[str, ...] = ()
    """Patterns for libraries that are taken from the user's files only for a backend that needs them."""
    dim_prefix: str | None = None
    """For a runtime that can fix a named dimension before it compiles: how that setting begins."""
    options: dict[str, Option] = {}
    """Those that all its backends have."""
    backends: dict[Backend, BackendEntry]
    custom: Custom
    evidence: Evidence = Evidence()
    packages: tuple[Package, ...] = ()

    def entry(self, backend: Backend) -> BackendEntry | None:
        return self.backends.get(Backend(backend.lower()))

    def options_of(self, backend: Backend) -> dict[str, Option]:
        entry = self.entry(backend)
        return self.options | (entry.options if entry else {})

    def capabilities(self, backend: Backend) -> BackendCapabilities:
        entry = self.entry(backend)
        return BackendCapabilities(backend, entry.capabilities if entry else {})

    def package(self, name: str, platform: str) -> Package | None:
        return next((each for each in self.packages if (each.name, each.platform) == (name, platform)), None)


def load_runtimes(folders: Sequence[Path]) -> dict[str, Runtime]:
    found = (documents.load(path, Runtime).value for path in documents.files_in(folders, "runtimes"))
    return {runtime.name.lower(): runtime for runtime in found}
