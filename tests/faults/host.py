"""The folders that a job has on this computer. They belong to one bench, so several can run side by side."""

import os
import random
import shutil
from contextlib import ExitStack
from pathlib import Path

from tests import downloads
from tests.virtual_phone.sandbox import small_disk

_LIBRARY = "libLiteRt.so"


class Host:
    def __init__(self, folder: Path, stack: ExitStack):
        self.out, self.temporary, cache = folder / "out", folder / "tmp", folder / "cache"
        for each in (self.out, self.temporary):
            each.mkdir()
            stack.enter_context(small_disk(each, 16 << 20))
        package = downloads.library("litert", "ai-edge-litert", "linux-x86_64", _LIBRARY).parent
        self._package = shutil.copytree(package, cache / "packages" / package.name)
        self.environment = {"TMPDIR": str(self.temporary), "EDGEKIT_CACHE": str(cache)}
        self.environment |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(downloads.WHEELS)}
        self.users_files: dict[Path, bytes] = {}
        """What the user keeps in --out, with the content that each file must still have."""
        for name in ("notes.txt", "other/finished.json", "other/results.json"):
            self._add_users_file(self.out / name)

    def prepare(self, pick: random.Random) -> None:
        """Removes what a killed job left in TMPDIR, and puts a file of the user's among the earlier results."""
        for path in self.temporary.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        folder = pick.choice([self.out, *sorted(path.parent for path in self.out.glob("[!.]*/**/*.*"))])
        self._add_users_file(folder / pick.choice(["mine.npy", "mine.txt"]))

    def damage_package(self, pick: random.Random) -> None:
        path = self._package / pick.choice([_LIBRARY, "SHA256SUMS"])
        data = path.read_bytes()
        middle = len(data) // 2
        contents = [None, b"", data[:40], b"\xff\xfe\x80", data[:middle] + b"\xff" * 8 + data[middle + 8 :]]
        path.unlink()
        if (content := pick.choice(contents)) is not None:
            path.write_bytes(content)

    def _add_users_file(self, path: Path) -> None:
        if path not in self.users_files:
            path.parent.mkdir(exist_ok=True)
            self.users_files[path] = os.urandom(16)
            path.write_bytes(self.users_files[path])
