"""Backends as users name them, the APIs beneath them, and the devices that they reach."""

from enum import StrEnum, auto
from typing import ClassVar

from msgspec import Struct


class Backend(str):
    """`CPU`, `GPU`, `NPU`, or a custom name that reaches the runtime verbatim."""

    __slots__ = ()
    CPU: ClassVar["Backend"]
    GPU: ClassVar["Backend"]
    NPU: ClassVar["Backend"]

    @classmethod
    def custom(cls, text: str) -> "Backend":
        if not text.strip():
            raise ValueError("a backend's name cannot be empty")
        return cls(text)

    @classmethod
    def parse(cls, text: str) -> "Backend":
        """One of the three in any letter case; any other text is custom."""
        name = cls(text.strip().lower())
        return cls.custom(text) if name.is_custom else name

    @property
    def value(self) -> str:
        return str(self)

    @property
    def is_custom(self) -> bool:
        return self not in ("cpu", "gpu", "npu")


Backend.CPU, Backend.GPU, Backend.NPU = Backend("cpu"), Backend("gpu"), Backend("npu")


class BackendKind(StrEnum):
    """The API beneath a backend."""

    CPU = auto()
    CUDA = auto()
    METAL = auto()
    VULKAN = auto()
    OPENCL = auto()
    OPENGL = auto()
    WEBGPU = auto()
    NNAPI = auto()
    XNNPACK = auto()
    HTP = auto()
    NEURON = auto()
    EDGETPU = auto()
    ENN = auto()
    OPENVINO = auto()

    def as_config(self) -> str:
        return self.value

    @classmethod
    def from_config(cls, text: str) -> "BackendKind | None":
        return cls.__members__.get(text.strip().upper())


class BackendDescriptor(Struct, frozen=True):
    """One device that a runtime can use."""

    kind: BackendKind
    name: str
    memory_bytes: int | None = None
    software: bool = False
    """Whether the CPU does its arithmetic, as with SwiftShader or PoCL."""
    details: dict[str, str | int | bool | list[str]] = {}

    def __hash__(self) -> int:
        return hash((self.kind, self.name))
