"""Facts from a file in place of a device: a capability report, or a dump of properties."""

import json
import re
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from edgekit.catalog.socs import SocCatalog
from edgekit.errors import UsageError
from edgekit.facts import Facts
from edgekit.formats.properties import read_properties
from edgekit.probing.dump import facts_from_properties

_MAX_BYTES = 64 << 20
_FIX = "Save one with `edgekit probe --json > FILE`."


class _Device(Struct):
    serial: str
    facts: Facts | None = None


class _Report(Struct):
    schema: int
    devices: tuple[_Device, ...] = ()


def read_saved(name: str, path: Path, socs: SocCatalog) -> dict[str, Facts]:
    """A report of several devices gives each as NAME/SERIAL."""
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES)
    except OSError as problem:
        raise UsageError(f"Cannot read {path}: {problem.strerror}.", "Check the path.") from None
    text = data.decode(json.detect_encoding(data), "replace").lstrip()
    if not text.startswith("{") and path.suffix.lower() != ".json":
        return {name: facts_from_properties(read_properties(path, data), socs)}
    try:
        report = msgspec.json.decode(text, type=_Report)
    except (msgspec.DecodeError, RecursionError) as problem:
        raise UsageError(f"{path} is not a capability report: {problem}.", _FIX) from None
    if report.schema != 1:
        raise UsageError(f"{path} has schema {report.schema}, and this edgekit reads 1.", "Upgrade edgekit.")
    found = {each.serial: replace(each.facts, store=None) for each in report.devices if each.facts}
    if not found:
        raise UsageError(f"{path} has the facts of no device.", _FIX)
    for serial, facts in found.items():
        if not re.fullmatch(r"v\d{1,3}", facts.soc.hexagon_arch or "v0"):
            raise UsageError(f"{path}: the hexagon_arch of {serial} is not of the form v75.", _FIX)
    return {name if len(found) == 1 else f"{name}/{serial}": facts for serial, facts in found.items()}
