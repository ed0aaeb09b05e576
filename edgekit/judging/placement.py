"""Where a model ran, from the runtime's own evidence. The catalog says what each runtime gives."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from edgekit.backends import Backend, TensorBufferType
from edgekit.catalog.runtimes import Evidence
from edgekit.formats import record as events
from edgekit.formats.model import Graph
from edgekit.formats.record import Record
from edgekit.results import AssignedOperator, Operator, Placement, Verdict

BOOKKEEPING = "Quantisation at the model's edge or of a constant, which does not count."
_PRECOMPILED = ("EPContext", "DISPATCH_OP")
_TRANSPOSE = "Transpose"
_GPU_BIT = 2


def judge_placement(
    backend: Backend,
    record: Record,
    log: str,
    graph: Graph,
    evidence: Evidence,
    graphs: Sequence[Graph] = (),
    shapes: Mapping[str, tuple[int, ...]] | None = None,
) -> Placement:
    """For a run that completed. `graphs` are all the model's signatures, in the order in which they are compiled."""
    nodes = record.all(events.Node)
    if evidence.cpu_provider is None and any(node.provider for node in nodes):
        return _among_backends(backend, record, graph, _reasons(log, evidence))
    if backend == Backend.CPU:
        count = len(nodes or graph.nodes)
        return Placement("proven", {"cpu": count}, share=1.0, evidence="No accelerator was enabled.")
    if any(node.provider for node in nodes):
        return _by_provider(backend, nodes, graph, evidence)

    total, reasons = len(graph.nodes), _reasons(log, evidence)
    refused = [Operator(node.op, node.name, reasons[node.op]) for node in graph.nodes if node.op in reasons]
    all_off_cpu = any(flag.all for flag in record.all(events.OffCpu))
    if line := _search(evidence.fell_back.get(backend), log):
        return _counted(backend, graph, 0, total, 0, line[0], refused)
    if any(_op(node) in _PRECOMPILED for node in nodes):
        # The partitions are cut before they are compiled, and stay listed when the runtime gives up on them.
        if all_off_cpu or graph.is_precompiled or _search(evidence.compiled, log):
            return _by_partitions(backend, nodes, graph, reasons)
    elif all_off_cpu:
        return _counted(backend, graph, total, 0, 1, "The runtime reports every operator off the CPU.")
    elif backend != Backend.NPU and (on_gpu := _on_gpu(record, log, graph, graphs, evidence)):
        placed, remaining, partitions, why = on_gpu
        return _counted(backend, graph, placed, remaining, partitions, why, refused if remaining else ())
    elif nodes and backend == Backend.NPU and not _search(evidence.cache_hit, log):
        return _counted(
            backend, graph, 0, total, 0, "The compiled model has no partition for the NPU.", refused
        )
    return Placement("unknown", evidence="The runtime gave no evidence either way.")


def _on_gpu(
    record: Record, log: str, graph: Graph, graphs: Sequence[Graph], evidence: Evidence
) -> tuple[int, int, int | None, str] | None:
    """The runtime compiles every subgraph, and neither its metrics nor its log say which one they mean."""
    total = len(graph.nodes)
    for metrics in record.all(events.Delegation):
        if metrics.hardware & _GPU_BIT and metrics.nodes and metrics.total == total:
            return (
                metrics.nodes,
                total - metrics.nodes,
                metrics.partitions,
                "The runtime's delegation metrics.",
            )

    splits, start = [], 0
    for line in re.finditer(evidence.split or "(?!)", log):
        placed, remaining = int(line["delegated"] or 0), int(line["remaining"])
        refused, start = _reasons(log[start : line.start()], evidence).keys(), line.end()
        fitting = [
            each
            for each in graphs or [graph]
            if len(each.nodes) == placed + remaining and refused <= {node.op for node in each.nodes}
        ]
        splits.append((fitting, (placed, remaining, None, line[0])))
    ours = [(fitting, split) for fitting, split in splits if graph in fitting]
    if ours:
        rivals = ours[0][0]  # signatures that look alike are told apart by their order, if each has its line
        return ours[rivals.index(graph)][1] if len(ours) == len(rivals) else None
    buffers = record.all(events.Buffer)
    if splits and buffers and all(each.offered != (TensorBufferType.HOST_MEMORY,) for each in buffers):
        return (
            total,
            0,
            1,
            "Only other signatures left operators on the CPU, and all its tensors are on the GPU.",
        )
    return None


def used_cache(record: Record, log: str, evidence: Evidence) -> bool:
    """Whether this run loaded what an earlier one compiled, so that the earlier one's counts hold for it."""
    partitions = [node for node in record.all(events.Node) if node.provider and node.op in _PRECOMPILED]
    return bool(partitions or _search(evidence.cache_hit, log))


def is_placed(placement: Placement, min_delegated: float) -> bool:
    if placement.verdict in ("unknown", "fell_back"):
        return placement.verdict == "unknown" and min_delegated == 0
    return placement.share is None or placement.share >= min_delegated


