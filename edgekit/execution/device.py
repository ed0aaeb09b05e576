"""Plans, installs and runs on one device, and writes its folder of results."""

from msgspec.structs import replace

from edgekit import templates
from edgekit.backends import Backend, BackendKind
from edgekit.checks.model import check_size
from edgekit.errors import EdgekitError, Status
from edgekit.execution.deployment import Deployment
from edgekit.execution.folder import OutFolder
from edgekit.execution.job import Job
from edgekit.execution.launch import Launcher
from edgekit.execution.runs import attempts, model_status, summary
from edgekit.execution.session import Session
from edgekit.facts import Facts
from edgekit.findings import Finding
from edgekit.manifest import Manifest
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
                runs += attempts(
                    Session(job, store, deployment, launcher, model)
                )  # keeps those before a lost link
                tried = [run for run in runs if (run.model, run.runtime) == (model.label, model.runtime)]
                findings += summary(job, model, tried)
                statuses.append(model_status(tried))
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
