import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .link import Link
from .server import Server

_INIT_AND_ADBD = ("1", "2")


@dataclass(frozen=True)
class Phone:
    link: Link
    data: Path  # /data/local/tmp
    root: Path  # the read-only partitions; the phone sees at once what the host changes here
    _proc: Path
    _server: Server

    @property
    def serial(self) -> str:
        return self.link.serial

    def shell(self, command: str) -> subprocess.CompletedProcess[str]:
        return self._server.adb("-s", self.serial, "shell", command)

    def processes(self) -> list[str]:
        """Command lines of what runs on the phone. Read from the host, so the link may be down."""
        found = []
        for entry in self._proc.iterdir():
            if entry.name.isdigit() and entry.name not in _INIT_AND_ADBD:
                with suppress(FileNotFoundError, ProcessLookupError):
                    if words := (entry / "cmdline").read_bytes():  # a zombie has none
                        found.append(words.rstrip(b"\0").replace(b"\0", b" ").decode(errors="replace"))
        return found
