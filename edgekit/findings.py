"""A finding is one thing that edgekit noticed, with the change that would fix it."""

from typing import Literal

from msgspec import Struct

Severity = Literal["error", "warning", "info"]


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
