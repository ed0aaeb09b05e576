"""From a manifest to the folders that go on the device, and the run.sh that ties them together."""

import dataclasses
import hashlib
import math
import posixpath
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from edgekit import templates
from edgekit.backends import Backend, BackendOptions
from edgekit.catalog.runtimes import Package
from edgekit.checks.backend import check_backend
from edgekit.errors import EdgekitError, Status, UsageError
from edgekit.execution.checking import Subjects
from edgekit.execution.job import Job
from edgekit.execution.programs import SCRIPT, generation_arguments, script_bundle
from edgekit.facts import Facts
from edgekit.findings import Finding
from edgekit.formats.blob import Blob
from edgekit.manifest import Manifest, ManifestBackend, ManifestModel
from edgekit.planning.language import Task
from edgekit.planning.options import as_settings, buffer_type
from edgekit.spec import Limits
from edgekit.store import Bundle, Store, runner_bundle
from edgekit.store.bundle import RUNNER

REFERENCE = "@reference"
"""In run.sh: the CPU run that a model's other runs are compared with."""


@dataclass(frozen=True)
class Command:
    """One case of run.sh."""

    model: str
    backend: str
    verb: str
    env: dict[str, str]
    arguments: list[list[str]]
    timeout_ms: int
    cache: str | None
    cache_arguments: list[str]
    cached_model: str | None


@dataclass
class Candidate:
    """A backend to try, with what getting it ready turned up."""

    entry: ManifestBackend
    findings: list[Finding] = field(default_factory=list)
    status: Status = "passed"
    version: str | None = None
    """Of the package that the runtime's library is from."""


