"""Cut-down copies of a model on the device, for asking a runtime about a part of it."""

from pathlib import Path

from edgekit import templates
from edgekit.execution.session import Session
from edgekit.formats.model import Node
from edgekit.formats.model_file import cut_model, read_model
from edgekit.transport import run_script


class CannotRun(Exception):
    """A cut-down model could not be made or run, so its node can be neither blamed nor cleared."""


def cut_on_device(session: Session, node: Node) -> str:
    """The changes are a few bytes, so they are made to a copy on the device."""
    job, store, model = session.job, session.store, session.model
    bundle, file = job.model_bundle(model.path), job.request.model(model.path)
    name, copy = file.path.name, f"{store.work}/cut-{Path(bundle.folder).name}"
    patched = name
    if file.path.is_dir():
        patched, inner = next(iter(file.companions.items()))
        file = read_model(inner)
    script = templates.render(
        "cut.sh.j2",
        runner=session.deployment.runner,
        source=store.path(bundle),
        copy=copy,
        name=patched,
        patches=cut_model(file, job.graph(model), node),
    )
    if run_script(store.device, script, store.transfer_deadline(bundle.size)).status:
        raise CannotRun
    return f"{copy}/{name}"


def first_operators(session: Session, count: int) -> str:
    """A copy with only so many operators, which keep their indices. With none, it gives back its input."""
    graph = session.job.graph(session.model)
    results = tuple(each for node in reversed(graph.nodes[:count]) for each in node.outputs)
    if not (results or graph.inputs):
        raise CannotRun
    return cut_on_device(session, Node("", "", (), results or (graph.inputs[0].id,)))
