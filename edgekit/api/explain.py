"""Cause and fix from a log."""

import contextlib
import json
import os
import re
from pathlib import Path
from typing import BinaryIO

from edgekit.api.arguments import File, Files, paths
from edgekit.catalog import Catalog
from edgekit.errors import UsageError
from edgekit.findings import info
from edgekit.judging.logs import judge_log
from edgekit.results import Results

MAX_BYTES = 128 << 20
_CONTROL = re.compile(r"[\x00-\x07\x0e-\x1a\x1c-\x1f]")


def explain(log: File | BinaryIO, *, catalog: Files = ()) -> Results:
    """Reads a runtime's output, a logcat or a tombstone. The status is `failed` if it shows an error."""
    signatures = Catalog(paths(catalog)).signatures
    text = _read(log)
    findings = judge_log(text, signatures)
    if not findings:
        message = "Nothing in this log matches a known failure." if text.strip() else "The log is empty."
        fix = "If the run failed, give its whole output together with that of `adb logcat -d`."
        findings = [info("no-match", message, fix)]
    failed = any(each.severity == "error" for each in findings)
    return Results(1, "failed" if failed else "passed", tuple(findings))


def _read(log: File | BinaryIO) -> str:
    name = log if isinstance(log, str | os.PathLike) else "the log"
    try:
        with (
            Path(log).open("rb")
            if isinstance(log, str | os.PathLike)
            else contextlib.nullcontext(log) as file
        ):
            data = file.read(MAX_BYTES + 1)
    except OSError as problem:
        raise UsageError(f"Cannot read {name}: {problem.strerror}.", "Check the path.") from None
    if len(data) > MAX_BYTES:
        fix = "Give the part with the failure, such as its end (`tail -c 100M`)."
        raise UsageError(f"Cannot read {name}: it is larger than {MAX_BYTES >> 20} MB.", fix)
    text = data.decode(json.detect_encoding(data), errors="replace")
    # A crash leaves a few stray bytes in a log; in compressed data one in ten is a control character.
    sample = text[: 1 << 16]
    if len(_CONTROL.findall(sample)) > len(sample) / 20:
        raise UsageError(f"Cannot read {name}: it is not text.", "If it is an archive, unpack it first.")
    return text
