"""The baselines that a request holds its models to."""

from edgekit.planning.planner import portable_models
from edgekit.planning.request import Request
from edgekit.spec import Spec


def baselines_in_force(request: Request) -> list[str]:
    """Returns the path of each that holds on some device. The flag replaces all that a spec names."""
    source = request.source
    overrides = source.overrides if isinstance(source, Spec) and not request.flags.baseline else ()
    layers = (*portable_models(request), *overrides)
    return list(dict.fromkeys(each.baseline for each in layers if each.baseline))
