"""Comparing saved results."""

from pathlib import Path

from edgekit.api.arguments import File
from edgekit.api.settings import settings_in
from edgekit.errors import UsageError
from edgekit.judging.comparison import compare_reports, compare_runs
from edgekit.results import Results
from edgekit.saved import read_results
from edgekit.spec import Limits

_FIX = "Give two results of `edgekit deploy`, or two reports of `edgekit probe --json`."


def compare(
    old: File | Results, new: File | Results, *, floor: float | None = None, floor_ms: float | None = None
) -> Results:
    """Two deployments' results give each new run its gates; two capability reports give each device its changes."""
    limits = Limits.of(settings_in({"floor": floor, "floor_ms": floor_ms}))
    before, after = _read(old, "old"), _read(new, "new")
    if _has_runs(before) and (_has_runs(after) or after.status != "passed"):
        return compare_runs(before, after, limits)
    if _has_runs(before) or _has_runs(after):
        raise UsageError(f"Only the {'old' if _has_runs(before) else 'new'} results have runs.", _FIX)
    return compare_reports(before, after)


def _read(given: File | Results, which: str) -> Results:
    results = given if isinstance(given, Results) else read_results(Path(given))
    if not results.devices:
        raise UsageError(f"The {which} results have no device.", _FIX)
    return results


def _has_runs(results: Results) -> bool:
    return any(device.runs for device in results.devices or ())
