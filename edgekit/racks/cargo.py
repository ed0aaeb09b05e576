"""The files that a job sends. On a host they lie as they do here, so relative paths keep their meaning."""

import contextlib
import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from edgekit.errors import UsageError
from edgekit.execution.saved_tensors import SavedTensors, tensors_of
from edgekit.formats.blob import Blob
from edgekit.planning.request import Request
from edgekit.resources import RESULTS
from edgekit.results import Results
from edgekit.saved import MAX_BYTES, results_file
from edgekit.spec import Spec, Variant

MAX_FILES = 100_000
_NOT_A_PROJECTS = re.compile(r"\.(?!pytest\.(ini|toml)$).*|__pycache__|node_modules")
TEST = "test_deploy.py"
_SOURCE = """\
import json
import pathlib


def test_deploy(edgekit_deploy):
    edgekit_deploy("target.json", **json.loads(pathlib.Path("flags.json").read_bytes()))
"""


def mirrored(path: Path) -> str:
    """Where a path of this computer is in a job's folder."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100  (a link keeps its own name)
    if re.search("[\ud800-\udfff]", str(whole)):
        raise UsageError(f"The path {str(whole)!a} is not valid Unicode.", "Rename it.")
    return "/".join(filter(None, ["files", re.sub(r"\W", "", whole.drive), *whole.parts[1:]]))


class Cargo:
    def __init__(self) -> None:
        self._sources: dict[str, Path | bytes] = {}

    def blobs(self) -> dict[str, Blob]:
        return {name: Blob.of(source) for name, source in self._sources.items()}

    def add(self, path: Path, leave_out: Callable[[Path], bool] = lambda _: False) -> str:
        """A file or a whole folder. Gives its place on a host."""
        if not path.exists():
            raise UsageError(f"{path} does not exist, so it cannot be sent.", "Check the path.")
        for file in _files(path, leave_out):
            self._sources[mirrored(file)] = file
            if len(self._sources) > MAX_FILES:
                fix = "Give a smaller folder; for tests, name what they need with --send."
                raise UsageError(f"With {path} there are more than {MAX_FILES:,} files to send.", fix)
        return mirrored(path)

    def add_project(self, path: Path, out: Path) -> None:
        """Without what is hidden, which may be secret, and what is of use only here."""

        def leave_out(each: Path) -> bool:
            is_environment = (each / "pyvenv.cfg").exists() or (each / "conda-meta").exists()
            return bool(_NOT_A_PROJECTS.fullmatch(each.name)) or is_environment or each.resolve() == out

        self.add(path, leave_out)

    def add_baseline(self, path: Path, results: Results, files: SavedTensors) -> None:
        """Adds the tensors that a baseline names, at their places beside its results."""
        for tensor in tensors_of(results):
            if source := files.path(tensor):
                self._sources[mirrored(results_file(path).parent / str(tensor.path))] = source

    def add_request(self, request: Request) -> None:
        """All that it names, and at the top of the job's folder a test that deploys it."""

        def send(text: str) -> str:
            path = Path(text)
            with contextlib.suppress(UsageError):  # most files are not models
                for name, companion in request.model(text).companions.items():
                    self._sources[mirrored(path.parent / name)] = companion
            file = path / RESULTS if (path / RESULTS).is_file() else path  # `add_baseline` adds the tensors
            name = self.add(file)
            if file.suffix == ".json" and file.is_file() and file.stat().st_size <= MAX_BYTES:
                self._sources[name] = file.read_bytes()  # it may be the one that this job replaces
            return mirrored(path)

        source = request.source
        target = _spec_with_paths(source, send) if isinstance(source, Spec) else source.with_paths(send)
        self._sources |= {
            "target.json": _document(target),
            "flags.json": _document(request.flags.with_paths(send)),
            TEST: _SOURCE.encode(),
            "pytest.ini": b"[pytest]\n",
        }


def _files(path: Path, leave_out: Callable[[Path], bool], above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Links are followed, unless they lead in a circle."""
    if path.is_file():
        yield path
    elif path.is_dir() and (real := path.resolve()) not in above:
        for each in sorted(path.iterdir()):
            if not leave_out(each):
                yield from _files(each, leave_out, (*above, real))


def _spec_with_paths(spec: Spec, change: Callable[[str], str]) -> Spec:
    models = (
        change(model)
        if isinstance(model, str)
        else replace(
            model.with_paths(change),
            path=model.path and change(model.path),
            variants=tuple(Variant(each.soc, change(each.path)) for each in model.variants),
        )
        for model in spec.models
    )
    overrides = tuple(each.with_paths(change) for each in spec.overrides)
    return replace(spec.with_paths(change), models=tuple(models), overrides=overrides)


def _document(value: Any) -> bytes:
    """JSON that YAML reads the same: it has no surrogate pairs, and more characters that must be escaped."""
    text = json.dumps(msgspec.to_builtins(value, enc_hook=str), ensure_ascii=False)
    return re.sub("[\x7f-\uffff]", lambda found: f"\\u{ord(found[0]):04x}", text).encode()
