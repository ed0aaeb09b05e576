"""Finds the first operator at which an accelerator departs from the CPU, by running cut-down models."""

from collections.abc import Callable, Sequence

import numpy as np

from edgekit.backends import Backend
from edgekit.execution.command import REFERENCE
from edgekit.execution.comparison import values
from edgekit.execution.cutting import CannotRun, cut_on_device
from edgekit.execution.session import Session
from edgekit.formats.model import Node, Tensor
from edgekit.formats.tensors import Array
from edgekit.judging.accuracy import compare
from edgekit.judging.bisection import first_departure
from edgekit.results import Operator, OutputAccuracy

AUTOMATIC_BYTES = 32 << 20
"""A model up to this size is diagnosed without being asked."""
_FP16_MAX = 65504


def is_wanted(session: Session) -> bool:
    size = session.job.model_bundle(session.model.path).size
    return size <= AUTOMATIC_BYTES if session.model.diagnose is None else session.model.diagnose


def diagnose(
    session: Session,
    backend: Backend,
    wrong: OutputAccuracy,
    final_reference: Array,
    arguments_for: Callable[[Sequence[Node]], Sequence[str]],
) -> Operator | None:
    """`arguments_for` gives what the backend's run needs for a model with only those operators."""
    graph = session.job.graph(session.model)
    peak = _peak(final_reference)

    def departs(node: Node) -> bool:
        nonlocal peak
        session.tell(f"comparing {node.op} on the {backend} and the cpu")
        path = cut_on_device(session, node)
        ours = _result(
            session, backend, path, node, wrong.worst_sample, *arguments_for(graph.ancestors(node))
        )
        theirs = _result(session, REFERENCE, path, node, wrong.worst_sample)
        tensor = Tensor(node.outputs[0], node.name, ours.dtype.name, ours.shape)
        pair = values(ours, tensor, graph), values(theirs, tensor, graph)
        if is_off := compare(node.name, [pair], session.rule).verdict != "agrees":
            peak = _peak(theirs)
        return is_off

    try:
        node = first_departure(
            graph, next(each.id for each in graph.outputs if each.name == wrong.name), departs
        )
    except CannotRun:
        return None
    overflow = f"Its values reach {peak:.3g}, and FP16 ends at {_FP16_MAX}." if peak > _FP16_MAX else None
    return Operator(node.op, node.name, overflow) if node else None


def _result(session: Session, backend: str, path: str, node: Node, sample: int, *arguments: str) -> Array:
    counts = ("--runs", "0", "--warmup", "0", "--samples", str(sample + 1))
    outcome = session.launch(backend, "--model", path, *counts, *arguments, cached=False)
    if not outcome.completed:
        raise CannotRun
    outputs = session.outputs(outcome)
    name = str(node.outputs[0])
    return outputs.array(name if name in outputs.types else list(outputs.types)[-1], sample)


def _peak(array: Array) -> float:
    return float(np.abs(array[np.isfinite(array)]).max(initial=0)) if array.dtype.kind == "f" else 0.0
