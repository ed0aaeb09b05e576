"""The ways in which a block of numbers can differ so that its user would notice.

An error figure for the whole tensor is dominated by its largest values. So each further check looks at a
part that those would hide: one slice, the ordinary values beside outliers, scores beside coordinates, a
single value, the winning class. The limits were settled on the corpus in tests/benchmarks/agreement.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edgekit.formats.tensors import Array
from edgekit.judging.agreement.block import Block, Difference
from edgekit.judging.agreement.special import FP16_SMALLEST


class Allowance(NamedTuple):
    """How much error honest arithmetic may leave."""

    whole: float
    """For the whole tensor, as a part of its variation."""
    part: float
    """For a slice or for the ordinary values, as a part of their own variation."""
    mean: float
    """The part of a slice's mean that counts as variation."""
    single: float
    """For one value, as a part of the largest distance from the tensor's mean."""
    isolated: float
    """The same for a value whose error is far larger than that of nearly all others."""
    floor: float
    """An error under this part of that distance is never noticed."""
    highest_floor: float
    """Very large values raise that floor no further than this."""
    score: float
    """For a score from 0 to 1."""
    tie: float
    """How far the winner may have been behind, as a part of the best value's lead over the average."""


FLOAT = Allowance(
    whole=0.1,
    part=0.35,
    mean=0.002,
    single=0.4,
    isolated=0.08,
    floor=0.01,
    highest_floor=0.05,
    score=0.15,
    tie=0.03,
)
QUANTISED = Allowance(
    whole=0.3,
    part=0.6,
    mean=0.05,
    single=0.7,
    isolated=0.12,
    floor=0.05,
    highest_floor=0.25,
    score=0.35,
    tie=0.2,
)

_STANDS_OUT = 6
"""A part's error counts only if it is this many times the usual one. Noise alone affects all parts alike."""
_LARGE = 2000
_SHORT = 8
"""A slice with fewer values can be small, or lie between 0 and 1, by chance."""


def broken_values(block: Block) -> Iterator[Difference]:
    """Finds new NaN, new infinities and lost masks, which no tolerance excuses."""
    if count := int(block.non_finite.sum()):
        first = block.value_at(int(block.non_finite.argmax()))
        yield Difference(math.inf, f"there are {count} new NaN or infinite values, and {first}")
    if count := int(block.unmasked.sum()):
        first = block.value_at(int(block.unmasked.argmax()))
        yield Difference(math.inf, f"{count} masked or infinite values have become ordinary, and {first}")


def differences(block: Block) -> Iterator[Difference]:
    """Yields what each check finds. Those that say most to a person come first."""
    if not block.error.any():
        return
    allowed = QUANTISED if block.is_coarse else FLOAT
    floor = _floor(block, allowed)
    yield from _lost_signal(block, floor, allowed)
    ways = _ways_to_slice(block.reference.shape)
    slices = [each for axes in ways for each in _Slices(block, axes).differences(floor, allowed)]
    winners = list(_winners(block, floor, allowed))
    yield from winners + slices if len(ways) == 1 else slices + winners
    if block.excess.max() > floor:
        yield _whole(block, allowed)
        yield from _ordinary_values(block, floor, allowed)
        yield _single_value(block, allowed)
        yield from _isolated_value(block, floor, allowed)


def _floor(block: Block, allowed: Allowance) -> float:
    """Returns the error under which nothing is noticed, beyond that of rounding."""
    peak = max(block.spread.peak, block.usual.peak)
    floors = [min(allowed.floor * peak, allowed.highest_floor), 1.001 * block.step, block.negligible]
    if not peak:
        floors.append(2 * FP16_SMALLEST)
    if block.count <= 4 and peak > 1e-3 and block.found.any():
        # A lone logit is a sum that can come near zero by chance, and nothing shows how large its terms were.
        floors.append(allowed.floor / 2)
    return max(floors)


def _lost_signal(block: Block, floor: float, allowed: Allowance) -> Iterator[Difference]:
    """Rounding can explain each single error of an output that has become constant, but not its loss."""
    found, reference = block.found[block.counted], block.reference[block.counted]
    if np.ptp(found) > 0:
        return
    name, source = block.subject.name, block.subject.source
    if not found[0] and block.excess.max() > floor:
        apart = " apart from masks and padding" * (block.count < block.reference.size)
        yield Difference(
            math.inf, f"'{name}' is all zero{apart}; {source} it reaches {_extreme(reference):.3g}"
        )
    elif found.size >= _SHORT and np.ptp(reference) > 4 * max(floor, allowed.highest_floor):
        span = f"{reference.min():.6g} to {reference.max():.6g}"
        yield Difference(math.inf, f"every value of '{name}' is {found[0]:.6g}; {source} they go from {span}")


