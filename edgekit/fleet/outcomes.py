"""From what became of each device to the job's results, or to why it had no device."""

from msgspec.structs import replace

from edgekit.errors import FarmError
from edgekit.findings import Finding, warning
from edgekit.fleet.selection import Selection
from edgekit.results import DeviceResult, Results, worst


class TurnedDown(Exception):
    def __init__(self, reason: str, code: str | None = None) -> None:
        self.reason, self.code = reason, code
        """The code is that of the farm's error, if the device may have matched."""


Outcome = DeviceResult | TurnedDown


def gather(selection: Selection, outcomes: list[Outcome], unreachable: list[Finding]) -> Results:
    results = [each for each in outcomes if isinstance(each, DeviceResult)]
    turned_down = [each for each in outcomes if isinstance(each, TurnedDown)]
    reasons = [each.reason for each in turned_down] + [each.message for each in unreachable]
    if count := selection.count:
        if len(results) == count:
            return Results.of(results, [replace(each, severity="warning") for each in unreachable])
        code = "device-busy" if any(each.code == "device-busy" for each in turned_down) else "no-device"
        message = f"--any {count}: only {len(results)} of {len(outcomes)} devices could be used."
        shortage = FarmError(code, "\n  ".join([message, *reasons]), "Attach more, or raise --wait.")
        if not results:
            raise shortage
        findings = [shortage.finding]
    elif results:
        fix = "It was left out, because its facts are not known."
        findings = unreachable + [
            warning("device-lost", each.reason, fix) for each in turned_down if each.code
        ]
    elif turned_down:
        message = f"No device matches {' and '.join(map(str, selection.selectors))}."
        raise FarmError(
            "no-device", "\n  ".join([message, *reasons]), "Attach one that does, or change --select."
        )
    else:
        raise FarmError("no-adb", "\n  ".join(reasons), unreachable[0].fix)
    gathered = Results.of(results, findings)
    return replace(gathered, status=worst([gathered.status, "error"])) if count or unreachable else gathered
