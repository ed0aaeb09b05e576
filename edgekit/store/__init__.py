"""edgekit's files on a device, kept by content hash."""

from edgekit.store.bundle import Bundle, runner_bundle
from edgekit.store.store import Store

__all__ = ["Bundle", "Store", "runner_bundle"]
