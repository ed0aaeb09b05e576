"""Turns the arguments of the public functions into the types that the rest of edgekit works with."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypedDict

from edgekit.catalog import Catalog
from edgekit.deadline import Deadline
from edgekit.errors import suggest
from edgekit.fleet.fleet import Fleet
from edgekit.fleet.selection import Selection
from edgekit.progress import Progress
from edgekit.selectors import Selector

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


class Context:
    """What one call of a public function works with."""

    def __init__(self, arguments: Mapping[str, Any], allowed: Iterable[str], getprop: Files = ()) -> None:
        for name in set(arguments) - set(allowed):
            raise TypeError(f"There is no argument '{name}'. {suggest(name, allowed)}")
        self.deadline = Deadline()
        self.progress: Progress = arguments.get("progress") or Progress()
        self.catalog = Catalog(paths(arguments.get("catalog", ())))
        selection = Selection(
            tuple(dict.fromkeys(listed(arguments.get("serials", ())))),
            arguments.get("all_devices", False),
            tuple(map(Selector.parse, listed(arguments.get("select", ())))),
            arguments.get("soc"),
            tuple(paths(getprop)),
        )
        self.fleet = Fleet(selection, self.catalog, self.deadline, self.progress)


def paths(files: Files) -> list[Path]:
    return [Path(each) for each in listed(files)]


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
