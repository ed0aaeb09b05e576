"""Plans, installs and runs on one device, and writes its folder of results."""

from collections.abc import Iterator

from msgspec.structs import replace

from edgekit import templates
from edgekit.backends import Backend, BackendKind
from edgekit.checks.model import check_size
from edgekit.errors import EdgekitError, Status
from edgekit.execution.attempt import Attempt
from edgekit.execution.deployment import Deployment
from edgekit.execution.folder import OutFolder
from edgekit.execution.job import Job
from edgekit.execution.launch import Launcher
from edgekit.execution.reported import attempt_reported
from edgekit.execution.session import Session
from edgekit.facts import Facts
from edgekit.findings import Finding, info, warning
from edgekit.manifest import Manifest, ManifestModel
from edgekit.planning.planner import plan_manifest
from edgekit.planning.request import Request
from edgekit.probing.drivers import probe_drivers
from edgekit.results import DeviceResult, Results, Run, worst
from edgekit.store import Store, runner_bundle
from edgekit.transport import Device


def deploy_to(job: Job, device: Device, facts: Facts) -> DeviceResult:
    runner_bundle(facts.platform)
    result = DeviceResult(device.serial, "passed", (), facts=facts)
    manifest = plan_manifest(job.request, device.serial, facts)
    store = Store(device, str(facts.store), job.deadline, job.progress)
    runs: list[Run] = []
    findings: list[Finding] = []
    statuses: list[Status] = []
    try:
        with store:
            job.progress.step(device.serial, "preparing")
            deployment = Deployment(job, manifest, facts, store)
            result = with_manifest(result, deployment.manifest, job.request, job.out)
            for path in dict.fromkeys(model.path for model in manifest.models):
                findings += check_size(job.request.model(path), facts)
            deployment.install()
            result = replace(result, deployment=deployment.folder)
            launcher = Launcher(job, store, str(deployment.folder))
            for model in manifest.models:
                runs += _attempts(
                    Session(job, store, deployment, launcher, model)
                )  # keeps those before a lost link
                tried = [run for run in runs if (run.model, run.runtime) == (model.label, model.runtime)]
                findings += _summary(job, model, tried)
                statuses.append(_status(tried))
            if drivers := {name for run in runs for name in _possible_drivers(run)}:
                facts = probe_drivers(store, facts, job.deadline, only=drivers)
                runs = [_marked_if_software(run, facts) for run in runs]
    except EdgekitError as problem:
        findings.insert(0, problem.finding)
        statuses.append(problem.status)

    folder = job.out.device(device.serial)
    job.out.write(
        folder / "capabilities.json",
        Results.of([DeviceResult(device.serial, "passed", (), facts=facts)]).to_json(),
    )
    job.out.write(
        folder / "measured.yaml",
        templates.render("measured.yaml.j2", facts=facts, models=manifest.models, runs=runs),
    )
    return replace(
        result,
        status=worst(statuses),
        findings=tuple(findings),
        facts=facts,
        transfer=store.transfer,
        runs=tuple(runs),
    )


def with_manifest(result: DeviceResult, manifest: Manifest, request: Request, out: OutFolder) -> DeviceResult:
    """Writes the manifest into the device's folder, unless the one there is what is being deployed."""
    path = out.device(result.serial) / "manifest.yaml"
    if not (request.path and request.path.resolve() == path):
        out.write(path, manifest.relative_to(path.parent).render())
    return replace(result, manifest=manifest.relative_to(out.root), manifest_path=out.relative(path))


def _attempts(session: Session) -> Iterator[Run]:
    model, found = session.model, False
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
            run = replace(run, inputs=inputs)
            is_reported = session.job.catalog.runtime(entry.runtime).is_reported
            run = (
                attempt_reported(session, entry, run) if is_reported else Attempt(session, entry, run).make()
            )
        yield replace(run, selected=run.status == "passed" and not found)
        found = found or run.status == "passed"
        if found and not model.each:
            return


def _status(runs: list[Run]) -> Status:
    """If the farm kept one backend from being tried, a retry may still find that it works."""
    statuses = {run.status for run in runs}
    return "passed" if "passed" in statuses else "error" if "error" in statuses else "failed"


def _summary(job: Job, model: ManifestModel, runs: list[Run]) -> Iterator[Finding]:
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


def _possible_drivers(run: Run) -> tuple[str, ...]:
    """Those that a run on a GPU may have used, unless it is known already that software did the work."""
    is_gpu = (
        Backend.GPU in run.backend.lower() or run.kind == BackendKind.OPENCL
    )  # also a name such as WebGPU
    if not (is_gpu and run.placement) or run.emulated:
        return ()
    return ("vulkan",) if run.kind in (BackendKind.WEBGPU, BackendKind.VULKAN) else ("vulkan", "opencl")


def _marked_if_software(run: Run, facts: Facts) -> Run:
    """Not every runtime says which device it took, but if there are only software ones it took one of those."""
    devices = [each for name in _possible_drivers(run) for each in facts.capabilities[name].devices]
    return replace(run, emulated=True) if devices and all(each.software for each in devices) else run
