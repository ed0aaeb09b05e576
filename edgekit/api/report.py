"""Merging results, and rendering them again."""

import os
from collections.abc import Iterable
from pathlib import Path

from edgekit.api.arguments import File, listed
from edgekit.errors import UsageError
from edgekit.execution.folder import OutFolder
from edgekit.reports import files
from edgekit.reports.merging import merged, moved
from edgekit.resources import DEFAULT_OUT
from edgekit.results import Results
from edgekit.saved import read_results, results_file


def report(results: Results | File | Iterable[Results | File], *, out: File = DEFAULT_OUT) -> Results:
    """Merges results, and writes results.json, junit.xml, summary.md and report.html into `out`.

    Each is a results.json, its folder, or a Results whose paths are already relative to `out`. Outputs and
    logs stay where they are. Bad input raises UsageError before anything is written.
    """
    folder = OutFolder(Path(out))
    parts = [
        each if isinstance(each, Results) else _read(Path(each), folder.root) for each in listed(results)
    ]
    if not parts:
        raise UsageError("There are no results to report.", "Give a results.json, or its folder.")
    whole = merged(parts)
    for name, data in files.render(whole).items():
        folder.write(folder.root / name, data)
    return whole


def _read(path: Path, out: Path) -> Results:
    results, home = read_results(path), results_file(path).resolve().parent
    way = Path(os.path.relpath(home, out) if home.drive == out.drive else home).as_posix()
    if way.encode(errors="replace").decode() != way:
        raise UsageError(
            f"The path of {path} is not valid text, so JSON cannot hold it.", "Rename its folder."
        )
    return moved(results, way)
