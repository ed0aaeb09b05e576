"""Reads Android's system properties from a `getprop` listing or a build.prop file."""

import re
from pathlib import Path

from edgekit.errors import UsageError
from edgekit.formats.text import read_text

MAX_BYTES = 4 << 20  # a phone lists about 100 KB
_FIX = "Save the phone's properties with `adb shell getprop > FILE`."
# An entry need not start its line: some terminals print two columns.
_OPENING = re.compile(r"(?<!\S)\[([^\s\[\]]+)\]:[ \t]*\[")
_CLOSING = re.compile(r"\][ \t]*$", re.MULTILINE)
_ASSIGNMENT = re.compile(r"^[ \t]*([\w-]+\.[\w.@:-]+)[ \t]*(\??)=(.*)", re.MULTILINE | re.ASCII)


def read_properties(path: Path, text: str | None = None) -> dict[str, str]:
    """`text` is the file's content if that has been read, as a pipe can be only once."""
    text = read_text(path, MAX_BYTES, _FIX, "replace") if text is None else text
    if len(text) > MAX_BYTES:
        raise UsageError(f"{path} is larger than {MAX_BYTES >> 20} MB.", _FIX)
    if properties := parse_properties(text):
        return properties
    raise UsageError(f"{path} has no lines of the form `[key]: [value]` or `key=value`.", _FIX)


def parse_properties(text: str) -> dict[str, str]:
    """The properties in the text; anything else in it, such as a shell prompt, is passed over."""
    text = re.sub(r"\r+\n?", "\n", text.replace("\ufeff", ""))  # an old adb on Windows writes CR CR LF
    # A value or a comment in one form can look like an entry in the other.
    return max(_listing(text), _assignments(text), key=len)


def _listing(text: str) -> dict[str, str]:
    _, *pieces = _OPENING.split(text)
    return {
        key: rest[: closing.start()]
        for key, rest in zip(pieces[::2], pieces[1::2], strict=True)
        if (closing := _CLOSING.search(rest))
    }


def _assignments(text: str) -> dict[str, str]:
    properties: dict[str, str] = {}
    for key, only_if_unset, value in _ASSIGNMENT.findall(text):
        if not (only_if_unset and key in properties):
            properties[key] = value.strip()
    return properties
