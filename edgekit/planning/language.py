"""What a language model is asked to do."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from edgekit.backends import OptionValue
from edgekit.catalog.runtimes import Runtime
from edgekit.errors import UsageError, suggest
from edgekit.formats.documents import Place
from edgekit.spec import ALL_BACKENDS, ModelSpec, Settings

DEFAULT_PROMPT = "Write a few sentences about the sea."
DEFAULT_DECODE = 64
_PART_OPTION = "_backend"


class Task(NamedTuple):
    """A prompt with a limit on the answer's length or, with `prefill`, fixed lengths."""

    prompt: str
    prefill: int | None
    decode: int

    @classmethod
    def of(cls, settings: Settings) -> "Task":
        if settings.prefill and (settings.prompt or settings.expect):
            message = "A run with a fixed prefill length has no prompt and no answer."
            raise UsageError(message, "Give either --prompt and --expect, or --prefill.")
        return cls(settings.prompt or DEFAULT_PROMPT, settings.prefill, settings.decode or DEFAULT_DECODE)


def check_language(layer: Settings, runtimes: Sequence[Runtime], place: Place) -> None:
    for key in ("prompt", "expect", "prefill", "decode"):
        value = getattr(layer, key)
        if value is not None and not any(runtime.is_reported for runtime in runtimes):
            fix = "For known outputs, use --expected FILE." if key == "expect" else "Remove it."
            raise UsageError(f"{place(key)}: this is for language models.", fix)
        if isinstance(value, str) and not value.strip():
            raise UsageError(f"{place(key)}: the text is empty.", "Give some, or remove it.")
    Task.of(layer)


def with_parts_as_options(model: ModelSpec, runtime: Runtime) -> ModelSpec:
    """The encoders of a language model run in one engine with it, so their backends are its options."""
    known = [name.removesuffix(_PART_OPTION) for name in runtime.options if name.endswith(_PART_OPTION)]
    options: dict[str, OptionValue] = {}
    for part, backends in model.parts.items():
        if part not in known or len(backends) != 1:
            fix = "Give it one backend." if part in known else suggest(part, known)
            raise UsageError(f"{runtime.title} cannot run a part '{part}' on {', '.join(backends)}.", fix)
        options[part + _PART_OPTION] = backends[0].value
    return replace(model.overlaid(Settings(options={ALL_BACKENDS: options})), parts={}) if options else model
