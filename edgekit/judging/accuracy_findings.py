"""Puts the verdicts on a run's outputs into words."""

from edgekit.backends import Backend
from edgekit.findings import UNCHECKED, Finding, error, info, warning
from edgekit.results import Accuracy


def unchecked(reason: str, fix: str, is_allowed: bool | None) -> Finding:
    """Says that nothing could check a run's outputs. Unless the user allows that, the run is inconclusive."""
    message = f"The outputs were not checked. {reason}"
    if is_allowed:
        return info("accuracy-unchecked", message, fix)
    return warning(UNCHECKED, message, f"{fix} To accept them as they are, add --allow-unchecked.")


def accuracy_findings(backend: Backend, accuracy: Accuracy, can_diagnose: bool) -> list[Finding]:
    if accuracy.verdict == "unchecked":
        fix = "Give a model that runs on the CPU with --reference, or known outputs with --expected."
        return [unchecked(accuracy.reference, fix, is_allowed=True)]
    if accuracy.verdict == "agrees":
        return []
    worst = next(each for each in accuracy.outputs if each.verdict == accuracy.verdict)
    message = (
        f"The output '{worst.name}' on the {backend} differs from {accuracy.reference}: {worst.problem}."
    )
    if accuracy.verdict == "doubtful":
        return [warning("wrong-output", message, "Check it on real data, with --input.")]
    if first := accuracy.first_wrong_op:
        message += f" The first operator to depart is {first.op} '{(first.name or '')[:80]}'."
        fix = f"{first.reason} " if first.reason else ""
        return [
            error("wrong-output", message, f"{fix}Rescale or replace that operator, or use more precision.")
        ]
    fix = (
        "Find the operator with --diagnose."
        if can_diagnose
        else "Check the model's precision and its inputs."
    )
    return [error("wrong-output", message, fix)]
