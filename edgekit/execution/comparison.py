"""A run's outputs against the user's known outputs, or against a run on the CPU."""

from collections.abc import Iterator
from pathlib import Path

from edgekit.execution.feeds import pair_up
from edgekit.execution.launch import Outputs
from edgekit.formats.model import Graph, Tensor
from edgekit.formats.tensors import Array, Samples
from edgekit.judging.accuracy import Rule, Values, compare, summarise
from edgekit.planning.inputs import as_array
from edgekit.results import Accuracy

_CHOOSING = (
    *("argmax", "argmin", "topk", "topkv2", "nonzero", "equal", "notequal", "greater", "less"),
    *("greaterequal", "lessequal", "greaterorequal", "lessorequal", "and", "or", "not", "xor"),
    *("logicaland", "logicalor", "logicalnot"),
)


def against_run(
    found: Outputs, graph: Graph, reference: Outputs, its_graph: Graph, rule: Rule, label: str
) -> Accuracy:
    def samples(ours: Tensor, theirs: Tensor) -> Iterator[tuple[Values, Values]]:
        for sample in range(found.count):
            yield (
                values(found.array(ours.name, sample), ours, graph),
                values(reference.array(theirs.name, sample), theirs, its_graph),
            )

    pairs = pair_up(graph.outputs, its_graph.outputs, "outputs")
    return summarise((compare(ours.name, samples(ours, theirs), rule) for ours, theirs in pairs), label)


def against_files(found: Outputs, graph: Graph, expected: Samples, rule: Rule) -> Accuracy:
    def samples(tensor: Tensor) -> Iterator[tuple[Values, Values]]:
        for sample in range(found.count):
            ours, known = found.array(tensor.name, sample), expected.sample(sample)[0].get(tensor.name)
            theirs = as_array(known, known, tensor, ours.shape) if isinstance(known, Path) else known
            if theirs is not None:
                # Floats that stand for a quantised output are real values already.
                yield (
                    values(ours, tensor, graph),
                    Values(theirs) if theirs.dtype.kind in "fc" else values(theirs, tensor, graph),
                )

    known = [tensor for tensor in graph.outputs if tensor.name in expected.sample(0)[0]]
    return summarise(
        (compare(tensor.name, samples(tensor), rule) for tensor in known), "the expected outputs"
    )


def values(array: Array, tensor: Tensor, graph: Graph) -> Values:
    """Integers are indices, unless they are small or were cast, and no choice or comparison made them."""
    origins = graph.origins(tensor.id, "rearrange")
    ops = [
        graph.producers[each].op.lower().replace("_", "") for each in origins if each in graph.producers
    ] or [""]
    is_number = (
        array.dtype.kind in "iu" and (array.dtype.itemsize <= 2 or "cast" in ops) and ops[-1] not in _CHOOSING
    )
    unordered = ops[-1].startswith("topk")
    return Values(array, tensor.scale, tensor.zero_point, graph.step(tensor), unordered, is_number)
