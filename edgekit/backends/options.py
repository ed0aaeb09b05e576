"""Named values that keep their type and their order."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple, Self

OptionValue = bool | int | float | str
OptionType = Literal["bool", "int", "unsigned", "float", "text"]


class Unsigned(int):
    """An integer that reaches the runtime as unsigned."""

    def __new__(cls, value: int) -> Self:
        if value < 0:
            raise ValueError(f"an unsigned value cannot be negative, got {value}")
        return super().__new__(cls, value)


_TYPES: dict[type, OptionType] = {bool: "bool", Unsigned: "unsigned", int: "int", float: "float", str: "text"}


class BackendOption(NamedTuple):
    name: str
    value: OptionValue

    @property
    def type(self) -> OptionType:
        return next(name for kind, name in _TYPES.items() if isinstance(self.value, kind))

    @property
    def text(self) -> str:
        """The value as a command line spells it."""
        return str(self.value).lower() if isinstance(self.value, bool) else str(self.value)


class BackendOptions:
    """A backend's id and an ordered list of options for it."""

    def __init__(
        self, backend_id: str, options: Mapping[str, OptionValue] | Iterable[tuple[str, OptionValue]] = ()
    ) -> None:
        self.backend_id = backend_id
        self._options: list[BackendOption] = []
        for name, value in options.items() if isinstance(options, Mapping) else options:
            self.add(name, value)

    def add(self, name: str, value: OptionValue) -> Self:
        if not isinstance(value, tuple(_TYPES)):
            raise TypeError(f"option '{name}' must be a bool, int, float or str, not {type(value).__name__}")
        self._options.append(BackendOption(name, value))
        return self

    def get(self, name: str) -> BackendOption | None:
        """The option of that name; the last one, if it was added twice."""
        return next((option for option in reversed(self._options) if option.name == name), None)

    def has(self, name: str, value: OptionValue | None = None) -> bool:
        """Whether it is there and, if a value is given, equal to that value and of its type."""
        found = self.get(name)
        if found is None or value is None:
            return found is not None
        return found.value == value and found.type == BackendOption(name, value).type

    def as_dict(self) -> dict[str, OptionValue]:
        return {name: int(value) if isinstance(value, Unsigned) else value for name, value in self}

    def __len__(self) -> int:
        return len(self._options)

    def __iter__(self) -> Iterator[BackendOption]:
        return iter(self._options)

    def __getitem__(self, key: int | str) -> BackendOption:
        """By position or by name."""
        found = self._options[key] if isinstance(key, int) else self.get(key)
        if found is None:
            raise KeyError(key)
        return found

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BackendOptions) and self._identity() == other._identity()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.backend_id!r}, {[tuple(option) for option in self]!r})"

    def _identity(self) -> object:
        return self.backend_id, [(option, option.type) for option in self]


class BackendCapabilities(BackendOptions):
    """What a backend can do, in the same form as what it can be told."""
