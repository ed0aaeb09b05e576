"""The live half of `validate`: one backend on one device, step by step, until a step breaks."""

import io
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from edgekit import templates
from edgekit.checks.linking import is_python_module
from edgekit.checks.mediatek import bytecode_major, other_major
from edgekit.checks.releases import releases_of
from edgekit.checks.subject import Subject, listed, numbers
from edgekit.errors import EdgekitError, Status
from edgekit.execution.deployment import Deployment
from edgekit.execution.device import deploy_to
from edgekit.execution.folder import OutFolder
from edgekit.execution.job import Job
from edgekit.execution.launch import Launcher
from edgekit.execution.order import Given, Order
from edgekit.execution.survey import Verdict
from edgekit.facts import Capability, Facts
from edgekit.findings import Finding, error
from edgekit.formats.record import Load, Record
from edgekit.judging.failures import explain, judge_failure
from edgekit.judging.findings import placement_findings
from edgekit.judging.placement import is_placed, judge_placement
from edgekit.manifest import Manifest, ManifestBackend
from edgekit.once import Once
from edgekit.planning.planner import plan_manifest
from edgekit.probing.answers import read_answer
from edgekit.results import Ladder, Run, Step, StepName, Transfer
from edgekit.runtimes.inventory import Library
from edgekit.spec import Limits, ModelSpec
from edgekit.store import Bundle, Store, runner_bundle
from edgekit.store.bundle import RUNNER
from edgekit.transport import Device

_PROBE_SECONDS = 60
_GRACE_SECONDS = 30


@dataclass
class Trace:
    """What a climb put on the device and ran there, so that someone else can do it again."""

    root: str
    bundles: list[Bundle] = field(default_factory=list)
    scripts: dict[str, str] = field(default_factory=dict)
    logs: dict[str, str] = field(default_factory=dict)
    libraries: set[str] = field(default_factory=set)
    """The hashes of the files that may be under a vendor's licence."""
    models: set[str] = field(default_factory=set)
    manifest: Manifest | None = None


class _Broken(Exception):
    def __init__(self, findings: Sequence[Finding], status: Status = "failed") -> None:
        self.findings, self.status = findings, status


class _LadderFolder(OutFolder):
    """A device has a folder for each ladder, with all that `deploy` writes for a device."""

    def __init__(self, root: Path, folder: Path) -> None:
        super().__init__(root)
        self._folder = folder

    def device(self, serial: str) -> Path:
        return self._folder


def loadable(subject: Subject) -> list[Library]:
    """An SDK's stand-ins for the system's own libraries are left out, since they would shadow those."""
    system = subject.rules.system(subject.facts.platform)
    return [
        each
        for each in subject.on_cpu.values()
        if each.elf and not each.elf.is_program and not subject.is_idle(each)
        if not ((known := system.library(each.name)) and known.access == "public")
    ]


