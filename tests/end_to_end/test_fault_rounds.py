"""The quick form of `python -m tests.faults`, and proof that each of its checks can fail."""

import json

import pytest

import edgekit
from tests.faults import checks
from tests.faults.rounds import KINDS, Rounds


@pytest.fixture
def rounds(rack, tmp_path):
    return Rounds(rack, tmp_path, seed=0)


def test_every_kind_of_fault_lands_and_does_no_harm(rounds):
    for kind in KINDS:
        for _ in range(20):  # a fault can come too late
            assert rounds.play(kind) == []
            if any(landed == kind for landed, _ in rounds.landed):
                break
    assert {kind for kind, _ in rounds.landed} == set(KINDS)


def test_each_check_can_fail(rounds):
    assert rounds.play(None) == []
    work, phone = rounds.work, rounds.phones[0]

    results = json.loads((work.out / "results.json").read_text())
    (work.out / "results.json").write_text(json.dumps(results | {"devices": results["devices"][:1]}))
    assert [*checks.false_passes(work, rounds.phones, 0)] == ["the job is green with 2 right answers"]
    work.runs += 1
    assert "another run's times" in next(checks.false_passes(work, rounds.phones, 0))
    work.change()
    assert "wrong output" in next(checks.false_passes(work, rounds.phones, 0))

    (model,) = phone.data.glob("edgekit/store/*/a.tflite")
    model.write_bytes(model.read_bytes()[::-1])
    assert [*checks.damaged_files(phone)] == [f"{model} is not what its index says"]

    with edgekit.lease(phone.serial):
        assert [*checks.stuck_leases(phone, 0)] == [f"{phone.serial} is still locked"]
        assert [*checks.processes_left(phone, 0)]