def _among_backends(backend: Backend, record: Record, graph: Graph, reasons: dict[str, str]) -> Placement:
    """For a runtime with several backends of its own. If none of them was the target, any will do."""
    assignment = tuple(
        AssignedOperator(*identify(node, graph), str(node.provider)) for node in record.all(events.Node)
    )
    target, why = record.last(events.Target), "The runtime's account of the backend that took each operator."
    if not target:
        counts = Counter(each.provider for each in assignment)
        nodes = {"cpu": counts.total()} if backend == Backend.CPU else dict(counts)
        return Placement("proven", nodes, share=1.0, evidence=why, assignment=assignment)
    left = [
        Operator(each.op, each.name, reasons.get(each.op))
        for each in assignment
        if each.provider != target.provider
    ]
    placement = _counted(backend, graph, len(assignment) - len(left), len(left), None, why, left)
    return replace(placement, assignment=assignment)


def identify(event: events.Node | events.Step, graph: Graph) -> tuple[str, str | None]:
    """The operator and its name: the model's own, if the runtime says which of its operators it means."""
    if event.index is not None and 0 <= event.index < len(graph.nodes):
        return graph.nodes[event.index].op, graph.nodes[event.index].name
    return event.op, event.name or None


def _by_provider(backend: Backend, nodes: list[events.Node], graph: Graph, evidence: Evidence) -> Placement:
    placed = [node for node in nodes if node.provider != evidence.cpu_provider]
    on_cpu = [
        Operator(node.op, node.name or None) for node in nodes if node.provider == evidence.cpu_provider
    ]
    # A provider that does not compile lists each node as a partition of its own.
    partitions = len({node.partition for node in placed})
    why = "The runtime's assignment of nodes to providers."
    # The transposes with which the runtime changes the layout for a provider are not the model's work.
    added = sum(node.op == _TRANSPOSE for node in nodes) - sum(node.op == _TRANSPOSE for node in graph.nodes)
    added = max(0, min(added, sum(node.op == _TRANSPOSE for node in placed)))
    placement = _counted(backend, graph, len(placed), len(on_cpu), partitions, why, on_cpu, added)
    if any(node.op in _PRECOMPILED for node in placed):
        return replace(placement, share=None, evidence="A precompiled partition ran.")
    return replace(placement, partitions=None) if 1 < partitions == len(placed) else placement


def _by_partitions(
    backend: Backend, nodes: list[events.Node], graph: Graph, reasons: dict[str, str]
) -> Placement:
    """A compiler plugin replaced some operators with partitions, and left the others."""
    on_cpu = [
        Operator(op, node.name or None, reasons.get(op))
        for node in nodes
        if (op := _op(node)) not in _PRECOMPILED
    ]
    partitions = len(nodes) - len(on_cpu)
    if graph.is_precompiled:
        placement = _counted(
            backend, graph, partitions, len(on_cpu), partitions, "A precompiled partition ran.", on_cpu
        )
        return replace(placement, share=None)
    placed = max(partitions, len(graph.nodes) - len(on_cpu))
    return _counted(
        backend, graph, placed, len(on_cpu), partitions, "The operators that the compiler left.", on_cpu
    )


def _counted(
    backend: Backend,
    graph: Graph,
    placed: int,
    remaining: int,
    partitions: int | None,
    evidence: str,
    on_cpu: Iterable[Operator] = (),
    added: int = 0,
) -> Placement:
    """Runtimes rename nodes, so bookkeeping is recognised by its operator and its number."""
    bookkeeping, listed = Counter(node.op for node in graph.bookkeeping), []
    for operator in on_cpu:
        if bookkeeping[operator.op] > 0:
            bookkeeping[operator.op] -= 1
            operator = replace(operator, reason=BOOKKEEPING)
        listed.append(operator)
    # Where the CPU's nodes are only counted, the runtime leaves the bookkeeping among them.
    is_complete = len(listed) == remaining
    excused = (
        sum(each.reason == BOOKKEEPING for each in listed)
        if is_complete
        else min(remaining, len(graph.bookkeeping))
    )
    working = max(placed - added - (len(graph.bookkeeping) - excused), min(placed, 1))
    verdict: Verdict = "fell_back" if not placed else "partial" if remaining else "proven"
    nodes = {backend.value: placed} | ({"cpu": remaining} if remaining else {})
    share = working / (working + remaining - excused) if placed else 0.0
    return Placement(verdict, nodes, partitions, round(share, 4), evidence, tuple(listed))


def _op(node: events.Node) -> str:
    return node.op or _op_of_code(node.code or 0)


def _op_of_code(code: int) -> str:
    from edgekit.formats.tflite_file import op_name  # late, because it is slow

    return op_name(code)


def _reasons(log: str, evidence: Evidence) -> dict[str, str]:
    found = (match.groupdict() for pattern in evidence.unsupported for match in re.finditer(pattern, log))
    return {
        each.get("op") or _op_of_code(int(each["code"])): (
            each.get("reason") or "It is not supported."
        ).strip()
        for each in found
    }


def _search(pattern: str | None, log: str) -> re.Match[str] | None:
    return re.search(pattern, log) if pattern else None
