"""Compresses blocks of files for the link, and finds out whether that pays."""

import time
import zlib
from collections.abc import Callable

import numpy as np

BLOCK = 256 << 10
_PLANES = 4
_SAMPLES, _SAMPLE_BYTES = 4, 1024
_WORTHWHILE = 0.95


def pack(block: bytes) -> list[bytes]:
    """The block as one plane or as four. In weights only the exponents' bytes compress, and only by their
    frequencies, so they are set apart; in code and tables, strings repeat."""
    if len(block) < _SAMPLES * _SAMPLE_BYTES:
        return [_deflated(block, zlib.Z_DEFAULT_STRATEGY)]
    step = len(block) // _SAMPLES // _PLANES * _PLANES
    sample = b"".join(block[start : start + _SAMPLE_BYTES] for start in range(0, _SAMPLES * step, step))
    shares = [_huffman_share(sample[lane::_PLANES]) for lane in range(_PLANES)]
    repeating = len(_deflated(sample, zlib.Z_DEFAULT_STRATEGY)) / len(sample)
    if repeating < min(sum(shares) / _PLANES, _WORTHWHILE):
        return [_deflated(block, zlib.Z_DEFAULT_STRATEGY)]
    if min(shares) > _WORTHWHILE:
        return [block]
    planes = (np.frombuffer(block, np.uint8)[lane::_PLANES].tobytes() for lane in range(_PLANES))
    return [
        _deflated(plane, zlib.Z_HUFFMAN_ONLY) if share <= _WORTHWHILE else plane
        for plane, share in zip(planes, shares, strict=True)
    ]


def _huffman_share(sample: bytes) -> float:
    counts = np.bincount(np.frombuffer(sample, np.uint8))
    odds = counts[counts > 0] / len(sample)
    return max(1.0, float(-odds @ np.log2(odds))) / 8


def _deflated(data: bytes, strategy: int) -> bytes:
    """Or the data itself, if that is no longer."""
    compressor = zlib.compressobj(1, wbits=-15, memLevel=9, strategy=strategy)
    return min(data, compressor.compress(data) + compressor.flush(), key=len)


class Pace:
    """Whether to pack one file's blocks. On a link of USB 2's speed it always pays. On a faster one the
    device's unpacking may be the slower part, so a stretch goes unpacked, and the faster way is kept."""

    SETTLING, STRETCH = 16 << 20, 24 << 20  # buffers on the way make the first bytes look fast
    FAST_LINK = 55e6

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.packs = True
        self._clock, self._is_decided, self._packed_speed = clock, False, 0.0
        self._began, self._size, self._on_link = clock(), -self.SETTLING, 0

    def sent(self, size: int, on_link: int) -> None:
        if self._size < 0:
            self._began, self._on_link = self._clock(), -on_link
        self._size, self._on_link = self._size + size, self._on_link + on_link
        if self._is_decided or self._size < self.STRETCH:
            return
        seconds = max(self._clock() - self._began, 1e-6)
        if not self.packs:
            self.packs, self._is_decided = self._packed_speed > self._size / seconds, True
        elif self._on_link / seconds > self.FAST_LINK:
            self.packs, self._packed_speed, self._size = False, self._size / seconds, -self.SETTLING
        else:
            self._is_decided = True
