"""All the checks for one backend of a deployment."""

from collections.abc import Mapping

from edgekit.backends import Backend
from edgekit.catalog import Catalog
from edgekit.checks.model import check_model
from edgekit.facts import Facts
from edgekit.findings import Finding
from edgekit.formats.blob import Blob
from edgekit.formats.model import Model
from edgekit.manifest import ManifestBackend


def check_backend(
    entry: ManifestBackend, model: Model, files: Mapping[str, Blob], facts: Facts, catalog: Catalog
) -> list[Finding]:
    """`files` is the backend's folder of libraries, the runtime's own first. An error keeps it off the device."""
    return check_model(model, facts.soc, catalog.socs) if entry.backend == Backend.NPU else []