def _whole(block: Block, allowed: Allowance) -> Difference:
    variation = max(block.spread.deviation, block.usual.deviation / 2)
    noise = _rms(block.excess[block.counted])
    share = (
        f"an error of {noise / variation:.0%} of its variation" if variation else "values where none belong"
    )
    words = f"'{block.subject.name}' has {share}, and at worst {block.value_at(int(block.excess.argmax()))}"
    return Difference(noise / (allowed.whole * variation) if variation else math.inf, words)


def _ordinary_values(block: Block, floor: float, allowed: Allowance) -> Iterator[Difference]:
    """Judges the values below each power of two without the larger ones.

    That is fair if they are most of the tensor, or if a wide gap sets them apart from the larger ones.
    """
    reference, excess = block.reference[block.counted], block.excess[block.counted]
    exponents = np.frexp(np.maximum(np.abs(reference), floor))[1]
    levels = exponents - exponents.min()
    present = np.flatnonzero(np.bincount(levels))
    counts, sums, squares, errors = (
        np.bincount(levels, weights)[present].cumsum()[:-1]
        for weights in (None, reference, reference**2, excess**2)
    )
    variation = np.sqrt(np.maximum(squares / counts - (sums / counts) ** 2, 0))
    is_fair = (2 * counts >= block.count) | (np.diff(present) > 3)
    is_fair &= (counts >= _SHORT) & (variation < block.spread.deviation / 4)
    severities = is_fair * np.sqrt(errors / counts) / np.maximum(allowed.part * variation, floor)
    if severities.size:
        bound = 2.0 ** (present[severities.argmax()] + exponents.min())
        worst = block.value_at(int((block.excess * (np.abs(block.reference) < bound)).argmax()))
        words = f"the values under {bound:.3g} are wrong beside the larger ones, and {worst}"
        yield Difference(float(severities.max()), words)


def _single_value(block: Block, allowed: Allowance) -> Difference:
    worst, peak = int(block.excess.argmax()), max(block.spread.peak, block.usual.peak / 2)
    severity = float(block.excess.flat[worst]) / (allowed.single * peak) if peak else math.inf
    return Difference(severity, block.value_at(worst))


