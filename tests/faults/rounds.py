"""A round is one job on two phones, with one fault at a random point of one phone's work."""

import json
import os
import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tests.commands import EDGEKIT
from tests.faults import checks
from tests.faults.work import MODELS, Work
from tests.jobs import fill
from tests.virtual_phone import Phone, Rack

PHASES = {"probe": 0.25, "transfer": 0.1, "commit": 0.15, "run": 0.06, "pull": 0.04}
"""With about how many seconds each takes."""
KINDS = ("cut link", "reboot", "restart adb", "kill edgekit", "Ctrl-C", "kill runner", "fill disk")
CHECKS = ("false passes", "damaged files in use", "stuck leases", "processes left", "wrong outcomes")
_SURVIVED = ("cut link", "reboot", "restart adb")
_SIGNALS = {"kill edgekit": signal.SIGKILL, "Ctrl-C": signal.SIGINT}
# Or a commit would be over too soon to hit.
_SLOW_RENAME = {"/system/bin/mv": '#!/system/bin/sh\nsleep 0.03\nexec toybox mv "$@"\n'}


class Rounds:
    def __init__(self, rack: Rack, folder: Path, seed: int):
        self.phones = [rack.attach(disk_bytes=40 << 20, files=_SLOW_RENAME) for _ in range(2)]
        self.work = Work(folder, seed)
        self.landed: Counter[tuple[str, str]] = Counter()
        """By kind, and by the phase that the phone was seen to be in."""
        self._flags = ("--all", "--server", rack.address)
        self._rack, self._random = rack, random.Random(seed)
        for phone in self.phones:
            phone.link.rate = 10e6

    def play(self, kind: str | None) -> list[tuple[str, str]]:
        """Gives what went wrong, each with the name of its check."""
        pick = self._random
        victim = pick.choice(self.phones)
        phase = pick.choice(["transfer", "run"] if kind == "kill runner" else list(PHASES))
        runs_before = pick.randint(1, len(MODELS)) if phase in ("run", "pull") else 0
        delay, process = pick.uniform(0, PHASES[phase]), pick.choice([0, -1])
        if pick.random() < 0.1:  # so that the runner and the runtime are sent again
            shutil.rmtree(victim.data / "edgekit", ignore_errors=True)
        self.work.change()
        victim.link.services.clear()

        with self._start() as job:
            while job.poll() is None and not _has_reached(victim, phase, runs_before):
                time.sleep(0.002)
            time.sleep(delay)
            while job.poll() is None and kind == "kill runner" and not _runners(victim):
                time.sleep(0.001)
            seen = _phase(victim)
            if kind and job.poll() is None and self._strike(kind, victim, job, process):
                self.landed[kind, seen] += 1
            wrong = list(self._judge(job, kind, victim))
        (victim.data / "ballast").unlink(missing_ok=True)
        if job.returncode not in (0, 1):
            with self._start("--resume") as job:
                wrong += self._judge(job, None, victim)
        return [(check, f"{kind} during {seen}: {what}") for check, what in wrong]

    def _start(self, *flags: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [*EDGEKIT, *self.work.arguments, *self._flags, *flags],
            cwd=self.work.folder,
            env=os.environ | {"TMPDIR": str(self.work.folder)},  # a killed job cannot tidy up
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def _strike(self, kind: str, victim: Phone, job: subprocess.Popen[str], process: int) -> bool:
        """Whether there was anything to hit."""
        if kind in _SIGNALS:
            job.send_signal(_SIGNALS[kind])
        elif kind == "cut link":
            victim.link.cut()
            victim.link.restore()
        elif kind == "reboot":
            victim.reboot()
        elif kind == "restart adb":
            self._rack.restart_server()
            for phone in self.phones:  # as a server finds its USB devices by itself
                phone.link.restore()
        elif kind == "fill disk":
            fill(victim)
        else:
            with suppress(IndexError, ProcessLookupError):
                os.kill(_runners(victim)[process], signal.SIGKILL)
                return True
            return False
        return True

    def _judge(
        self, job: subprocess.Popen[str], kind: str | None, victim: Phone
    ) -> Iterator[tuple[str, str]]:
        try:
            output, _ = job.communicate(timeout=200)
        finally:
            job.kill()
        found = {"false passes": [*checks.false_passes(self.work, self.phones, job.returncode)]}
        for check, function in (
            ("processes left", checks.processes_left),
            ("stuck leases", checks.stuck_leases),
            ("damaged files in use", checks.damaged_files),
        ):
            found[check] = [what for phone in self.phones for what in function(phone)]
        if "Traceback" in output or not self._is_as_expected(job.returncode, kind, victim):
            found["wrong outcomes"] = [f"exit status {job.returncode}\n{output}"]
        return ((check, what) for check in found for what in found[check])

    def _is_as_expected(self, status: int, kind: str | None, victim: Phone) -> bool:
        """A lost phone is retried, a full disk is never the model's fault, and the other phone passes."""
        if status == 0 or kind in (None, *_SURVIVED):
            return status == 0
        if kind in _SIGNALS:
            return status in (-_SIGNALS[kind], 130)
        devices = json.loads((self.work.out / "results.json").read_text())["devices"]
        others = [each["status"] for each in devices if each["serial"] != victim.serial]
        return others == ["passed"] and status in ((1, 3) if kind == "kill runner" else (3,))


def _phase(phone: Phone) -> str:
    """From the last thing that the host asked of the phone."""
    last = "".join(phone.link.services[-1:])
    if "run.sh" in last:
        return "run"
    if _runs(phone):
        return "pull"
    if " receive " in last and any(line.endswith("commit.sh") for line in phone.processes()):
        return "commit"
    return "transfer" if " receive " in last or last.startswith("sync:") else "probe"


def _runners(phone: Phone) -> list[int]:
    """The receiver of files, or a run's guard and then its worker."""
    return [
        pid for pid, line in phone.processes_by_id().items() if line.split()[0].endswith("edgekit-runner")
    ]


def _runs(phone: Phone) -> int:
    return sum("run.sh" in each for each in phone.link.services)


def _has_reached(phone: Phone, phase: str, runs: int) -> bool:
    order = list(PHASES)
    return bool(phone.link.services) and (_runs(phone), order.index(_phase(phone))) >= (
        runs,
        order.index(phase),
    )
