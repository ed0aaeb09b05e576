"""A finding is one thing that edgekit noticed, with the change that would fix it."""

from collections.abc import Iterable
from typing import Literal, get_args

from msgspec import Struct

Severity = Literal["error", "warning", "info"]
INTERRUPTED = "interrupted"
INTERNAL_ERROR = "internal-error"
UNCHECKED = "unchecked"
IN_DOUBT = (UNCHECKED, "wrong-output", "nan-output")
"""A warning with one of these codes makes its run inconclusive."""
_FARM = (
    *(
        "device-",
        "host-",
        "no-device",
        "no-adb",
        "no-space",
        "no-compiler",
        "download-failed",
        "hash-mismatch",
    ),
    *(INTERRUPTED, INTERNAL_ERROR),
)


class Finding(Struct, frozen=True):
    code: str
    severity: Severity
    message: str
    fix: str = ""
    evidence: tuple[str, ...] = ()


def error(code: str, message: str, fix: str = "", *evidence: str) -> Finding:
    return Finding(code, "error", message, fix, evidence)


def warning(code: str, message: str, fix: str = "", *evidence: str) -> Finding:
    return Finding(code, "warning", message, fix, evidence)


def info(code: str, message: str, fix: str = "", *evidence: str) -> Finding:
    return Finding(code, "info", message, fix, evidence)


def gravity(finding: Finding) -> int:
    """For sorting: an error is the least."""
    return get_args(Severity).index(finding.severity)


def errors_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: each.severity != "error")


def is_farm_fault(finding: Finding) -> bool:
    """Beside a model's failure no status shows it, because a failure outranks an error."""
    return finding.severity == "error" and finding.code.startswith(_FARM)
