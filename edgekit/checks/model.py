"""A model against the NPU that it is meant to run on."""

from edgekit.catalog.socs import SocCatalog
from edgekit.facts import Soc
from edgekit.findings import Finding, error
from edgekit.formats.model import Model, Precompiled


def check_model(model: Model, soc: Soc, socs: SocCatalog) -> list[Finding]:
    chip = soc.model or "this SoC"
    if model.precompiled and (target := _other_target(model.precompiled, soc, socs)):
        message = f"{model.path.name} was compiled for {target}, and this device has {chip}."
        return [
            error("model-for-other-soc", message, f"Compile it for {chip}, or deploy the original model.")
        ]
    if not model.precompiled and soc.fp16 is False and not any(graph.is_quantised for graph in model.graphs):
        message = f"{model.path.name} computes in floats, and the NPU of {chip} has no FP16."
        return [
            error("precision-unsupported", message, "Quantise the model to 8 or 16 bits, or use the GPU.")
        ]
    return []


def _other_target(target: Precompiled, soc: Soc, socs: SocCatalog) -> str | None:
    """The target's name, if it is certain not to run here. A Hexagon runs what was made for an older one."""
    parts = socs.by_part(target.soc) if target.soc else ()
    parts = parts or tuple(
        part for part in socs.parts if target.qnn_id and part.entry.qnn_id == target.qnn_id
    )
    arch = target.hexagon_arch or (parts[0].entry.hexagon_arch if parts else None)
    name = target.soc or (parts[0].model if parts else arch and f"Hexagon {arch}") or target.vendor
    if target.vendor and soc.vendor and target.vendor != soc.vendor:
        return name
    if arch and soc.hexagon_arch:
        return name if int(arch[1:]) > int(soc.hexagon_arch[1:]) else None
    if parts and soc.model and not arch:
        same = any(
            soc.model == part.model or soc.litert_target == (part.entry.litert_target or "") for part in parts
        )
        return None if same else name
    return None
