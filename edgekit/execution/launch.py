"""Starts run.sh on the device, and brings back what it left."""

import itertools
import math
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from edgekit.execution.job import Job
from edgekit.formats import record as events
from edgekit.formats import tensors
from edgekit.formats.record import Record
from edgekit.formats.tensors import Array
from edgekit.probing.parsing import MARKER
from edgekit.probing.sensors import parse_reading
from edgekit.results import Reading
from edgekit.store import Store
from edgekit.transport import BadAnswer, Completed
from edgekit.transport.device import MAX_TEXT_BYTES

_GRACE_SECONDS = 30  # the runner keeps its own time; this is for a device that has stopped answering
_READING_SECONDS = 20
_MAX_BYTES = {"profile.json": 128 << 20}
_MAX_OUTPUTS, _MAX_RANK = 4096, 16
_MAX_ELEMENTS = 1 << 27


@dataclass(frozen=True)
class Outcome:
    status: int
    log: str
    record: Record
    folder: str
    readings: tuple[Reading, ...] = ()
    """From before and after a timed run."""

    @property
    def completed(self) -> bool:
        """Also when the runtime then crashed while it shut down."""
        return self.record.stage in ("close", "done")

    @property
    def timed_out(self) -> bool:
        return any(end.timed_out for end in self.record.all(events.End))

    @property
    def cache(self) -> str | None:
        return event.state if (event := self.record.last(events.Cache)) else None


class Launcher:
    def __init__(self, job: Job, store: Store, deployment: str) -> None:
        self._job, self._store, self._script = job, store, f"{deployment}/run.sh"
        self._numbers = itertools.count()

    def run(
        self,
        model: str,
        backend: str,
        timeout: float,
        *arguments: str,
        cached: bool = True,
        timed: bool = False,
        folder: str | None = None,
    ) -> Outcome:
        folder = folder or f"{self._store.work}/run-{next(self._numbers)}"
        flags = ["--out", folder, "--lifeline", *["--no-cache"] * (not cached), *["--timed"] * timed]
        began = time.time()
        done = self._shell(
            timeout + _GRACE_SECONDS + timed * _READING_SECONDS, *flags, "--", model, backend, *arguments
        )
        sensors, found, log = done.stdout.partition(f"{MARKER} log\n")
        sensors, log = (sensors, log) if timed and found else ("", done.stdout)
        readings = parse_reading(sensors, "before", began), parse_reading(sensors, "after", time.time())
        record = Record.parse(self.read(folder, "record.jsonl"))
        return Outcome(done.status, _tamed(log + done.stderr), record, folder, tuple(filter(None, readings)))

    def reading(self) -> Reading | None:
        return parse_reading(self._shell(_READING_SECONDS, "--reading").stdout, "now", time.time())

    def _shell(self, seconds: float, *arguments: str) -> Completed:
        command = shlex.join(["exec", "sh", self._script, *arguments])
        return self._store.device.shell(command, self._job.deadline.within(seconds))

    def read(self, folder: str, name: str) -> bytes:
        """Empty if there is no such file."""
        limit = _MAX_BYTES.get(name, MAX_TEXT_BYTES)
        return self._store.device.read(f"{folder}/{name}", self._store.transfer_deadline(limit), limit)

    def read_log(self, folder: str, name: str) -> str:
        return _tamed(self.read(folder, name).decode(errors="replace"))

    def outputs(self, outcome: Outcome, samples: int) -> "Outputs":
        listed = outcome.record.all(events.Output)
        if not 0 < len(listed) <= samples * _MAX_OUTPUTS:
            raise BadAnswer(f"record lists {len(listed):,} outputs")
        sizes = list(map(_size, listed))
        path = self._pull(f"{outcome.folder}/outputs.bin", sum(sizes))
        return Outputs(path, listed, list(itertools.accumulate(sizes, initial=0)))

    def changed_outputs(self, outcome: Outcome) -> Iterator[tuple[events.Changed, Array]]:
        """Fetches each output that a later inference changed, as it was when it had moved furthest."""
        latest = {each.name: each for each in outcome.record.all(events.Changed)}
        for event in itertools.islice(latest.values(), _MAX_OUTPUTS):
            path = self._pull(f"{outcome.folder}/changed-{event.index}.bin", _size(event))
            yield event, tensors.from_raw(path, event.type, event.shape)

    def _pull(self, source: str, total: int) -> Path:
        folders = filter(Path.exists, (self._job.scratch, self._job.out.root))
        # They are written twice, and other devices are writing too.
        if total > min(shutil.disk_usage(each).free for each in folders) / 3:
            raise BadAnswer(f"outputs have {total:,} bytes, over a third of this computer's free disk")
        with tempfile.NamedTemporaryFile(dir=self._job.scratch, delete=False) as file:
            self._store.device.pull_into(source, file, total, self._store.transfer_deadline(total))
            if file.tell() != total:
                raise BadAnswer(f"outputs have {file.tell():,} bytes and not {total:,}")
        return Path(file.name)


def _tamed(log: str) -> str:
    """Without numbers that are too long to convert."""
    return re.sub(r"(\d{100})\d+", r"\1", log)


def _size(output: events.Output | events.Changed) -> int:
    shape = output.shape
    if output.type not in tensors.DTYPES or len(shape) > _MAX_RANK or min(shape, default=0) < 0:
        raise BadAnswer("record of the outputs makes no sense")
    if math.prod(filter(None, shape)) > _MAX_ELEMENTS:
        raise BadAnswer(f"output '{output.name[:100]}' has more than {_MAX_ELEMENTS:,} elements")
    return math.prod(shape) * tensors.item_size(output.type)


class Outputs:
    """A run's outputs, in a file on this computer."""

    def __init__(self, path: Path, listed: Sequence[events.Output], offsets: Sequence[int]) -> None:
        self._path = path
        self._samples: dict[int, dict[str, tuple[events.Output, int]]] = {}
        for output, offset in zip(listed, offsets, strict=False):
            self._samples.setdefault(output.sample, {})[output.name] = output, offset
        self.count = len(self._samples)
        self.types = {name: output.type for name, (output, _) in self._samples.get(0, {}).items()}
        if any(self._samples.get(sample, {}).keys() != self.types.keys() for sample in range(self.count)):
            raise BadAnswer("record lacks some outputs")

    def array(self, name: str, sample: int) -> Array:
        if name not in self._samples.get(sample, {}):
            raise BadAnswer(f"record lacks the output '{name}'")
        output, offset = self._samples[sample][name]
        return tensors.from_raw(self._path, output.type, output.shape, offset)
