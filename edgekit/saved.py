"""Reads the results that an earlier command wrote."""

import json
from pathlib import Path

import msgspec
from msgspec import Struct

from edgekit.backends import Backend
from edgekit.errors import UsageError
from edgekit.results import Results

NAME = "results.json"
MAX_BYTES = 256 << 20
_FIX = f"Give the {NAME} in a command's --out folder, or what the command printed with --json."


class _Envelope(Struct):
    schema: int


def results_file(path: Path) -> Path:
    """A folder stands for the results in it. The paths in results are relative to this file's folder."""
    return path / NAME if path.is_dir() else path


def read_results(path: Path) -> Results:
    """From a file of results, or the folder that holds one. Raises UsageError for anything else."""
    try:
        with (path := results_file(path)).open("rb") as file:
            is_large = path.stat().st_size > MAX_BYTES  # a pipe has no size
            data = b"" if is_large else file.read(MAX_BYTES + 1)
    except OSError as problem:
        raise UsageError(f"Cannot read {path}: {problem.strerror}.", _FIX) from None
    if is_large or len(data) > MAX_BYTES:
        raise UsageError(f"{path} is larger than {MAX_BYTES >> 20} MB.", "Check that it is the right file.")
    text = data.decode(json.detect_encoding(data), "replace")
    if not text.strip():
        raise UsageError(f"{path} is empty.", _FIX)
    try:
        # The version comes first: a later one's other fields may mean something else.
        if (schema := msgspec.json.decode(text, type=_Envelope).schema) > 1:
            message = f"{path} has schema {schema}, from a newer edgekit; this one reads schema 1."
            raise UsageError(message, "Upgrade edgekit.")
        return msgspec.json.decode(text, type=Results, dec_hook=_backend)
    except msgspec.ValidationError as problem:
        raise UsageError(f"{path} does not hold edgekit's results: {problem}.", _FIX) from None
    except (msgspec.DecodeError, RecursionError) as problem:
        raise UsageError(f"{path} is not JSON, or was cut short: {problem}.", _FIX) from None


def _backend(_: type, value: object) -> Backend:
    """The one type in the results that msgspec does not know."""
    if not isinstance(value, str):
        raise TypeError("Expected a backend's name")
    return Backend.custom(value)
