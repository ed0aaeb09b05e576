"""Makers' version strings."""


def numbers(version: str, count: int = 3) -> tuple[int, ...]:
    """For comparing: v2.51.0.260929 gives (2, 51, 0)."""
    return tuple(int(each[:20]) for each in version.lstrip("v").split(".")[:count] if each.isdecimal())
