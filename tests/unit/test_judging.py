"""The rules for agreement, placement and blame, on numbers worked out by hand."""

import numpy as np
import pytest

from edgekit import Backend
from edgekit.catalog import Catalog
from edgekit.execution.comparison import values
from edgekit.findings import warning
from edgekit.formats import record as events
from edgekit.formats.model import Graph, Node, Tensor
from edgekit.formats.record import Record
from edgekit.judging.accuracy import Rule, Values, compare
from edgekit.judging.bisection import first_departure
from edgekit.judging.placement import is_placed, judge_placement
from edgekit.judging.shapes import with_data_dependence
from edgekit.results import Operator, worst

USERS, GENERATED = Rule(30, generated=False), Rule(30, generated=True)
RAMP = np.linspace(0, 10, 100)


def judged(found, reference, rule=USERS, **meaning):
    return compare(
        "y", [(Values(np.asarray(found), **meaning), Values(np.asarray(reference), **meaning))], rule
    )


@pytest.mark.parametrize(
    ("error", "psnr", "on_users", "on_generated"),
    [
        (0, None, "agrees", "agrees"),
        (0.1, 40, "agrees", "agrees"),
        (1, 20, "wrong", "doubtful"),
        (10, 0, "wrong", "wrong"),
    ],
)
def test_psnr_thresholds(error, psnr, on_users, on_generated):
    result = judged(RAMP + error, RAMP)
    assert (result.psnr_db, result.max_error, result.verdict) == (psnr, pytest.approx(error), on_users)
    assert judged(RAMP + error, RAMP, GENERATED).verdict == on_generated


def test_only_new_nans_and_infinities_count():
    assert judged([1, np.nan, np.inf], [1.0, 2, 3], GENERATED).new_non_finite == 2
    assert judged([1, np.nan, np.inf], [1.0, 2, 3], Rule(0, True)).verdict == "wrong"
    assert judged([1, -65504.0], [1, -np.inf]).verdict == "agrees"
    assert judged([np.nan], [np.nan]).verdict == "doubtful"


def test_two_steps_or_a_negligible_error_always_agree():
    quantised = {"scale": 0.1, "zero_point": 128, "step": 0.1}
    reference = np.array([128, 129, 130], "uint8")
    assert [judged(reference + steps, reference, **quantised).verdict for steps in (2, 3)] == [
        "agrees",
        "wrong",
    ]
    assert [judged([error], [0.0]).verdict for error in (5e-5, 5e-3)] == ["agrees", "wrong"]
    assert judged([5e-3], [0.0]).psnr_db == -200


def test_indices_are_equal_or_not():
    assert judged([1000] * 10, [1001] * 10).verdict == "wrong"
    assert judged([*range(19), 9000], range(20)).verdict == "agrees"
    assert (judged([3], [4]).verdict, judged([3], [4], GENERATED).verdict) == ("wrong", "doubtful")
    assert judged([[1, 2, 3]], [[2, 1, 3]], unordered=True).matching == 1


def test_cosine_top_k_and_shape():
    result = judged(RAMP[::-1], RAMP)
    assert (result.top_k, result.cosine) == (0, pytest.approx(0.4925, abs=1e-3))
    assert judged(RAMP * 2, RAMP).top_k == judged(RAMP * 2, RAMP).cosine == 1
    assert "shape" in judged(RAMP[:50], RAMP).problem


def graph_of(*nodes):
    def edge(name):
        return (Tensor(name, name, "float32", (1,)),)

    return Graph(None, edge("x"), edge(nodes[-1].outputs[0]), nodes)


def test_constants_on_the_npu_do_not_make_up_for_work_on_the_cpu():
    constants = [Node(f"d{i}", "DEQUANTIZE", (f"w{i}",), (f"f{i}",), "dequantise") for i in range(20)]
    work = [Node(f"c{i}", "CONV_2D", (f"t{i - 1}" if i else "x",), (f"t{i}",)) for i in range(4)]
    left = [events.Node("", "", 32), *(events.Node(f"c{i}", "", 3) for i in range(3))]
    placement = judge_placement(
        Backend.NPU,
        Record(tuple(left)),
        "1 compiler plugins were applied successfully",
        graph_of(*constants, *work),
        Catalog().runtime("litert").evidence,
    )
    assert (placement.nodes, placement.share, is_placed(placement, 0.5)) == (
        {"npu": 21, "cpu": 3},
        0.25,
        False,
    )


