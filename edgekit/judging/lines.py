"""Finds hundreds of patterns in a large log with one pass over it.

Each pattern has some literal text that every match contains. One search for all of those texts sorts the
lines, and a pattern is then tried only on the lines that have its own.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from re import _parser  # type: ignore[attr-defined]  # nothing public takes a pattern apart
from typing import Any

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# A longer line is read in overlapping pieces, which bounds what one search can cost.
_PIECE, _OVERLAP = 2000, 400
_LONGEST_CLUE = 24


def clean_lines(log: str) -> list[str]:
    return list(filter(None, map(str.strip, _COLOUR.sub("", log).splitlines())))


class Lines:
    def __init__(self, log: str, patterns: Iterable[re.Pattern[str]]) -> None:
        """Only these patterns can be asked for."""
        self._all = list(dict.fromkeys(_pieces(clean_lines(log))))
        self._by_clue: dict[str, list[str]] = defaultdict(list)
        find = _finder(frozenset(clue for each in patterns for clue in _clues(each) if clue)).findall
        for line in self._all:
            for clue in set(find(line.lower())):
                self._by_clue[clue].append(line)

    def matches(self, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        clues = _clues(pattern)
        # The finder stops at the shortest clue that fits, which may be the beginning of this one.
        beginnings = dict.fromkeys(each for clue in clues for each in itertools.accumulate(clue))
        lines = (line for each in beginnings for line in self._by_clue.get(each, ()))
        return filter(None, map(pattern.search, lines if all(clues) else self._all))

    def have(self, patterns: Iterable[re.Pattern[str]]) -> bool:
        return any(any(self.matches(each)) for each in patterns)


def _pieces(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if len(line) <= _PIECE:
            yield line
        else:
            yield from (line[at : at + _PIECE] for at in range(0, len(line) - _OVERLAP, _PIECE - _OVERLAP))


@cache
def _clues(pattern: re.Pattern[str]) -> list[str]:
    """Every match contains one of these, in lower case. An empty one means that any line may match."""
    return [each[:_LONGEST_CLUE].lower() for each in _required(_parser.parse(pattern.pattern))]


def _required(sequence: Iterable[tuple[Any, Any]]) -> list[str]:
    choices = [[""]]
    for kind, run in itertools.groupby(sequence, key=lambda each: each[0]):
        values = [value for _, value in run]
        if kind is _parser.LITERAL:
            # Beyond ASCII, lower case and the matcher's idea of equal letters part ways.
            choices += ([each] for each in re.findall(r"[\x00-\x7f]+", "".join(map(chr, values))))
        elif kind is _parser.SUBPATTERN:
            choices += (_required(value[-1]) for value in values)
        elif kind is _parser.BRANCH:
            choices += ([text for branch in value[-1] for text in _required(branch)] for value in values)
    return max(choices, key=lambda texts: min(map(len, texts)))


@cache
def _finder(clues: frozenset[str]) -> re.Pattern[str]:
    """It only looks ahead, so that clues can overlap."""
    return re.compile(f"(?=({_tree(sorted(clues))}))" if clues else "(?!)")


def _tree(words: list[str]) -> str:
    """Alternatives that share their beginnings, because `re` tries plain ones one after another."""
    if not words[0]:
        return ""
    groups = itertools.groupby(words, key=lambda word: word[0])
    branches = [re.escape(first) + _tree([word[1:] for word in group]) for first, group in groups]
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches)})"
