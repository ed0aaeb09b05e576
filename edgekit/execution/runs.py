"""One model's backends in turn, and what their runs come to."""

from collections.abc import Iterator

from msgspec.structs import replace

from edgekit.errors import Status
from edgekit.execution.attempt import Attempt
from edgekit.execution.gating import gated, measured_and_gated
from edgekit.execution.job import Job
from edgekit.execution.provenance import with_provenance
from edgekit.execution.reported import attempt_reported
from edgekit.execution.session import Session
from edgekit.execution.timer import Timer
from edgekit.findings import Finding, info, warning
from edgekit.manifest import ManifestModel
from edgekit.results import Run, worst


def attempts(session: Session) -> Iterator[Run]:
    model, runs = session.model, list[Run]()
    for candidate in session.deployment.candidates[model.name]:
        entry = candidate.entry
        run = Run(
            model.label,
            entry.runtime,
            entry.backend,
            candidate.status,
            emulated=entry.emulated,
            kind=entry.kind,
            runtime_version=candidate.version,
            options=entry.options,
            findings=tuple(candidate.findings),
        )
        if candidate.status == "passed":
            inputs = session.job.input_files(model, session.folder / "inputs")
            run = with_provenance(replace(run, inputs=inputs), session.job, model, entry)
            is_reported = session.job.catalog.runtime(entry.runtime).is_reported
            timer = Timer(session, entry)
            if is_reported:
                run = attempt_reported(session, entry, run, timer)
            else:
                run = Attempt(session, entry, run, timer).make()
            runs.append(measured_and_gated(session, run, timer, runs))
        else:
            runs.append(gated(session, run, runs))
        yield runs[-1]
        if runs[-1].selected and not model.each:
            return


def model_status(runs: list[Run]) -> Status:
    """If the farm kept one backend from being tried, a retry may still find that it works."""
    statuses = {run.status for run in runs}
    if "passed" not in statuses:
        return "error" if "error" in statuses else "failed"
    of_gates = worst(gate.status for run in runs for gate in run.gates)
    return "error" if of_gates == "inconclusive" and "error" in statuses else of_gates


def summary(job: Job, model: ManifestModel, runs: list[Run]) -> Iterator[Finding]:
    selected = next((place for place, run in enumerate(runs) if run.selected), 0)
    if selected:
        passed_over = [f"{run.backend}: {run.findings[0].message}" for run in runs[:selected]]
        names = " and ".join(run.backend for run in runs[:selected])
        message = f"{model.name} fell back to the {runs[selected].backend}, because the {names} did not work."
        yield warning("fallback", message, f"To fail instead, use --backend {runs[0].backend}.", *passed_over)
    told = any(each.code == "dynamic-shape" for run in runs for each in run.findings)
    if (guessed := job.inputs(model).guessed) and not told:
        sizes = ", ".join(f"{name}={size}" for name, size in guessed.items())
        yield info(
            "dynamic-shape",
            f"{model.name} has dynamic dimensions, and ran with {sizes}.",
            "Set them with --dim NAME=N.",
        )
