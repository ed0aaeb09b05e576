"""The flags that stand for a spec's settings."""

from pathlib import Path

import click

from edgekit.cli.flags import PATH, backends, offers, pairs, together


def _dims(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, int]:
    return {name: click.IntRange(1, 2**31 - 1)(size) for name, size in pairs("NAME=N", texts)}


def _tensor_files(
    _context: click.Context, _flag: click.Parameter, texts: tuple[str, ...]
) -> dict[str, str] | None:
    """A file whose own name has a `=` in it is still a file."""
    files: dict[str, str] = {}
    for place, text in enumerate(texts, 1):
        name, _, path = (
            text.partition("=") if "=" in text and not Path(text).exists() else (f"#{place}", "", text)
        )
        if name in files or not path:
            raise click.BadParameter(f"'{name}' is given twice." if path else f"'{text}' names no file.")
        files[name] = path
    return files or None


def _number(text: str) -> float:
    """5% is 0.05."""
    number: float = click.FLOAT(text.strip().removesuffix("%"))
    return number / 100 if text.strip().endswith("%") else number


def _limits(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, float] | None:
    given = pairs("NAME=VALUE", texts)
    return {name.lower().replace("-", "_"): _number(value) for name, value in given} or None


def _tolerances(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, dict[str, float]]:
    """An output's name can hold dots and equals signs, so the text is taken apart from its end."""
    by_output: dict[str, dict[str, float]] = {}
    for text in texts:
        name, _equals, value = (
            f"{text}=true".rpartition("=") if text.endswith("ignore") else text.rpartition("=")
        )
        output, _dot, key = name.strip().rpartition(".")
        if not (key and value):
            raise click.BadParameter(f"'{text}' is not of the form [OUTPUT.]KEY=VALUE.")
        key = key.lower().replace("-", "_")
        by_output.setdefault(output or "all", {})[key] = (
            click.BOOL(value) if key == "ignore" else _number(value)
        )
    return by_output


def _floor(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    if text is not None and not 0 <= _number(text) < 1:
        raise click.BadParameter(f"'{text}' is not from 0% to under 100%. Write 5% or 0.05.")
    return None if text is None else _number(text)


floors = together(
    click.option(
        "--floor", metavar="SHARE", callback=_floor, help="The least slowdown that counts. [default: 5%]"
    ),
    click.option(
        "--floor-ms", type=float, metavar="MS", help="The least that counts, as a time. [default: 0.01]"
    ),
)

settings = together(
    click.option(
        "--runtime",
        metavar="A,B",
        shell_complete=offers("runtimes"),
        help="One, or several to compare. [default: by the model's format]",
    ),
    backends("Tried in order. [default: npu,gpu,cpu]"),
    click.option(
        "--each", is_flag=True, default=None, help="Run every backend, not only the first that works."
    ),
    click.option(
        "--option",
        "options",
        multiple=True,
        metavar="[BACKEND.]KEY=VALUE",
        shell_complete=offers("options"),
        callback=lambda _, __, texts: pairs("KEY=VALUE", texts),
        help="A backend option, such as cpu.threads=4.",
    ),
    click.option(
        "--buffer-type",
        metavar="TYPE",
        shell_complete=offers("buffers"),
        help="Force the type of the tensor buffers, such as host_memory.",
    ),
    click.option(
        "--libs",
        multiple=True,
        type=PATH,
        metavar="PATH",
        help="Your own libraries: a file, folder, SDK, zip, AAR or wheel.",
    ),
    click.option("--signature", metavar="KEY", help="Which of a .tflite's signatures. [default: the first]"),
    click.option(
        "--input",
        "inputs",
        multiple=True,
        type=PATH,
        metavar="[NAME=]FILE",
        callback=_tensor_files,
        help=".npy, .npz, raw, or a folder of samples. [default: seeded random]",
    ),
    click.option(
        "--dim",
        "dims",
        multiple=True,
        metavar="NAME=N",
        callback=_dims,
        help="The size of a dynamic dimension.",
    ),
    click.option(
        "--reference",
        type=PATH,
        metavar="MODEL",
        help="The model whose outputs on the CPU are the right ones.",
    ),
    click.option(
        "--expected",
        multiple=True,
        type=PATH,
        metavar="[NAME=]FILE",
        callback=_tensor_files,
        help="Known outputs.",
    ),
    click.option("--prompt", metavar="TEXT", help="One turn of a chat."),
    click.option("--expect", metavar="TEXT", help="Text that the answer must hold."),
    click.option("--prefill", type=int, metavar="N", help="In place of a prompt: so many tokens."),
    click.option(
        "--decode", type=int, metavar="N", help="Tokens to generate; with a prompt, at most. [default: 64]"
    ),
    click.option("--runs", type=int, metavar="N", help="Timed runs. [default: 50]"),
    click.option("--warmup", type=int, metavar="N", help="Untimed runs before those. [default: 3]"),
    click.option("--timeout", type=float, metavar="S", help="Seconds for each attempt. [default: 600]"),
    click.option("--min-duration", type=float, metavar="S", help="Go on measuring for at least so long."),
    click.option("--sustain", type=float, metavar="S", help="Run so long; compare the end with the start."),
    click.option("--rounds", type=int, metavar="N", help="Measure in so many processes. [default: 1]"),
    click.option(
        "--cpus",
        metavar="CPUS",
        shell_complete=offers("cpus"),
        help="Pin to big, mid, little, or a list such as 4-7.",
    ),
    click.option("--max-temp", type=float, metavar="C", help="Wait for the device to cool to this."),
    click.option("--cool-timeout", type=float, metavar="S", help="The longest wait to cool. [default: 300]"),
    click.option(
        "--limit",
        "limits",
        multiple=True,
        metavar="NAME=VALUE",
        callback=_limits,
        shell_complete=offers("limits"),
        help="A gate, such as p50_ms=20, memory_mb=300 or decode_tokens_per_s=15.",
    ),
    click.option(
        "--baseline", type=PATH, metavar="FILE", help="Earlier results; fail on a regression against them."
    ),
    floors,
    click.option(
        "--min-delegated",
        type=float,
        metavar="SHARE",
        help="The part of the model that must be on the backend. [default: 0.5]",
    ),
    click.option(
        "--min-psnr", type=float, metavar="DB", help="A PSNR that outputs must reach, besides agreeing."
    ),
    click.option(
        "--tolerance",
        multiple=True,
        metavar="[OUTPUT.]KEY=VALUE",
        callback=_tolerances,
        help="Your own rule for agreement: snr_db, atol, rtol or ignore.",
    ),
    click.option(
        "--allow-unchecked", is_flag=True, default=None, help="Accept outputs that nothing could check."
    ),
    click.option(
        "--keep-inputs", is_flag=True, default=None, help="Leave your inputs and prompts on the device."
    ),
    click.option(
        "--checks/--no-checks", default=None, help="Check libraries and model before the push. [default: on]"
    ),
    click.option("--profile", is_flag=True, default=None, help="Time each operator, in a run apart."),
    click.option(
        "--diagnose/--no-diagnose", default=None, help="Find the first wrong operator. [default: up to 32 MB]"
    ),
)
