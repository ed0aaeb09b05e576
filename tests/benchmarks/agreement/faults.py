"""Faults that accelerators and their drivers are known for.

Each changes the real values of an output in place, whose first axis counts the samples. One that does not apply leaves
them as they are. Whether a fault did harm is for the output's criterion to say.
"""

import numpy as np

_MASKED = -1e4


def all_zeros(values, random):
    values[...] = 0


def dead_channel(values, random):
    _slices(values, _channel_axis(values), random, 1)[0][...] = 0


def swapped_channels(values, random):
    first, second = _slices(values, _channel_axis(values), random, 2)
    first[...], second[...] = second.copy(), first.copy()


def lost_row(values, random):
    _slices(values, _row_axis(values), random, 1)[0][...] = 0


def repeated_row(values, random):
    """One token or row holds the values of another."""
    first, second = _slices(values, _row_axis(values), random, 2)
    first[...] = second


def lost_scores(values, random):
    """Scores that share one 8-bit scale with coordinates round to zero."""
    if values.max() > 100:
        values[np.abs(values) <= 1] = 0


def lost_peak(values, random):
    """The upper half of one channel's peak falls to the channel's median."""
    (channel,) = _slices(values, _channel_axis(values), random, 1)
    usual = np.median(channel)
    channel[channel > (usual + channel.max()) / 2] = usual


def moved_peak(values, random):
    """One channel is moved by a quarter of its length."""
    (channel,) = _slices(values, _channel_axis(values), random, 1)
    channel[...] = np.roll(channel, channel.shape[-1] // 4, axis=-1)


def other_winner(values, random):
    """In one row, the best class and another trade their values."""
    for sample in values:
        rows = sample.reshape(-1, sample.shape[-1])
        row = rows[random.integers(len(rows))]
        order = np.argsort(-row)
        pair = order[[0, random.integers(min(5, len(row)))]]
        row[pair] = row[pair[::-1]]


def wrong_layout(values, random):
    """The values are written with the channels at the other end, as when NCHW is taken for NHWC."""
    if len(axes := _long_axes(values)) > 1:
        ends = (axes[0], axes[-1]) if _channel_axis(values) == axes[0] else (axes[-1], axes[0])
        values[...] = np.moveaxis(values, *ends).reshape(values.shape)


def wrong_scale(values, random):
    values *= random.choice([1 / 256, 1 / 4, 1 / 2, 2, 4, 256])


def wrong_zero_point(values, random):
    """The zero point is off by half the range, as when int8 is taken for uint8."""
    values += random.choice([-0.5, 0.5]) * np.ptp(_unmasked(values))


def wrong_sign(values, random):
    values *= -1


def saturation(values, random):
    limit = random.choice([0.1, 0.25, 0.5]) * np.abs(_unmasked(values)).max()
    np.clip(values, -limit, limit, out=values, where=values > _MASKED)


def wrap_around(values, random):
    """The largest values overflow an integer, and come back at the bottom of its range."""
    low, span = _unmasked(values).min(), 0.8 * np.ptp(_unmasked(values))
    values[values > low + span] -= span


def stale_output(values, random):
    """Each sample after the first has the output of the one before."""
    values[1:] = values[:-1].copy()


def unwritten_tail(values, random):
    flat = values.reshape(len(values), -1)
    flat[:, int(flat.shape[1] * random.choice([0.5, 0.75, 0.9])) :] = 0


def unwritten_tile(values, random):
    """A run of values in the middle, a sixteenth of them, is never written."""
    flat = values.reshape(len(values), -1)
    start = random.integers(flat.shape[1])
    flat[:, start : start + flat.shape[1] // 16] = 0


def not_a_number(values, random):
    _slices(values, _row_axis(values), random, 1)[0][...] = np.nan


def infinity(values, random):
    values.flat[values.argmax()] = np.inf


def unmasked_logits(values, random):
    values[values <= _MASKED] = _unmasked(values).max() + 1


def shift_by_one(values, random):
    values[...] = np.roll(values.reshape(len(values), -1), 1, axis=1).reshape(values.shape)


def noise(values, random):
    values += random.normal(0, random.choice([0.3, 1, 3]) * _unmasked(values).std(), values.shape)


def one_bad_sample(values, random):
    if len(values) > 1:
        bad, other = random.choice(len(values), 2, replace=False)
        values[bad] = values[other] if random.random() < 0.5 else 0


FAULTS = [
    *(all_zeros, dead_channel, swapped_channels, lost_row, repeated_row, lost_scores, lost_peak, moved_peak),
    *(
        other_winner,
        wrong_layout,
        wrong_scale,
        wrong_zero_point,
        wrong_sign,
        saturation,
        wrap_around,
        stale_output,
    ),
    *(
        unwritten_tail,
        unwritten_tile,
        not_a_number,
        infinity,
        unmasked_logits,
        shift_by_one,
        noise,
        one_bad_sample,
    ),
]


def _unmasked(values):
    return values[values > _MASKED]


def _long_axes(values):
    return [axis for axis in range(1, values.ndim) if values.shape[axis] > 1] or [values.ndim - 1]


def _channel_axis(values):
    """The last axis, unless the output is laid out as YOLO's is, with a few channels before thousands of boxes."""
    axes = _long_axes(values)
    return axes[0] if values.shape[axes[0]] < 32 and values.shape[axes[-1]] > 1000 else axes[-1]


def _row_axis(values):
    axes = _long_axes(values)
    return axes[-1] if _channel_axis(values) == axes[0] else axes[0]


def _slices(values, axis, random, count):
    """Views of slices along an axis, chosen at random. Half of the time, the first holds the largest value."""
    places = random.integers(values.shape[axis], size=count)
    if random.random() < 0.5:
        places[0] = np.unravel_index(values.argmax(), values.shape)[axis]
    return [np.moveaxis(values, axis, 0)[place] for place in places]
