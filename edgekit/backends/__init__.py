"""The words for where a model runs and how it is set up there."""

from edgekit.backends.backend import Backend, BackendDescriptor, BackendKind
from edgekit.backends.buffers import TensorBufferType
from edgekit.backends.options import BackendCapabilities, BackendOption, BackendOptions, OptionValue, Unsigned

__all__ = [
    "Backend",
    "BackendCapabilities",
    "BackendDescriptor",
    "BackendKind",
    "BackendOption",
    "BackendOptions",
    "OptionValue",
    "TensorBufferType",
    "Unsigned",
]
