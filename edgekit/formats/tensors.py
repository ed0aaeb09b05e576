"""Tensors in the user's files, and as the runner reads and writes them: raw, little-endian, in C order."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgekit.errors import UsageError, suggest
from edgekit.formats.model import Tensor

Array = NDArray[Any]
Sample = dict[str, Array | Path]
"""Tensors by name. A path is a raw file, which has no shape until the model gives it one."""

DTYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
)
MAX_BYTES = 4 << 30
MAX_SAMPLES = 100_000
_NOT_RAW = ("png", "jpg", "jpeg", "bmp", "gif", "webp", "wav", "mp3", "csv", "txt", "json", "pt", "pb")


def item_size(dtype: str) -> int:
    return 2 if dtype == "bfloat16" else np.dtype(dtype).itemsize


def host_dtype(dtype: str) -> str:
    """NumPy has no bfloat16, so on this side it is float32, which holds each of its values exactly."""
    return "float32" if dtype == "bfloat16" else dtype


def to_raw(array: Array, dtype: str) -> Array:
    if dtype == "bfloat16":
        bits = np.ascontiguousarray(array, "<f4").view("<u4")
        rounded = (bits + (0x7FFF + (bits >> 16 & 1))) >> 16  # to the nearest, ties to even
        return np.where(np.isnan(array).reshape(bits.shape), 0x7FC0, rounded).astype("<u2")
    return np.ascontiguousarray(array, np.dtype(dtype).newbyteorder("<"))


def from_raw(path: Path, dtype: str, shape: Sequence[int], offset: int = 0) -> Array:
    stored = np.dtype("uint16" if dtype == "bfloat16" else dtype).newbyteorder("<")
    if not math.prod(shape):
        return np.zeros(shape, host_dtype(dtype))
    array = np.asarray(np.memmap(path, stored, "r", offset, math.prod(shape))).reshape(shape)
    return np.asarray(array.astype("<u4") << 16).view("<f4") if dtype == "bfloat16" else array


class Samples:
    """The tensors in files and folders that a user named, read one sample at a time.

    A key is a tensor's name, or `#N` for the Nth file given without one. A folder holds one sample a file.
    """

    def __init__(self, files: Mapping[str, str], tensors: Sequence[Tensor], kind: str) -> None:
        self._names, self._kind = [tensor.name for tensor in tensors], kind
        self._files = {key: _listing(Path(path)) for key, path in files.items()}
        for key in self._files:
            if not _is_position(key):
                self._known(key, "The model")
        counts = {len(paths) for paths in self._files.values()} - {1}
        if len(counts) > 1:
            message = f"The {kind} folders hold different numbers of files: {sorted(counts)}."
            raise UsageError(message, "Give each folder one file for each sample.")
        self.count = max(counts, default=1)

    def sample(self, index: int) -> tuple[Sample, dict[str, Path]]:
        """The tensors, and the file that each came from. A single file serves every sample."""
        sample: Sample = {}
        sources: dict[str, Path] = {}
        for key, paths in sorted(self._files.items(), key=lambda item: _is_position(item[0])):
            path = paths[index % len(paths)]
            content = _load(path)
            for name, value in self._named(key, path, content).items():
                name = self._next_free(sample, path) if _is_position(name) else name
                if name in sample:
                    message = f"The {self._kind} '{name}' is given twice: in {sources[name]} and {path}."
                    raise UsageError(message, "Remove one.")
                sample[name], sources[name] = value, path
        return sample, sources

    def _named(
        self, key: str, path: Path, content: Array | Path | dict[str, Array]
    ) -> Mapping[str, Array | Path]:
        if not isinstance(content, dict):
            return {key: content}
        if not _is_position(key):
            if key not in content and len(content) != 1:
                raise UsageError(f"{path} has no array '{key}'.", suggest(key, content))
            return {key: content[key] if key in content else next(iter(content.values()))}
        # np.savez(file, a, b) makes up these names.
        unnamed = {f"arr_{place}": f"#{place + 1}" for place in range(len(content))}
        return {
            unnamed.get(name) or self._known(name, f"{path}: the model"): each
            for name, each in content.items()
        }

    def _known(self, name: str, subject: str) -> str:
        if name not in self._names:
            raise UsageError(f"{subject} has no {self._kind} '{name}'.", suggest(name, self._names))
        return name

    def _next_free(self, taken: Sample, path: Path) -> str:
        free = [name for name in self._names if name not in taken]
        if not free:
            message = (
                f"{path} is one {self._kind} too many: the model has only {', '.join(self._names) or 'none'}."
            )
            raise UsageError(message, "For several samples, put them in a folder and give that.")
        return free[0]


def _is_position(key: str) -> bool:
    return key[:1] == "#" and key[1:].isdecimal()


def _listing(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise UsageError(
            f"{path} {'is not a regular file' if path.exists() else 'does not exist'}.", "Check the path."
        )
    files = sorted(each for each in path.iterdir() if each.is_file() and not each.name.startswith("."))
    # Beside NumPy's files, anything else is a label list, a read-me or Thumbs.db.
    files = [each for each in files if each.suffix.lower() in (".npy", ".npz")] or files
    if not 0 < len(files) <= MAX_SAMPLES:
        raise UsageError(f"The folder {path} holds {len(files):,} files.", f"Give it 1 to {MAX_SAMPLES:,}.")
    return files


def _load(path: Path) -> Array | Path | dict[str, Array]:
    suffix = path.suffix.lower()
    if suffix[1:] in _NOT_RAW:
        message = f"{path} is not a tensor: edgekit does not decode {suffix} files."
        raise UsageError(message, "Preprocess it as the model expects, and save the array with numpy.save.")
    try:
        with path.open("rb") as file:
            if suffix not in (".npy", ".npz") and file.read(6) != b"\x93NUMPY":
                return path
        loaded = np.load(path, mmap_mode="r")
        if isinstance(loaded, np.ndarray):
            return np.asarray(loaded)
        with loaded:
            if not loaded.files:
                raise UsageError(f"{path} holds no array.", "Save it again with numpy.savez.")
            if sum(each.file_size for each in loaded.zip.infolist()) > MAX_BYTES:
                raise UsageError(f"{path} unpacks to more than {MAX_BYTES >> 30} GB.", "Use smaller samples.")
            return {name: np.asarray(loaded[name]) for name in loaded}
    except UsageError:
        raise
    except OSError as problem:
        raise UsageError(f"Cannot read {path}: {problem.strerror or problem}.", "Check the file.") from None
    except Exception:  # from NumPy, Python's own parser, zipfile or any of its codecs
        message = f"{path} is damaged, or holds Python objects and not plain arrays."
        raise UsageError(message, "Save it again with numpy.save or numpy.savez.") from None
