"""Tells a software GPU from a real one where the runtime does not."""

from msgspec.structs import replace

from edgekit.backends import Backend, BackendKind
from edgekit.facts import Facts
from edgekit.results import Run


def possible_drivers(run: Run) -> tuple[str, ...]:
    """Those that a run on a GPU may have used, unless it is known already that software did the work."""
    # A custom name such as WebGPU counts too.
    is_gpu = Backend.GPU in run.backend.lower() or run.kind == BackendKind.OPENCL
    if not (is_gpu and run.placement) or run.emulated:
        return ()
    return ("vulkan",) if run.kind in (BackendKind.WEBGPU, BackendKind.VULKAN) else ("vulkan", "opencl")


def marked_if_software(run: Run, facts: Facts) -> Run:
    """Not every runtime says which device it took, but if there are only software ones it took one of those."""
    devices = [each for name in possible_drivers(run) for each in facts.capabilities[name].devices]
    if not (devices and all(each.software for each in devices)):
        return run
    # Its times are never shown, so neither is their noise.
    return replace(run, emulated=True, findings=tuple(each for each in run.findings if each.code != "noisy"))