def test_no_evidence_is_unknown_and_works_only_when_waived():
    graph = graph_of(Node("a", "ABS", ("x",), ("y",)))
    for runtime in Catalog().runtimes.values():
        placement = judge_placement(
            Backend.GPU, Record(), "NPU accelerator registered.", graph, runtime.evidence
        )
        assert (placement.verdict, is_placed(placement, 0.5), is_placed(placement, 0)) == (
            "unknown",
            False,
            True,
        )


@pytest.mark.parametrize("seed", range(20))
def test_bisection_finds_the_faulty_node_in_a_branching_graph(seed):
    random, tensors, nodes = np.random.default_rng(seed), ["x"], []
    for i in range(200):
        nodes.append(Node(f"n{i}", "Add", tuple(random.choice(tensors[-6:], 2)), (f"t{i}",)))
        tensors.append(f"t{i}")
    graph = graph_of(*nodes)
    upstream = graph.ancestors(nodes[-1])
    faulty, asked = upstream[random.integers(len(upstream))], []

    def departs(node):
        asked.append(node)
        return faulty in graph.ancestors(node)

    assert first_departure(graph, "t199", departs) == faulty
    assert len(asked) <= 16


def test_a_failure_outranks_a_farm_error():
    assert (worst(["error", "failed", "passed"]), worst(["passed", "error"]), worst([])) == (
        "failed",
        "error",
        "passed",
    )


def test_partitions_that_were_cut_are_no_proof_until_they_are_compiled():
    graph, cut = (
        graph_of(Node("a", "ABS", ("x",), ("y",))),
        Record((events.Node("y", "", 32), events.OffCpu(0))),
    )
    evidence = Catalog().runtime("litert").evidence
    logs = ["", *(f"INFO: {count} compiler plugins were applied successfully" for count in (0, 1))]
    assert [judge_placement(Backend.NPU, cut, log, graph, evidence).verdict for log in logs] == [
        "unknown",
        "fell_back",
        "proven",
    ]


def test_a_lost_mask_is_wrong_however_it_is_stored():
    mask, blank = np.arange(1000) < 49, np.zeros(1000, bool)
    assert [judged(found, mask).verdict for found in (blank, np.arange(1000) < 47)] == ["wrong", "agrees"]
    assert judged(np.arange(1000) < 2, np.arange(1000) < 3).verdict == "agrees"
    assert judged(blank.astype("uint8"), mask.astype("uint8"), are_numbers=True).verdict == "wrong"
    image = np.arange(40, dtype="uint8")
    assert judged(image + 2, image, are_numbers=True).verdict == "agrees"
    assert judged(np.zeros(8, int), np.arange(1, 9), GENERATED).verdict == "wrong"


@pytest.mark.parametrize(
    ("op", "dtype", "are_indices"),
    [("Greater", "uint8", True), ("ARG_MAX", "int8", True), ("Mul", "int32", False)],
)
def test_what_made_an_integer_decides_whether_it_is_an_index(op, dtype, are_indices):
    graph = graph_of(Node("a", op, ("x",), ("t",)), Node("b", "Cast", ("t",), ("y",), "rearrange"))
    assert values(np.zeros(3, dtype), graph.outputs[0], graph).are_indices == are_indices


def test_a_range_over_a_shape_does_not_depend_on_the_data():
    def told(first):
        steps = [(first, "x", "a"), ("Range", "a", "b"), ("Cast", "b", "c"), ("Tanh", "c", "y")]
        nodes = tuple(Node(op.lower(), op, (source,), (result,)) for op, source, result in steps)
        graph = Graph(None, (Tensor("x", "x", "float32", (4,)),), (), nodes)
        left = [Operator(each.op, each.name, None) for each in nodes[1:]]
        return with_data_dependence(warning("unsupported-op", "Left."), graph, left).message

    assert told("Size") == "Left."
    assert told("ArgMax").endswith("The first such is Range 'range'.")
