"""Why a run failed, from its record and its log."""

import re
from collections import defaultdict
from collections.abc import Sequence

from edgekit.catalog.signatures import Signature
from edgekit.findings import Finding, error
from edgekit.formats.record import End, Failure, Record

# Linux's numbers, whatever this computer's are.
_SIGNALS = {
    4: "SIGILL",
    5: "SIGTRAP",
    6: "SIGABRT",
    7: "SIGBUS",
    8: "SIGFPE",
    9: "SIGKILL",
    11: "SIGSEGV",
    31: "SIGSYS",
}
_STAGES = {
    "open": "while it loaded the runtime",
    "load": "while it loaded the model",
    "run": "while it ran the model",
    "close": "after its results were complete",
}
_NO_SPACE = 28
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def signal_name(record: Record) -> str | None:
    end = record.last(End)
    return _SIGNALS.get(end.signal, f"signal {end.signal}") if end and end.signal else None


def explain(log: str, signatures: Sequence[Signature]) -> list[Finding]:
    """One finding for each kind of cause that the log shows, the most specific first."""
    lines = list(dict.fromkeys(line.strip()[:2000] for line in _COLOUR.sub("", log).splitlines()))
    findings: dict[str, Finding] = {}
    for signature in signatures:
        matches = (
            re.search(pattern, line, re.IGNORECASE) for pattern in signature.patterns for line in lines
        )
        if signature.code not in findings and (match := next(filter(None, matches), None)):
            words = defaultdict(str, match.groupdict(""))
            message, fix = signature.message.format_map(words), signature.fix.format_map(words)
            findings[signature.code] = error(signature.code, message, fix, match.string[:500])
    return list(findings.values())


def judge_failure(
    status: int, record: Record, log: str, signatures: Sequence[Signature], timeout: float
) -> list[Finding]:
    """For a runner that ended with a status other than 0."""
    end, failure, signal = record.last(End), record.last(Failure), signal_name(record)
    when = _STAGES.get(record.stage or "", "as it started")
    causes = explain(log, signatures)
    last_lines = [line[:500] for line in _COLOUR.sub("", log).strip().splitlines()[-5:]]
    if status == _NO_SPACE:
        return [
            error(
                "no-space",
                "The device's disk filled up during the run.",
                "Free some space, or run `edgekit clean`.",
            )
        ]
    if end and end.timed_out:
        fix = (
            "Raise --timeout, or lower --runs."
            if record.stage == "run"
            else "Raise --timeout; compiling can take minutes."
        )
        return [
            error("timeout", f"The runner was stopped after {timeout:g} s, {when}.", fix, *last_lines),
            *causes,
        ]
    if signal == "SIGILL":
        message = f"The runtime died of SIGILL {when}: it uses an instruction that this CPU lacks."
        return [error("illegal-instruction", message, "Use a build for an older CPU.", *last_lines), *causes]
    if signal == "SIGKILL":
        message = f"The runner was killed (SIGKILL) {when}, most likely because memory ran out."
        return [
            *causes,
            error("out-of-memory", message, "Use a smaller or quantised model, or smaller inputs."),
        ]
    if signal:
        fix = "Try another release of the runtime with --libs, and send its makers the log."
        return [*causes, error("crash", f"The runtime crashed with {signal} {when}.", fix, *last_lines)]
    said = " ".join(failure.message.split())[:500] if failure else f"exit status {status}"
    return causes or [error("run-failed", f"The runner failed {when}: {said}", "See the log.", *last_lines)]
