"""Records what a run was given, so that a later job can tell whether it compares like with like."""

from msgspec.structs import replace

from edgekit.execution.job import Job
from edgekit.formats.blob import Blob
from edgekit.manifest import ManifestBackend, ManifestModel
from edgekit.planning.language import Task
from edgekit.results import Run


def with_provenance(run: Run, job: Job, model: ManifestModel, entry: ManifestBackend) -> Run:
    """Returns the run with the hashes of its model and of its inputs."""
    path = entry.path or model.path
    files = [blob.sha256 for blob in job.model_bundle(path).files.values()]
    if job.catalog.runtime(entry.runtime).generates:
        given = repr(tuple(Task.of(model))).encode()
    else:
        given = job.feed(model, path).bundle.index
    return replace(
        run,
        model_sha256=files[0] if len(files) == 1 else Blob.of(" ".join(files).encode()).sha256,
        inputs_sha256=Blob.of(given).sha256,
        generated_inputs=tuple(job.inputs(model).generated),
    )
