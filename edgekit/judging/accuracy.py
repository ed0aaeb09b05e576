"""Whether outputs agree with their reference."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec.structs import replace

from edgekit.formats.tensors import Array
from edgekit.results import Accuracy, OutputAccuracy

Verdict = Literal["agrees", "doubtful", "wrong"]
_ORDER: list[Verdict] = ["agrees", "doubtful", "wrong"]

NEGLIGIBLE_ERROR = 1e-4  # about the smallest normal float16
GENERATED_FLOOR_DB = 15.0
MIN_MATCHING = 0.9
GENERATED_FLOOR_MATCHING = 0.5
_LOWEST_DB = -200.0  # stands for minus infinity, which JSON lacks
_FEWEST_LEVELS = 32  # integers that span fewer may be classes, where one step is another answer
_SMALLEST_REGION = 20
_TOP = 5


@dataclass(frozen=True)
class Rule:
    min_psnr: float
    generated: bool
    """Random inputs are far from what a model was tuned for, so a difference means less."""


@dataclass(frozen=True)
class Values:
    """An output's values and what they mean."""

    array: Array
    scale: float | None = None
    zero_point: int = 0
    step: float | None = None
    """The quantisation step in the real values."""
    unordered: bool = False
    """For indices: whether near ties may swap places along the last axis."""
    are_numbers: bool = False
    """For integers with no known step: whether they are rounded numbers."""

    @property
    def are_indices(self) -> bool:
        return self.array.dtype.kind in "biu" and not (self.step or self.are_numbers)

    def real(self) -> Array:
        if self.array.dtype.kind == "c":
            return np.concatenate([self.array.real.ravel(), self.array.imag.ravel()]).astype("float64")
        values = self.array.astype("float64").ravel()
        return (values - self.zero_point) * self.scale if self.scale else values


def compare(name: str, samples: Iterable[tuple[Values, Values]], rule: Rule) -> OutputAccuracy:
    """One output, as (found, reference) for each sample. Indices are pooled; else the worst sample decides."""
    judged: list[OutputAccuracy] = []
    equal = total = 0
    for sample, (found, reference) in enumerate(samples):
        if found.array.shape != reference.array.shape:
            problem = f"its shape is {list(found.array.shape)}, not {list(reference.array.shape)}"
            return OutputAccuracy(name, "wrong", worst_sample=sample, problem=problem)
        if found.are_indices and reference.are_indices:
            counted = _telling(found.array, reference.array)
            equal += max(0, counted - (reference.array.size - _equal_indices(found, reference)))
            total += counted
        else:
            with np.errstate(all="ignore"):
                judged.append(replace(_compare_numbers(name, found, reference, rule), worst_sample=sample))
    if not judged:
        return _judge_indices(name, equal, total, rule)
    worst = max(
        judged,
        key=lambda each: (_ORDER.index(each.verdict), -(math.inf if each.psnr_db is None else each.psnr_db)),
    )
    return replace(
        worst,
        psnr_db=_least(each.psnr_db for each in judged),
        cosine=_least(each.cosine for each in judged),
        top_k=_least(each.top_k for each in judged),
        max_error=max(each.max_error or 0 for each in judged),
        new_non_finite=sum(each.new_non_finite for each in judged),
    )


def summarise(outputs: Iterable[OutputAccuracy], reference: str) -> Accuracy:
    outputs = tuple(outputs)
    verdict = max((each.verdict for each in outputs), key=_ORDER.index)
    return Accuracy(verdict, reference, _least(each.psnr_db for each in outputs), outputs)


def _compare_numbers(name: str, found: Values, reference: Values, rule: Rule) -> OutputAccuracy:
    ours, theirs = found.real(), reference.real()
    new_non_finite = int(np.sum(np.isfinite(theirs) & ~np.isfinite(ours)))
    comparable = np.isfinite(theirs) & np.isfinite(ours)
    if theirs.size and not comparable.any() and not new_non_finite:
        return OutputAccuracy(name, "doubtful", problem="the reference has no finite value to compare with")
    ours, theirs = ours[comparable], theirs[comparable]
    max_error = float(np.abs(ours - theirs).max(initial=0))
    psnr = None
    if max_error:
        noise = max_error * math.sqrt(np.mean(((ours - theirs) / max_error) ** 2))
        psnr = round(float(np.fmax(20 * np.log10(np.abs(theirs).max() / noise), _LOWEST_DB)), 2)
    norms = float(np.linalg.norm(ours) * np.linalg.norm(theirs))
    cosine = round(float(ours @ theirs) / norms, 7) if 0 < norms < math.inf else None
    result = OutputAccuracy(
        name, "agrees", psnr, cosine, max_error, _top_k(ours, theirs), None, new_non_finite
    )

    # A little over two steps, since a step is seldom exact in floating point.
    rounding = found.are_numbers and theirs.size > 0 and np.ptp(theirs) >= _FEWEST_LEVELS
    tolerated = max(NEGLIGIBLE_ERROR, 2.001 * max(found.step or rounding, reference.step or 0))
    if new_non_finite:
        return replace(result, verdict="wrong", problem=f"it has {new_non_finite} new NaN or infinite values")
    if psnr is None or psnr >= rule.min_psnr or max_error <= tolerated:
        return result
    floor = min(GENERATED_FLOOR_DB, rule.min_psnr) if rule.generated else rule.min_psnr
    limit = floor if psnr < floor else rule.min_psnr
    problem = f"its PSNR is {psnr:.1f} dB, under {limit:g} dB, and its largest error {max_error:.4g}"
    return replace(result, verdict="wrong" if psnr < floor else "doubtful", problem=problem)


def _top_k(ours: Array, theirs: Array) -> float | None:
    """A value that ties with the reference's last place counts as among its largest."""
    if theirs.size <= _TOP:
        return float(theirs[ours.argmax()] == theirs.max()) if theirs.size > 1 else None
    last_place = np.partition(theirs, -_TOP)[-_TOP]
    return float(np.mean(theirs[np.argpartition(ours, -_TOP)[-_TOP:]] >= last_place))


def _telling(found: Array, reference: Array) -> int:
    """How many positions count. In a mask the background does not, or a blank one would mostly match."""
    if reference.size <= _SMALLEST_REGION:
        return reference.size
    kinds, counts = np.unique(reference, return_counts=True)
    background = kinds[counts.argmax()]
    if 2 * counts.max() < reference.size:
        return reference.size
    return max(_SMALLEST_REGION, int(np.sum((found != background) | (reference != background))))


def _equal_indices(found: Values, reference: Values) -> int:
    if found.unordered and found.array.ndim and found.array.size:
        rows = (each.array.reshape(-1, each.array.shape[-1]) for each in (found, reference))
        return sum(int(np.isin(theirs, ours).sum()) for ours, theirs in zip(*rows, strict=True))
    return int(np.sum(found.array == reference.array))


def _judge_indices(name: str, equal: int, total: int, rule: Rule) -> OutputAccuracy:
    matching = equal / total if total else 1.0
    if matching >= MIN_MATCHING:
        return OutputAccuracy(name, "agrees", matching=matching)
    # On random input the classes are often nearly tied, so one or two indices prove nothing.
    excused = rule.generated and (matching >= GENERATED_FLOOR_MATCHING or total < 4)
    problem = f"only {equal} of its {total} indices are equal"
    return OutputAccuracy(name, "doubtful" if excused else "wrong", matching=matching, problem=problem)


def _least(values: Iterable[float | None]) -> float | None:
    return min((value for value in values if value is not None), default=None)
