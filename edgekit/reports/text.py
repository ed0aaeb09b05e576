"""Text from devices and users, made safe for a terminal."""

import re

from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(value: object, style: str = "") -> Text:
    """Never read as markup, and without the characters that steer a terminal."""
    return Text(_CONTROL.sub(lambda found: " " if found[0] == "\t" else "?", str(value)), style)


def size(count: int) -> str:
    for unit, factor in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= factor:
            return f"{count / factor:.1f} {unit}"
    return f"{count} B"