def _isolated_value(block: Block, floor: float, allowed: Allowance) -> Iterator[Difference]:
    """Finds a few values that are far off while the rest are right, such as one landmark of many.

    Probabilities are left out, because their error always lies in the few large ones. So are a quantised model's
    large outputs, such as the boxes at anchors without an object, which can be far off and are never read.
    """
    errors, others = block.error[block.counted], max(_SHORT // 2, block.count // 50)
    are_probabilities = block.reference.min() >= 0 and block.reference.max() <= 1
    if block.count <= 2 * others or are_probabilities or (block.is_coarse and block.count > _LARGE):
        return
    noise = float(np.partition(errors, -others - 1)[-others - 1])
    tolerated = max(
        allowed.isolated * max(block.spread.peak, block.usual.peak / 2), _STANDS_OUT * noise, floor
    )
    yield Difference(float(block.excess.max()) / tolerated, block.value_at(int(block.excess.argmax())))


def _winners(block: Block, floor: float, allowed: Allowance) -> Iterator[Difference]:
    """Finds a row whose largest value has moved to a place that was clearly behind."""
    shape = block.reference.shape
    axis = max((each for each, size in enumerate(shape) if size > 1), default=0)
    counted, found, reference = (
        each.reshape(-1, shape[axis]) for each in (block.counted, block.found, block.reference)
    )
    ours, theirs = (np.where(counted, each, -np.inf).argmax(axis=1) for each in (found, reference))
    # Where the backend gives both places the same value, it has not chosen the other one.
    everywhere = np.arange(len(ours))
    rows = np.flatnonzero(found[everywhere, ours] > found[everywhere, theirs])
    if not rows.size:
        return
    best, sizes = reference[rows, theirs[rows]], counted[rows].sum(axis=1)
    lead = best - reference[rows].sum(axis=1) / sizes
    noise = max(float(np.median(block.error[block.counted])), block.step / 2)
    by_chance = np.minimum(2 * _STANDS_OUT * noise, allowed.single * lead)
    tolerated = np.maximum(tie(best, lead, reference[rows].min(axis=1), allowed), by_chance)
    severities = (best - reference[rows, ours[rows]]) / np.maximum(tolerated, 2 * floor)
    row = rows[severities.argmax()]
    where = block.notation(dict(enumerate(map(int, np.unravel_index(row, shape[:axis])))))
    new, old = ours[row], theirs[row]
    words = (
        f"index {block.index(axis, new)} wins in '{block.subject.name}'{f' at {where}' * (len(ours) > 1)} with "
        f"{found[row, new]:.3g}; {block.subject.source} it has {reference[row, new]:.3g}, and index "
        f"{block.index(axis, old)} wins with {reference[row, old]:.3g}"
    )
    yield Difference(float(severities.max()), words)


def tie(best: Array, lead: Array, lowest: Array, allowed: Allowance) -> Array:
    """Returns how far behind the best value of each row another one is still nearly tied with it.

    Probabilities are exponentials of logits, so the same noise moves them further.
    """
    are_probabilities = (lowest >= 0) & (best <= 1)
    return np.where(are_probabilities, best * min(5 * allowed.tie, 0.5), lead * allowed.tie)


def _ways_to_slice(shape: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Lists the axes whose indices name a slice: each axis alone, and the leading ones together."""
    long = [axis for axis, size in enumerate(shape) if size > 1]
    return [(axis,) for axis in long] + [tuple(long[:count]) for count in range(2, len(long))]


class _Slices:
    """The figures of every channel, token or row of a block."""

    def __init__(self, block: Block, axes: tuple[int, ...]) -> None:
        self._block, self._axes = block, axes
        self._others = others = tuple(each for each in range(block.reference.ndim) if each not in axes)
        self._counts = block.counted.sum(others)
        self._sizes = np.maximum(self._counts, 1)
        self._lowest, self._highest = block.reference.min(others), block.reference.max(others)
        self._is_zero = ~np.asarray(block.found.any(others))
        self._is_long = self._counts >= _SHORT
        self._worst = block.excess.max(others)
        noises = np.sort(self._rms(block.error)[self._counts > 0], axis=None)
        self._usual_noise = float(noises[(noises.size - 1) // 2])
        if noises.size > 4 * _SHORT and not self._is_long.any():
            # The errors of single values scatter widely, and more so the more values there are.
            self._usual_noise = float(noises[noises.size * 9 // 10])

    def differences(self, floor: float, allowed: Allowance) -> Iterator[Difference]:
        severities = np.maximum.reduce(
            [self._against_own_variation(floor, allowed), self._scores(allowed), self._emptied()]
        )
        place = np.unravel_index(severities.argmax(), severities.shape)
        if severities[place] > 0:
            yield Difference(float(severities[place]), self._described(tuple(map(int, place))))

    def _against_own_variation(self, floor: float, allowed: Allowance) -> Array:
        reference = self._block.reference
        means = reference.sum(self._others) / self._sizes
        variation = self._rms((reference - np.expand_dims(means, self._others)) * self._block.counted)
        own = variation + np.abs(means) * np.where(self._is_long, allowed.mean, 1)
        tolerated = np.maximum(allowed.part * own, _STANDS_OUT * self._usual_noise)
        severities: Array = np.minimum(self._rms(self._block.excess) / tolerated, self._worst / floor)
        return np.nan_to_num(severities)

    def _scores(self, allowed: Allowance) -> Array:
        """Scores beside coordinates have errors that are small even beside the coordinates' own noise."""
        block = self._block
        are_scores = (self._lowest >= 0) & (self._highest <= 1) & (block.spread.peak > 4)
        is_telling = self._is_long | self._is_zero | (self._worst > _STANDS_OUT * self._usual_noise)
        # A step that was chosen for the coordinates does not excuse the loss of a float model's scores.
        is_too_coarse = self._is_long & (block.step > 0.5) & (not block.reference_step)
        errors = np.where(is_too_coarse, block.error.max(self._others), self._worst)
        severities: Array = are_scores * is_telling * errors / max(allowed.score, block.reference_step)
        return severities

    def _emptied(self) -> Array:
        """A slice of small values that is exactly zero was lost, unless they are small probabilities."""
        block = self._block
        may_vanish = (self._lowest >= 0) | (block.reference == 0).any(self._others)
        least = max(8 * FP16_SMALLEST, block.step)
        severities: Array = (self._is_zero & self._is_long & ~may_vanish) * self._worst / least
        return severities

    def _rms(self, values: Array) -> Array:
        result: Array = np.sqrt(np.square(values).sum(self._others) / self._sizes)
        return result

    def _described(self, place: tuple[int, ...]) -> str:
        block, indices = self._block, dict(zip(self._axes, place, strict=True))
        inside = np.zeros(block.reference.shape, bool)
        inside[tuple(indices.get(axis, slice(None)) for axis in range(inside.ndim))] = True
        worst = block.value_at(int((block.error * inside).argmax()))
        if inside.sum() == 1:
            return worst
        axis = self._axes[-1]
        noun = "channel" if axis in (1, inside.ndim - 1) and len(self._axes) == 1 else "row"
        noun = "token" if axis == 1 and block.has_tokens else noun
        title = f"{noun} {block.index(axis, place[-1])} of '{block.subject.name}'"
        if self._is_zero[place]:
            return f"{title} is all zero; {block.subject.source} it reaches {_extreme(block.reference[inside]):.3g}"
        return f"{title} is wrong, and at worst {worst}"


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def _extreme(values: Array) -> float:
    return float(values.flat[np.abs(values).argmax()])
