"""Measures a working backend until its gates can be believed."""

from collections.abc import Sequence

from msgspec.structs import replace

from edgekit.execution.session import Session
from edgekit.execution.software import marked_if_software, possible_drivers
from edgekit.execution.timer import Timer
from edgekit.facts import Facts
from edgekit.judging.baseline import Baseline, Intent, Kind
from edgekit.judging.gates import is_open, with_gates
from edgekit.judging.limits import judge_limits
from edgekit.planning.gates import limits_for
from edgekit.probing.drivers import probe_drivers
from edgekit.results import Run

_ROUNDS_TO_FAIL = 3
_SPARE_ROUNDS = 6


def measured_and_gated(session: Session, attempt: Run, timer: Timer, earlier: Sequence[Run]) -> Run:
    """One process can be slow by chance, so a speed gate that does not pass is measured again in new ones."""
    limits, model = session.limits, session.model
    if (model.limits or model.baseline) and (drivers := possible_drivers(attempt)):
        facts = Facts(session.deployment.manifest.device.platform)
        attempt = marked_if_software(
            attempt, probe_drivers(session.store, facts, session.job.deadline, drivers)
        )
    while True:
        run, rounds = gated(session, timer.applied(attempt), earlier), len(timer.rounds)
        if run.status != "passed" or limits.sustain:
            return run
        pending = {gate.status for gate in run.gates if is_open(gate)}
        is_settled = not pending or ("failed" in pending and rounds >= _ROUNDS_TO_FAIL)
        is_futile = rounds >= limits.rounds + _SPARE_ROUNDS or (run.conditions and run.conditions.hot)
        if rounds >= limits.rounds and (is_settled or is_futile):
            return run
        timer.again()


def gated(session: Session, run: Run, earlier: Sequence[Run]) -> Run:
    """Limits hold for the backend that would ship, and a baseline for every one."""
    job, model = session.job, session.model
    run = replace(run, selected=run.status == "passed" and not any(each.selected for each in earlier))
    limits = limits_for(model, job.catalog.runtime(run.runtime)) if run.selected else {}
    gates = judge_limits(run, limits, earlier)
    if model.baseline:
        manifest = session.deployment.manifest
        baseline = Baseline(job.request.baseline(model.baseline), Kind.of(manifest.device), session.limits)
        gates += baseline.judge(run, earlier, Intent.of(manifest, model))
    return with_gates(run, gates)