class Deployment:
    def __init__(self, job: Job, manifest: Manifest, facts: Facts, store: Store) -> None:
        self._job, self._facts, self._store = job, facts, store
        self._subjects = Subjects(store.device, facts, job.catalog, job.deadline)
        self._runner = runner_bundle(facts.platform)
        self.runner = store.path(self._runner, RUNNER)
        self._bundles: list[Bundle] = []
        self._commands: list[Command] = []
        self.candidates: dict[str, list[Candidate]] = {}
        self.references: dict[str, Candidate] = {}
        for model in manifest.models:
            self._add_model(model, manifest)

        refused = {
            (each.entry.model, each.entry.backend): each.entry.unavailable(each.findings[0])
            for candidates in self.candidates.values()
            for each in candidates
            if each.status != "passed" and each.entry.available
        }
        entries = tuple(refused.get((entry.model, entry.backend), entry) for entry in manifest.backends)
        self.manifest = replace(manifest, backends=entries)
        """With the backends whose files could not be had marked unavailable."""
        self.folder: str | None = None
        self.installed: list[Bundle] = []

    def install(self) -> None:
        """Its own folder comes last, so that it appears only once all that it names is there."""
        if not self._commands:
            return
        script = templates.render("run.sh.j2", root=self._store.root, runner=self.runner, jobs=self._commands)
        manifest = self.manifest.with_paths(lambda path: Path(path).name).render()
        files = {"run.sh": script, "manifest.yaml": manifest}
        own = Bundle(
            {name: Blob.of(text.encode(errors="replace")) for name, text in files.items()},
            "deployments",
            True,
        )
        self.installed = [self._runner, *self._bundles, own]
        self._store.sync(self.installed)
        self.folder = self._store.path(own)

    def _add_model(self, model: ManifestModel, manifest: Manifest) -> None:
        entries = manifest.backends_of(model)
        available = [entry for entry in entries.values() if entry.available]
        wanted = [entries[backend] for backend in model.backends or ()] or available or list(entries.values())
        self.candidates[model.name] = candidates = [
            self._prepare(model, entry, entry.backend) for entry in wanted
        ]
        ready = [
            each.entry
            for each in candidates
            if each.status == "passed" and not self._job.catalog.runtime(each.entry.runtime).is_reported
        ]
        to_compare = [
            each
            for each in ready
            if each.backend != Backend.CPU or model.compared_with or (model.reference and not each.path)
        ]
        standard = next((each for each in manifest.models if each.name == model.compared_with), model)
        cpu = manifest.backends_of(standard).get(Backend.CPU)
        expected = self._job.expected(model)
        all_known = expected and len(expected.sample(0)[0]) == len(self._job.graph(model).outputs)
        if to_compare and not all_known and cpu:
            self.references[model.name] = self._prepare(model, replace(cpu, path=model.reference), REFERENCE)

    def _prepare(self, model: ManifestModel, entry: ManifestBackend, name: str) -> Candidate:
        job = self._job
        if not entry.available:
            return Candidate(entry, [entry.refusal], "failed")
        try:
            libraries = job.libraries.resolve(
                entry, job.catalog.runtime(entry.runtime), self._facts.platform, model.libs
            )
        except UsageError:
            raise
        except EdgekitError as problem:
            return Candidate(entry, [problem.finding], problem.status)
        file, findings = job.request.model(entry.path or model.path), libraries.findings
        if model.checks is not False:
            subject = self._subjects.of(
                libraries.inspected(), entry.backend == Backend.NPU and bool(entry.kind)
            )
            # What is only worth knowing is left to `validate`.
            doubts = check_backend(subject, file, entry.env)
            findings = [each for each in doubts if each.severity != "info"] + findings
        if any(each.severity == "error" for each in findings):
            return Candidate(entry, sorted(findings, key=lambda each: each.severity != "error"), "failed")
        self._commands.append(self._command(model, entry, name, Bundle(libraries.files)))
        origin = next(iter(libraries.origins.values()))
        return Candidate(
            entry,
            findings,
            version=origin.version if isinstance(origin, Package) else None,
        )

    def _command(self, model: ManifestModel, entry: ManifestBackend, name: str, libraries: Bundle) -> Command:
        job, store = self._job, self._store
        path, runtime = entry.path or model.path, job.catalog.runtime(entry.runtime)
        files, feed, graph = job.model_bundle(path), job.feed(model, path), job.graph(model, path)
        libraries = dataclasses.replace(libraries, executable=runtime.command is not None)
        files = dataclasses.replace(files, reserve=round(files.size * (entry.cache_share or 0)))
        self._bundles += [libraries, files, *([feed.bundle] if feed.tensors else [])]

        def located(values: dict[str, str], cache: str = "") -> dict[str, str]:
            return {
                key: text.replace("{libs}", store.path(libraries)).replace("{cache}", cache)
                for key, text in values.items()
            }

        settings = located(entry.settings) | as_settings(
            runtime, BackendOptions(entry.backend, entry.options)
        )
        if runtime.dim_prefix:
            settings |= {runtime.dim_prefix + key: str(size) for key, size in job.inputs(model).fixed.items()}
        if model.buffer_type and name != REFERENCE:
            settings["buffer_type"] = str(buffer_type(model.buffer_type).value)
        adapter = store.path(libraries, runtime.adapter) if runtime.has_adapter_library else runtime.adapter
        arguments = [
            ["--adapter", adapter, "--library", store.path(libraries, next(iter(libraries.files)))],
            [
                "--model",
                store.path(files, Path(path).name),
                *(["--signature", graph.key] if graph.key else []),
            ],
            *(["--set", key, value] for key, value in settings.items()),
        ]
        # What is compiled depends on these, on the shapes and on the drivers, and on nothing else.
        identity = repr((arguments, [shape for _, shape, _ in feed.tensors], self._facts.build))
        cache = f"{store.root}/cache/{hashlib.sha256(identity.encode()).hexdigest()[:32]}"

        limits = Limits.of(model, entry.emulated or runtime.generates)
        runs, warmup = (0, 0) if name == REFERENCE else (limits.runs, limits.warmup)
        arguments.append(
            ["--runs", str(runs), "--warmup", str(warmup), "--samples", str(job.inputs(model).samples.count)]
        )
        arguments += [
            ["--input", tensor.name, tensor.dtype, "x".join(map(str, shape)), store.path(feed.bundle, file)]
            for tensor, shape, file in feed.tensors
        ]
        arguments += [["--output", tensor.name] for tensor in graph.outputs]
        if runtime.command:
            inputs = {tensor.name: store.path(feed.bundle, file) for tensor, _, file in feed.tensors}
            values: dict[str, object] = {
                "libs": store.path(libraries),
                "model": store.path(files, Path(path).name),
                "inputs": inputs,
            }
            values |= {
                "backend": entry.backend,
                "asked": bool(model.backends),
                "settings": settings,
                "runs": runs,
                "warmup": warmup,
            }
            self._bundles.append(script := script_bundle(runtime, job.catalog, Task.of(model), values))
            arguments = [[store.path(script, SCRIPT)]]
        elif runtime.generates:
            arguments += generation_arguments(Task.of(model))
        return Command(
            model.name,
            name,
            "execute" if runtime.command else "generate" if runtime.generates else "run",
            located(entry.env),
            arguments,
            math.ceil(limits.timeout * 1000),
            cache if entry.cache else None,
            [word for key, value in located(entry.cache, cache).items() for word in ("--set", key, value)],
            entry.cached_model and posixpath.join(cache, entry.cached_model),
        )
