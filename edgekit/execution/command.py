"""One model on one backend, as a case of run.sh: the runner's arguments, and the folders that they name."""

import dataclasses
import hashlib
import math
import posixpath
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from edgekit.backends import BackendOptions
from edgekit.execution.job import Job
from edgekit.execution.programs import (
    SCRIPT,
    generation_arguments,
    question_arguments,
    render_script,
    script_bundle,
)
from edgekit.facts import Build
from edgekit.manifest import ManifestBackend, ManifestModel
from edgekit.planning.cpus import pinned
from edgekit.planning.honoured import Use
from edgekit.planning.language import Question, Task
from edgekit.planning.options import as_settings, buffer_type
from edgekit.spec import Limits
from edgekit.store import Bundle, Store

REFERENCE = "@reference"
"""In run.sh: the CPU run that a model's other runs are compared with."""
QUESTIONS = "@questions"
"""In run.sh, after a backend's name: the run in which a language model answers the questions that check it."""

Lines = list[list[str]]


@dataclass(frozen=True)
class Command:
    model: str
    backend: str
    verb: str
    env: dict[str, str]
    arguments: Lines
    timeout_ms: int
    minimum_ms: int
    cpus: tuple[int, ...]
    cache: str | None
    cache_arguments: list[str]
    cached_model: str | None
    bundles: list[Bundle]


class CommandBuilder:
    def __init__(
        self,
        job: Job,
        store: Store,
        model: ManifestModel,
        entry: ManifestBackend,
        libraries: Bundle,
        name: str,
    ) -> None:
        self._job, self._store, self._model, self._entry, self._name = job, store, model, entry, name
        self._runtime = runtime = job.catalog.runtime(entry.runtime)
        path = entry.path or model.path
        files = job.model_bundle(path)
        self._feed, self._graph = job.feed(model, path), job.graph(model, path)
        self._libraries = dataclasses.replace(libraries, executable=runtime.command is not None)
        # The reference keeps a cache of its own, beside that of the backend which it checks.
        caches = 2 if name == REFERENCE and not entry.path else 1
        self._files = dataclasses.replace(
            files, reserve=round(files.size * caches * (entry.cache_share or 0))
        )
        self._model_path = store.path(self._files, Path(path).name)
        limits = Limits.of(model, entry.emulated or runtime.generates)
        self._use = Use(job.request.model(path), runtime, job.catalog)
        self._is_timed = name != REFERENCE and not name.endswith(QUESTIONS)
        # A runtime's own program cannot be told how long to run, so the host starts it again and again.
        self._minimum_ms = math.ceil(limits.duration * 1000) if self._is_timed and not runtime.command else 0
        self._timeout_ms = math.ceil(limits.timeout * 1000) + self._minimum_ms
        self._runs, self._warmup = (limits.runs, limits.warmup) if self._is_timed else (0, 0)

    def build(self, firmware: Build) -> Command:
        entry, runtime, feed, store = self._entry, self._runtime, self._feed, self._store
        bundles = [self._libraries, self._files, *([feed.bundle] if feed.tensors else [])]
        loading = self._loading()
        # What is compiled depends on these, on the shapes and on the drivers, and on nothing else.
        identity = repr((loading, [shape for _, shape, _ in feed.tensors], firmware))
        cache = f"{store.root}/cache/{hashlib.sha256(identity.encode()).hexdigest()[:32]}"
        if runtime.command:
            bundles.append(script := self._script())
            verb, arguments = "execute", [[store.path(script, SCRIPT)]]
        elif runtime.generates:
            task = (
                generation_arguments(Task.of(self._model))
                if self._is_timed
                else question_arguments(self._questions())
            )
            verb, arguments = "generate", loading + self._running() + task
        else:
            verb, arguments = "run", loading + self._running()
        return Command(
            self._model.name,
            self._name,
            verb,
            self._located(entry.env),
            arguments,
            self._timeout_ms,
            self._minimum_ms,
            pinned(self._model),
            cache if entry.cache else None,
            [word for pair in self._located(entry.cache, cache).items() for word in ("--set", *pair)],
            entry.cached_model and posixpath.join(cache, entry.cached_model),
            bundles,
        )

    def _located(self, values: dict[str, str], cache: str = "") -> dict[str, str]:
        libs = self._store.path(self._libraries)
        return {key: text.replace("{libs}", libs).replace("{cache}", cache) for key, text in values.items()}

    def _settings(self) -> dict[str, str]:
        entry, model, runtime = self._entry, self._model, self._runtime
        settings = self._located(entry.settings)
        settings |= as_settings(runtime, BackendOptions(entry.backend, entry.options))
        if runtime.dim_prefix:
            fixed = self._job.inputs(model).fixed
            settings |= {runtime.dim_prefix + key: str(size) for key, size in fixed.items()}
        if model.buffer_type and self._name != REFERENCE:
            settings["buffer_type"] = str(buffer_type(model.buffer_type).value)
        return settings

    def _loading(self) -> Lines:
        runtime, libraries, store, key = self._runtime, self._libraries, self._store, self._graph.key
        adapter = store.path(libraries, runtime.adapter) if runtime.has_adapter_library else runtime.adapter
        return [
            ["--adapter", adapter, "--library", store.path(libraries, next(iter(libraries.files)))],
            ["--model", self._model_path, *(["--signature", key] if key else [])],
            *(["--set", *pair] for pair in self._settings().items()),
        ]

    def _running(self) -> Lines:
        feed, samples = self._feed, self._job.inputs(self._model).samples.count
        lines = [["--runs", str(self._runs), "--warmup", str(self._warmup), "--samples", str(samples)]]
        for tensor, shape, file in feed.tensors:
            path = self._store.path(feed.bundle, file)
            lines.append(["--input", tensor.name, tensor.dtype, "x".join(map(str, shape)), path])
        return lines + [["--output", tensor.name] for tensor in self._graph.outputs]

    def _questions(self) -> list[Question]:
        """The timed runs answer the first question, unless their lengths are fixed."""
        questions = self._use.questions(self._model)
        return questions if self._name == REFERENCE or self._model.prefill else questions[1:]

    def _script(self) -> Bundle:
        feed, store = self._feed, self._store
        values: dict[str, object] = {
            "libs": store.path(self._libraries),
            "model": self._model_path,
            "inputs": {tensor.name: store.path(feed.bundle, file) for tensor, _, file in feed.tensors},
            "backend": self._entry.backend,
            "asked": bool(self._model.backends),
            "settings": self._settings(),
            "runs": self._runs or 1,
            "warmup": self._warmup,
        }
        model, use = self._model, self._use
        render = partial(render_script, self._runtime, self._job.catalog, values=values)
        if not self._is_timed:
            return script_bundle([render(Task(each.prompt, None, each.decode)) for each in self._questions()])
        # A command that takes no counts is started as often as the user asked.
        runs = 1 if use.takes("runs") else model.runs or 1
        warmup = 0 if use.takes("warmup") else model.warmup or 0
        return script_bundle([render(Task.of(model))], runs, warmup)
