"""Which operator to blame for a wrong output, in as few questions as possible."""

from collections import defaultdict
from collections.abc import Callable

from edgekit.formats.model import Graph, Node, TensorId


def first_departure(graph: Graph, wrong_output: TensorId, departs: Callable[[Node], bool]) -> Node | None:
    """A node whose result departs from the reference although what it depends on does not."""
    if wrong_output not in graph.producers:
        return None
    culprit, observable = graph.producers[wrong_output], _observable(graph)
    suspects = [node for node in graph.ancestors(culprit) if node is not culprit and node in observable]
    while suspects:
        middle = suspects[len(suspects) // 2]
        upstream = set(graph.ancestors(middle))
        if departs(middle):
            culprit, suspects = middle, [node for node in suspects if node in upstream and node is not middle]
        else:
            suspects = [node for node in suspects if node not in upstream]
    # In a quantised graph it is seen at the dequantisation that follows the operator.
    *_, source = graph.origins(culprit.outputs[0], "quantise", "dequantise")
    return graph.producers.get(source, culprit)


def _observable(graph: Graph) -> set[Node]:
    """Not a value on its way into quantisation: exposing one would keep its operator from being fused."""
    readers = defaultdict(set)
    for node in graph.nodes:
        for tensor in node.inputs:
            readers[tensor].add(node.role)
    computed = (node for node in graph.nodes if node.outputs and node.outputs[0] in graph.varying)
    return {node for node in computed if node.role != "quantise" and readers[node.outputs[0]] != {"quantise"}}
