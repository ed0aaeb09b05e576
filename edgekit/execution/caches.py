"""Keeps track of where the compile caches that a model's runs load have come from."""


class Caches:
    def __init__(self) -> None:
        self._written: set[str] = set()
        self.are_used = True
        """False while an attempt is repeated without them."""
        self.inherited: set[str] = set()
        """The paths of those that runs have loaded although an earlier job or model wrote them."""

    def note(self, path: str | None, state: str | None) -> None:
        """Takes note of what one run did with its cache, as its record says."""
        if path and state == "written":
            self._written.add(path)
        elif path and state == "used" and path not in self._written:
            self.inherited.add(path)
