"""Saved results against earlier ones."""

from collections.abc import Iterator

from msgspec.structs import replace

from edgekit.errors import Status
from edgekit.findings import Finding, is_farm_fault, warning
from edgekit.judging.baseline import Baseline, Intent, Kind, lost, of_kind
from edgekit.judging.changes import changes
from edgekit.judging.gates import with_gates
from edgekit.results import Change, DeviceResult, Results, Run, worst
from edgekit.spec import Limits


def compare_runs(old: Results, new: Results, limits: Limits) -> Results:
    devices = [_compared(old, device, limits) for device in new.devices or ()]
    return _whole(new, devices, *_left_out(old, new))


def compare_reports(old: Results, new: Results) -> Results:
    """Two reports of one device each are compared whatever the devices are."""
    befores, devices = [each for each in old.devices or () if each.facts], []
    for device in new.devices or ():
        if not device.facts:
            devices.append(_unknown(device))
            continue
        is_pair = len(befores) == len(new.devices or ()) == 1
        found = _changes(befores if is_pair else of_kind(old, Kind.of(device.facts)), device)
        findings = list(_losses(found or ()))
        if found is None:
            findings.append(warning("no-baseline", f"The old report has no {Kind.of(device.facts)}."))
        status: Status = "inconclusive" if found is None else "passed"
        devices.append(replace(_verdict(device, status, *findings), changes=found))
    return _whole(new, devices)


def _whole(new: Results, devices: list[DeviceResult], *notes: Finding) -> Results:
    """A job that lost a host, or did not finish, may lack the very device that regressed."""
    faults = list(filter(is_farm_fault, new.findings))
    whole = Results.of(devices, [*faults, *notes])
    return replace(whole, status=worst([whole.status, "inconclusive"])) if faults else whole


def _verdict(device: DeviceResult, status: Status, *findings: Finding) -> DeviceResult:
    return DeviceResult(device.serial, status, findings, host=device.host, facts=device.facts)


def _compared(old: Results, device: DeviceResult, limits: Limits) -> DeviceResult:
    if not (device.facts and device.runs):
        return _unknown(device)
    baseline = Baseline(old, Kind.of(device.facts), limits)
    manifest = device.manifest
    intents = (
        {(each.label, each.runtime): Intent.of(manifest, each) for each in manifest.models}
        if manifest
        else {}
    )
    runs: list[Run] = []
    is_partial = device.status == "error" or any(map(is_farm_fault, device.findings))
    statuses: list[Status] = ["inconclusive"] if is_partial else []
    for key in dict.fromkeys((run.model, run.runtime) for run in device.runs):
        tried = [run for run in device.runs if (run.model, run.runtime) == key]
        intent = intents.get(key, Intent())
        gates = [baseline.judge(run, tried[:place], intent) for place, run in enumerate(tried)]
        if not any(run.status == "passed" for run in tried):
            gates[0] = [lost(tried[0], tried[0].backend, tried)] if baseline.peers(tried[0]) else []
            statuses.append("inconclusive")
        runs += (with_gates(run, each) for run, each in zip(tried, gates, strict=True))
    statuses += (gate.status for run in runs for gate in run.gates)
    findings = _unknown(device).findings if is_partial else ()
    found = _changes(of_kind(old, baseline.kind), device)
    return replace(_verdict(device, worst(statuses), *findings), runs=tuple(runs), changes=found)


def _unknown(device: DeviceResult) -> DeviceResult:
    """For one that did not get through its work. The farm's faults say nothing of a regression."""
    status: Status = "failed" if device.status == "failed" else "inconclusive"
    note = warning("inconclusive", "The new results of this device are incomplete.", "Run it again.")
    causes = (each for each in device.findings if each.severity == "error" and not device.runs)
    return _verdict(device, status, *causes, note)


def _changes(candidates: list[DeviceResult], device: DeviceResult) -> tuple[Change, ...] | None:
    """Firmware belongs to one phone, so among several of a model its own earlier report goes first."""
    before = min(candidates, key=lambda each: each.serial != device.serial, default=None)
    return tuple(changes(before.facts, device.facts)) if before and before.facts and device.facts else None


def _losses(found: tuple[Change, ...]) -> Iterator[Finding]:
    for each in found:
        if each.fact.endswith(".answer") and each.old == "yes":
            message = f"{each.fact.split('.')[1]} was available, and the answer is now '{each.new}'."
            yield warning("capability-lost", message, "`edgekit probe` gives the reason.")


def _left_out(old: Results, new: Results) -> Iterator[Finding]:
    def present(results: Results) -> dict[str, None]:
        return dict.fromkeys(
            f"{run.model} on {run.runtime} for {Kind.of(device.facts)}"
            for device in results.devices or ()
            for run in device.runs or ()
            if device.facts
        )

    kept = present(new)
    if gone := [each for each in present(old) if each not in kept]:
        message = f"The new results lack {gone[0]}{f', and {len(gone) - 1} more' * (len(gone) > 1)}."
        yield warning("no-baseline", message, "Nothing was compared for that.", *gone)
