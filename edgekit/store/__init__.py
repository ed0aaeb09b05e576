"""edgekit's files on a device, kept by content hash."""

from edgekit.store.bundle import Bundle, runner_bundle
from edgekit.store.store import Store
from edgekit.store.supply import Supply

__all__ = ["Bundle", "Store", "Supply", "runner_bundle"]
