"""Turns an exception that edgekit did not expect into a finding."""

import traceback
from pathlib import PurePath

from edgekit.findings import INTERNAL_ERROR, Finding, error
from edgekit.formats.credentials import without_secrets

_FRAMES = 12
_MAX_CHARACTERS = 300


def internal_error(problem: BaseException) -> Finding:
    """The evidence is the exception, and then the calls that led to it, the latest first."""
    summary = traceback.TracebackException.from_exception(problem, lookup_lines=False)
    said = without_secrets("".join(summary.format_exception_only()))
    said = " ".join(said.encode(errors="backslashreplace").decode().split())[:_MAX_CHARACTERS]
    calls = [
        f"{'/'.join(PurePath(frame.filename).parts[-2:])}:{frame.lineno} in {frame.name}"
        for frame in reversed(summary.stack[-_FRAMES:])
    ]
    return error(
        INTERNAL_ERROR,
        f"edgekit stopped on an unexpected {type(problem).__name__}. This is edgekit's own fault, not the model's.",
        "Report it to edgekit's maintainers, with the command and this finding's evidence.",
        said,
        *calls,
    )
