"""Finds the first operator at which an accelerator departs from the CPU, by running cut-down models."""

from pathlib import Path

import numpy as np

from edgekit import templates
from edgekit.backends import Backend
from edgekit.execution.comparison import values
from edgekit.execution.deployment import REFERENCE
from edgekit.execution.session import Session
from edgekit.formats.model import Node, Tensor
from edgekit.formats.model_file import cut_model
from edgekit.formats.tensors import Array
from edgekit.judging.accuracy import compare
from edgekit.judging.bisection import first_departure
from edgekit.results import Operator, OutputAccuracy
from edgekit.transport import run_script

AUTOMATIC_BYTES = 32 << 20
"""A model up to this size is diagnosed without being asked."""
_FP16_MAX = 65504


class _CannotRun(Exception):
    """A cut-down model failed, so its node can be neither blamed nor cleared."""


def is_wanted(session: Session) -> bool:
    size = session.job.model_bundle(session.model.path).size
    return size <= AUTOMATIC_BYTES if session.model.diagnose is None else session.model.diagnose


def diagnose(
    session: Session, backend: Backend, wrong: OutputAccuracy, final_reference: Array
) -> Operator | None:
    graph = session.job.graph(session.model)
    peak = _peak(final_reference)

    def departs(node: Node) -> bool:
        nonlocal peak
        session.tell(f"comparing {node.op} on the {backend} and the cpu")
        path = _cut_on_device(session, node)
        ours, theirs = (
            _result(session, each, path, node, wrong.worst_sample) for each in (backend, REFERENCE)
        )
        tensor = Tensor(node.outputs[0], node.name, ours.dtype.name, ours.shape)
        pair = values(ours, tensor, graph), values(theirs, tensor, graph)
        if is_off := compare(node.name, [pair], session.rule).verdict != "agrees":
            peak = _peak(theirs)
        return is_off

    try:
        node = first_departure(
            graph, next(each.id for each in graph.outputs if each.name == wrong.name), departs
        )
    except _CannotRun:
        return None
    overflow = f"Its values reach {peak:.3g}, and FP16 ends at {_FP16_MAX}." if peak > _FP16_MAX else None
    return Operator(node.op, node.name, overflow) if node else None


def _cut_on_device(session: Session, node: Node) -> str:
    """The changes are a few bytes, so they are made to a copy on the device."""
    job, store, model = session.job, session.store, session.model
    bundle, name = job.model_bundle(model.path), Path(model.path).name
    copy = f"{store.work}/cut-{Path(bundle.folder).name}"
    script = templates.render(
        "cut.sh.j2",
        runner=session.deployment.runner,
        source=store.path(bundle),
        copy=copy,
        name=name,
        patches=cut_model(job.request.model(model.path), job.graph(model), node),
    )
    if run_script(store.device, script, store.transfer_deadline(bundle.size)).status:
        raise _CannotRun
    return f"{copy}/{name}"


def _result(session: Session, backend: str, path: str, node: Node, sample: int) -> Array:
    counts = ("--runs", "0", "--warmup", "0", "--samples", str(sample + 1))
    outcome = session.launch(backend, "--model", path, *counts, cached=False)
    if not outcome.completed:
        raise _CannotRun
    outputs = session.launcher.outputs(outcome)
    name = str(node.outputs[0])
    return outputs.array(name if name in outputs.types else list(outputs.types)[-1], sample)


def _peak(array: Array) -> float:
    return float(np.abs(array[np.isfinite(array)]).max(initial=0)) if array.dtype.kind == "f" else 0.0