class Climb:
    def __init__(self, order: Order, given: Given, verdict: Verdict, device: Device, facts: Facts) -> None:
        self._order, self._given, self._verdict, self._device, self._facts = (
            order,
            given,
            verdict,
            device,
            facts,
        )
        entry = self._entry = verdict.entry
        self.title = given.name(f"{entry.runtime}-{entry.backend}" if entry else "libraries")
        self._folder = order.out.place(order.out.device(device.serial), self.title)
        self._store = Store(device, str(facts.store), order.deadline, order.progress)
        self._libraries: list[Library] = []
        self._once = Once()
        self._log: str | None = None
        self.findings: list[Finding] = []
        self.runs: list[Run] = []
        self.trace = Trace(self._store.root)

    @property
    def transfer(self) -> Transfer:
        return self._store.transfer

    def climb(self) -> Ladder:
        entry, order = self._entry, self._order
        rungs: dict[StepName, Callable[[], str]] = {"checks": self._push_alone, "load": self._load}
        rungs["versions"] = self._versions
        if entry:
            own = order.own_model(self._given)
            # A set for precompiled models need not be able to compile.
            is_compiled = order.model is not None and order.model.precompiled is not None and own is not None
            tiny = (
                None
                if is_compiled
                else order.built_in(self._given, order.catalog.runtime(entry.runtime), entry.backend)
            )
            first = tiny or own
            assert first
            rungs["checks"] = lambda: self._push(entry, first)
            rungs["open"] = lambda: self._open(entry, first)
            rungs |= {"answer": lambda: self._run(entry, tiny)} if tiny else {}
            rungs |= {"model": lambda: self._run(entry, own)} if own else {}
        steps: list[Step] = []
        with self._store:
            for name, rung in rungs.items():
                steps.append(
                    self._take(name, rung) if all(each.status == "passed" for each in steps) else Step(name)
                )
        status = next((each for each in steps if each.status != "passed"), steps[-1]).status
        return Ladder(
            entry.runtime if entry else None, entry.backend if entry else None, status, tuple(steps)
        )

    def _take(self, name: StepName, rung: Callable[[], str]) -> Step:
        self._log = None
        try:
            return Step(name, "passed", rung(), self._log)
        except EdgekitError as problem:
            broken = _Broken([problem.finding], problem.status)
        except _Broken as problem:
            broken = problem
        in_runs = [each for run in self.runs for each in run.findings]
        self.findings += [each for each in broken.findings if each not in in_runs]
        cause = next(each for each in broken.findings if each.severity == "error")
        return Step(name, "error" if broken.status == "error" else "failed", cause.code, self._log)

    def _require_checks(self) -> None:
        if not self._verdict.holds and self._order.settings.checks is not False:
            raise _Broken(self._verdict.findings)

    def _push_alone(self) -> str:
        """Libraries that belong to no runtime."""
        self._require_checks()
        self._libraries = loadable(self._verdict.subject)
        self.trace.bundles = [runner_bundle(self._facts.platform), self._bundle]
        self.trace.libraries = {blob.sha256 for blob in self._bundle.files.values()}
        self._store.sync(runner_bundle(self._facts.platform), self.trace.bundles)
        return ""

    def _push(self, entry: ManifestBackend, model: ModelSpec) -> str:
        self._require_checks()
        self._installed(entry, model)
        return ""

    def _installed(self, entry: ManifestBackend, model: ModelSpec) -> tuple[Job, Deployment]:
        return self._once(model.path, lambda: self._install(entry, model))

    def _install(self, entry: ManifestBackend, model: ModelSpec) -> tuple[Job, Deployment]:
        order, runtime = self._order, self._order.catalog.runtime(entry.runtime)
        request = order.request(model, self._given, runtime, entry.backend)
        out = _LadderFolder(order.out.root, self._folder)
        job = Job(request, out, order.scratch, order.packages, order.deadline, order.progress)
        job.libraries = order.libraries
        deployment = Deployment(job, plan_manifest(request, "", self._facts), self._facts, self._store)
        (candidate,) = deployment.candidates[str(model.name)]
        if candidate.status != "passed":
            raise _Broken(candidate.findings, candidate.status)
        self.findings += candidate.findings
        found = order.libraries.resolve(candidate.entry, runtime, self._facts.platform, self._given.libs)
        self._libraries = found.inspected()
        deployment.install()

        trace = self.trace
        trace.bundles, trace.manifest = trace.bundles + deployment.installed, deployment.manifest
        for blob in (
            blob for bundle in deployment.installed for name, blob in bundle.files.items() if ".so" in name
        ):
            trace.libraries.add(blob.sha256)
        trace.libraries |= {blob.sha256 for blob in found.files.values()}
        for path in filter(None, [] if model.expected else [model.path, model.reference]):
            trace.models |= {blob.sha256 for blob in job.model_bundle(path).files.values()}
        return job, deployment

    @property
    def _bundle(self) -> Bundle:
        return Bundle({each.name: each.blob for each in self._libraries if each.blob})

    def _load(self) -> str:
        names = [
            each.name
            for each in self._libraries
            if each.elf and not (each.is_hexagon or each.elf.is_program or is_python_module(each.elf))
        ]
        answer, record = self._probe("load", names)
        if answer.answer != "yes":
            refusals = [
                (each.library.rpartition("/")[2], each.error) for each in record.all(Load) if each.error
            ]
            raise _Broken(
                [found for name, why in refusals for found in self._causes(f"{name} does not load", why)]
            )
        return f"{len(names)} {'library' if len(names) == 1 else 'libraries'}"

    def _versions(self) -> str:
        subject, model, stated = self._verdict.subject, self._order.model, []
        for export, probe in subject.rules.npu.version_probes.items():
            # MediaTek's adapter may be the phone's own.
            names = [each.name for each in self._libraries if not each.is_hexagon and each.defines(export)]
            if not names and not (self._entry and self._entry.kind == probe):
                continue
            answer, _ = self._probe(probe, names)
            if answer.answer != "yes":
                raise _Broken(self._causes(f"{listed(names) or probe} gives no version", answer.reason))
            name = str(answer.library).rpartition("/")[2]
            stated.append(f"{name} {answer.version or ''}".strip())
            major = next(iter(numbers(answer.version or "")), None)
            if probe == "neuron" and model and bytecode_major(model) not in (None, major):
                raise _Broken([other_major(model, f"{name}, which loads last,", str(answer.version))])
        runtimes = [each for each in self._libraries if subject.is_runtime(each)]
        return ", ".join(
            [each.title for runtime in runtimes for each in releases_of(runtime, subject)] + stated
        )

    def _causes(self, what: str, why: str) -> list[Finding]:
        code = "neuron-adapter" if "euron" in what else "run-failed"
        return explain(why, self._order.catalog.signatures) or [
            error(code, f"{what}: {why[:500]}", "See the log.")
        ]

    def _probe(self, name: str, libraries: Sequence[str]) -> tuple[Capability, Record]:
        """Raises if the process did not live to answer."""
        order, store, folder = self._order, self._store, self._store.path(self._bundle)
        order.progress.step(
            self._device.serial, f"{self.title}: {name if name == 'load' else f'{name} version'}"
        )
        seconds = order.settings.timeout or _PROBE_SECONDS
        env = self._entry.env if self._entry else {"LD_LIBRARY_PATH": "{libs}"}

        def script(out: str, lifeline: bool) -> str:
            return templates.render(
                "step.sh.j2",
                out=out,
                env={key: value.replace("{libs}", folder) for key, value in env.items()},
                runner=store.path(runner_bundle(self._facts.platform), RUNNER),
                timeout_ms=max(1, round(seconds * 1000)),
                lifeline=lifeline,
                arguments=[name, *(f"{folder}/{each}" for each in libraries)],
            )

        self.trace.scripts[name] = script(f"{store.root}/work/by-hand", False)
        out, buffer = f"{store.work}/{name}", io.BytesIO()
        done = self._device.shell(script(out, True), order.deadline.within(seconds + _GRACE_SECONDS))
        self._device.pull(f"{out}/record.jsonl", buffer.write, order.deadline.within(_GRACE_SECONDS))
        record, log = Record.parse(buffer.getvalue()), done.stdout + done.stderr
        log += "".join(f"{each.error}\n" for each in record.all(Load) if each.error)
        self._keep_log(name, log)
        answer = read_answer(record, log, ())
        if answer.answer == "unknown":
            causes = judge_failure(done.status, record, log, order.catalog.signatures, seconds)
            where = f"The probe {answer.reason.replace(f'{folder}/', '')}."
            raise _Broken(
                [replace(each, message=where) if "as it started" in each.message else each for each in causes]
            )
        return answer, record

    def _open(self, entry: ManifestBackend, model: ModelSpec) -> str:
        """Loads and compiles, and runs nothing. Only the placement shows that an accelerator really opened."""
        job, deployment = self._installed(entry, model)
        planned, signatures = deployment.manifest.models[0], job.catalog.signatures
        limits = Limits.of(planned)
        job.progress.step(self._device.serial, f"{self.title}: opening the {entry.backend}")
        launcher = Launcher(job, self._store, str(deployment.folder))
        outcome = launcher.run(planned.name, entry.backend, limits.timeout, "--samples", "0", cached=False)
        self._keep_log("open", outcome.log)
        self._keep_script(
            "open", deployment, "--no-cache", "--", planned.name, entry.backend, "--samples", "0"
        )
        if not outcome.completed:
            raise _Broken(
                judge_failure(outcome.status, outcome.record, outcome.log, signatures, limits.timeout)
            )
        evidence = job.catalog.runtime(entry.runtime).evidence
        placement = judge_placement(entry.backend, outcome.record, outcome.log, job.graph(planned), evidence)
        if not is_placed(placement, limits.min_delegated):
            fell_back = placement_findings(entry.backend, placement, False, limits.min_delegated)
            raise _Broken([*explain(outcome.log, signatures), *fell_back])
        return ""

    def _run(self, entry: ManifestBackend, model: ModelSpec) -> str:
        job, deployment = self._installed(entry, model)
        step = "answer" if model.expected else "model"
        self._keep_script(step, deployment)
        result = deploy_to(job, self._device, self._facts)
        for run in result.runs or ():
            own = tuple(each for each in run.findings if each not in self.findings)
            self.runs.append(replace(run, label=self._given.label, findings=own))
            if run.log:
                self._log = run.log
                self.trace.logs[step] = (self._order.out.root / run.log).read_text("utf-8", "replace")
        if result.status != "passed":
            raise _Broken(
                [*(each for run in result.runs or () for each in run.findings), *result.findings],
                result.status,
            )
        self.findings += result.findings
        return ""

    def _keep_script(self, name: str, deployment: Deployment, *arguments: str) -> None:
        self.trace.scripts[name] = shlex.join(["sh", f"{deployment.folder}/run.sh", *arguments]) + "\n"

    def _keep_log(self, name: str, log: str) -> None:
        self.trace.logs[name] = log
        self._log = self._order.out.write(self._folder / f"{name}.txt", log)
