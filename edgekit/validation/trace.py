"""What a climb put on the device and ran there, so that someone else can do it again."""

from dataclasses import dataclass, field

from edgekit.manifest import Manifest
from edgekit.store import Bundle


@dataclass
class Trace:
    root: str
    bundles: list[Bundle] = field(default_factory=list)
    scripts: dict[str, str] = field(default_factory=dict)
    logs: dict[str, str] = field(default_factory=dict)
    libraries: set[str] = field(default_factory=set)
    """The hashes of the files that may be under a vendor's licence."""
    models: set[str] = field(default_factory=set)
    manifest: Manifest | None = None
