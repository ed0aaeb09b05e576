"""Records what a run was given, so that a later job can tell whether it compares like with like."""

from collections.abc import Iterable

from msgspec.structs import replace

from edgekit.execution.job import Job
from edgekit.formats.blob import Blob
from edgekit.manifest import ManifestBackend, ManifestModel
from edgekit.planning.language import Task
from edgekit.results import Run


def model_sha256(files: Iterable[Blob]) -> str:
    hashes = [each.sha256 for each in files]
    return hashes[0] if len(hashes) == 1 else Blob.of(" ".join(hashes).encode()).sha256


def with_provenance(run: Run, job: Job, model: ManifestModel, entry: ManifestBackend) -> Run:
    """Returns the run with the hashes of its model and of its inputs."""
    path = entry.path or model.path
    runtime, graph = job.catalog.runtime(entry.runtime), job.graph(model, path)
    given = b"" if runtime.generates else job.feed(model, path).bundle.index
    if runtime.is_reported:
        given += repr(tuple(Task.of(model))).encode()
    if graph.index:  # Another signature of the same file has other outputs.
        given += repr(graph.key).encode()
    return replace(
        run,
        model_sha256=model_sha256(job.model_bundle(path).files.values()),
        inputs_sha256=Blob.of(given).sha256,
        generated_inputs=tuple(job.inputs(model).generated),
    )
