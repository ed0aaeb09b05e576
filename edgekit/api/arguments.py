"""Turns the arguments of the public functions into the types that the rest of edgekit works with."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

import msgspec

from edgekit.backends import Backend, BackendOptions, OptionValue, TensorBufferType
from edgekit.catalog import Catalog
from edgekit.deadline import Deadline
from edgekit.errors import UsageError, suggest
from edgekit.fleet.fleet import Fleet
from edgekit.fleet.selection import Selection
from edgekit.progress import Progress
from edgekit.selectors import Selector
from edgekit.spec import Settings

File = str | os.PathLike[str]
Files = File | Iterable[File]


class DeviceArguments(TypedDict, total=False):
    """Which devices, as `-s`, `--all`, `--select` and `--soc` say it, and what every function takes."""

    serials: str | Iterable[str]
    all_devices: bool
    select: str | Iterable[str]
    soc: str | None
    catalog: Files
    progress: Progress


class RunArguments(DeviceArguments, total=False):
    """The settings of a spec, by the same names."""

    runtime: str | Sequence[str] | None
    backends: str | Iterable[str] | None
    each: bool | None
    options: Mapping[str, Mapping[str, OptionValue]] | Iterable[BackendOptions]
    buffer_type: str | TensorBufferType | None
    libs: Files
    signature: str | None
    inputs: Files | Mapping[str, File] | None
    dims: Mapping[str, int]
    reference: File | None
    expected: Files | Mapping[str, File] | None
    prompt: str | None
    expect: str | None
    prefill: int | None
    decode: int | None
    runs: int | None
    warmup: int | None
    timeout: float | None
    min_delegated: float | None
    min_psnr: float | None
    checks: bool | None
    profile: bool | None
    diagnose: bool | None


class Context:
    """What one call of a public function works with."""

    def __init__(self, arguments: Mapping[str, Any], allowed: Iterable[str], getprop: Files = ()) -> None:
        for name in set(arguments) - set(allowed):
            raise TypeError(f"There is no argument '{name}'. {suggest(name, allowed)}")
        self.deadline = Deadline()
        self.progress: Progress = arguments.get("progress") or Progress()
        self.catalog = Catalog(paths(arguments.get("catalog", ())))
        selection = Selection(
            tuple(dict.fromkeys(_listed(arguments.get("serials", ())))),
            arguments.get("all_devices", False),
            tuple(map(Selector.parse, _listed(arguments.get("select", ())))),
            arguments.get("soc"),
            tuple(paths(getprop)),
        )
        self.fleet = Fleet(selection, self.catalog, self.deadline, self.progress)


def paths(files: Files) -> list[Path]:
    return [Path(each) for each in _listed(files)]


def settings_in(arguments: Mapping[str, Any]) -> Settings:
    given = {
        name: value
        for name, value in arguments.items()
        if name in Settings.__struct_fields__ and value is not None
    }
    if isinstance(backends := given.get("backends"), str):
        given["backends"] = [each.strip() for each in backends.split(",")]
    if not isinstance(options := given.get("options", {}), Mapping):
        given["options"] = {each.backend_id: each.as_dict() for each in options}
    if isinstance(kind := given.get("buffer_type"), TensorBufferType):
        given["buffer_type"] = kind.name.lower()
    for name in {"libs", "inputs", "expected", "backends"} & given.keys():
        given[name] = given[name] if isinstance(given[name], Mapping) else _listed(given[name])
    try:
        plain = msgspec.to_builtins(given, enc_hook=_as_text)
        return msgspec.convert(plain, Settings, dec_hook=lambda _, text: Backend.parse(text))
    except (msgspec.ValidationError, TypeError) as problem:
        expected, _, where = str(problem).partition(" - at ")
        raise UsageError(f"Bad value for {where.replace('$.', '') or 'a setting'}.", f"{expected}.") from None


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _as_text(value: object) -> object:
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, int):
        return int(value)
    raise TypeError(f"Expected text, a number or a path, got {type(value).__name__}")
