"""Each command's results as a short table, and the findings that go below it."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from edgekit.facts import PLATFORMS
from edgekit.findings import Finding
from edgekit.reports import capabilities, words
from edgekit.reports.text import joined, plain, size
from edgekit.results import DeviceResult, Results, Run

STYLES = {
    "passed": "green",
    "failed": "red",
    "invalid": "red",
    "error": "red",
    "inconclusive": "yellow",
    "warning": "yellow",
    "info": "cyan",
}
_SLOWEST = 8


def deployment(results: Results, out: str) -> RenderableType:
    return Group(*map(deployed, results.devices or ()), "", verdict(results, out))


def verdict(results: Results, out: str) -> Text:
    status = Text.assemble((results.status, f"bold {STYLES[results.status]}"), ": ")
    return plain(f"report: {Path(out) / 'report.html'}\n") + status + plain(Path(out) / "results.json")


def deployed(device: DeviceResult) -> RenderableType:
    parts: list[RenderableType] = ["", heading(device)]
    speaking = {run.model for run in device.runs or () if run.generation}
    parts += _language_models([run for run in device.runs or () if run.model in speaking])
    for model in dict.fromkeys(run.model for run in device.runs or () if run.model not in speaking):
        runs = [run for run in device.runs or () if run.model == model]
        columns = ("backend", "result", "placement", "accuracy", ">p50 ms", ">load ms", ">memory")
        if several := len({run.runtime for run in runs}) > 1:
            parts += [
                plain(model),
                table(("runtime", *columns), ((run.runtime, *_run(run)) for run in runs)),
            ]
        else:
            parts += [plain(f"{model} on {runs[0].runtime}"), table(columns, map(_run, runs))]
        parts += [part for run in runs for part in _details(run, _where(run, several))]
    parts += [plain(f"  {each}", "dim") for each in words.not_tried(device)]
    return Group(*parts)


def plan(results: Results, out: str) -> RenderableType:
    parts: list[RenderableType] = []
    for device in results.devices or ():
        parts.append(heading(device))
        for model in device.manifest.models if device.manifest else ():
            entries = device.manifest.backends_of(model).values() if device.manifest else ()
            rows = (
                (
                    each.backend,
                    Text("yes", "green") if each.available else Text("no", "dim"),
                    f"{each.reason} {each.fix}",
                )
                for each in entries
            )
            parts += [
                plain(f"{model.label} on {model.runtime}"),
                table(("backend", "available", "why"), rows),
            ]
        parts += [plain(Path(out) / device.manifest_path, "dim"), ""] if device.manifest_path else []
    return Group(*parts)


def devices(results: Results) -> RenderableType:
    if not results.devices:
        return Text("No device is attached. `-s local` names this computer.")
    rows = (
        (
            words.name(each),
            str(each.state).partition(" (")[0],
            *(
                (facts.model, words.soc(each), facts.platform, facts.api_level)
                if (facts := each.facts)
                else ()
            ),
        )
        for each in results.devices
    )
    return table(("serial", "state", "model", "SoC", "platform", ">API"), rows)


def probe(results: Results) -> RenderableType:
    known = {words.name(each): each.facts for each in results.devices or () if each.facts}
    if len(known) > 1:
        return capabilities.matrix(known)
    return Group(*(capabilities.report(serial, facts) for serial, facts in known.items()))


def cleaned(results: Results) -> RenderableType:
    done = (each for each in results.devices or () if each.freed_bytes is not None)
    return Group(*(plain(f"{words.name(each)}: freed {size(each.freed_bytes or 0)}") for each in done))


def runtimes(results: Results) -> RenderableType:
    rows = (
        (each.runtime, each.backend, *(each.platforms.get(platform, "-") for platform in PLATFORMS))
        for each in results.support or ()
    )
    legend = Text(
        "  run: tested with the real library.  emulated: under qemu, or on a software NPU or GPU.\n", "dim"
    )
    legend += Text("  not run: built from its makers' documentation.  None was on a physical phone.\n", "dim")
    return Group(table(("runtime", "backend", *PLATFORMS), rows), legend, packages(results))


def packages(results: Results) -> RenderableType:
    rows = (
        (
            each.runtime,
            each.platform,
            f"{each.name} {each.version}",
            ",".join(each.backends),
            "pinned" if each.pinned else "first use",
            "yes" if each.path else "no",
        )
        for each in sorted(results.packages or (), key=lambda each: (each.runtime, each.platform))
    )
    return table(("runtime", "platform", "package", "for", "hash", "cached"), rows)


def findings(results: Results) -> Iterator[Text]:
    """A finding that several devices share is shown once."""
    subjects: dict[tuple[Finding, str], list[str]] = {(each, ""): [] for each in results.findings}
    for device in results.devices or ():
        several = len({run.runtime for run in device.runs or ()}) > 1
        own = [
            (each, f"{run.model} on {_where(run, several)}")
            for run in device.runs or ()
            for each in run.findings
        ]
        for each, where in [*own, *((each, "") for each in device.findings)]:
            # The fallback's evidence repeats the runs' own findings.
            shown = Finding(
                each.code,
                each.severity,
                each.message,
                each.fix,
                () if each.code == "fallback" else each.evidence,
            )
            subjects.setdefault((shown, where), []).append(words.name(device))
    for (each, where), serials in subjects.items():
        named = ", ".join(serials) if len(results.devices or ()) > 1 else ""
        yield Text("\n") + finding(each, ": ".join(filter(None, [named, where])))


def finding(found: Finding, where: str = "") -> Text:
    text = plain(f"{found.severity} [{found.code}]", f"bold {STYLES[found.severity]}")
    text = Text.assemble(text, plain(f" {where}:" if where else ""), " ", plain(found.message))
    for line in found.evidence[:3] if found.severity == "error" and found.code != "download-failed" else ():
        text += plain(f"\n  | {line[:200]}", "dim")
    return text + plain(f"\n  fix: {found.fix}") if found.fix else text


def heading(device: DeviceResult) -> Text:
    facts, sent = device.facts, device.transfer and f"{size(device.transfer.bytes_sent)} sent"
    notes = [
        *([facts.model, words.soc(device), facts.platform] if facts else []),
        sent,
        words.history(device),
    ]
    return Text.assemble(plain(words.name(device), "bold"), "  ", plain(joined(notes), "dim"))


def _run(run: Run) -> tuple[object, ...]:
    figures: tuple[object, ...] = ("emulated",) if words.worked(run) and run.emulated else ()
    if words.is_timed(run) and run.latency_ms:
        figures = f"{run.latency_ms.p50:.3f}", run.load_ms and f"{run.load_ms:.0f}", words.memory(run)
    status = words.status(run)
    result = Text("selected" if run.selected and status == "passed" else status, STYLES[status])
    result += Text("".join(f", {mark}" for mark in words.marks(run)), "yellow")
    return run.backend, result, words.placement(run), words.accuracy(run), *figures


def _language_models(runs: list[Run]) -> Iterator[RenderableType]:
    """One table for all of them, so that runtimes compare."""

    def row(run: Run) -> tuple[object, ...]:
        backend, result, placed, *_ = _run(run)
        figures: tuple[object, ...] = ("emulated",) if words.worked(run) and run.emulated else ()
        if (made := run.generation) and words.is_timed(run):
            numbers = (made.first_token_ms, made.prefill_tokens_per_s, made.decode_tokens_per_s, run.load_ms)
            figures = (*(each and f"{each:.1f}" for each in numbers), words.memory(run))
        return f"{run.model}\n{run.runtime}", backend, result, placed, *figures

    if runs:
        figures = (">first\ntoken ms", ">prefill\ntok/s", ">decode\ntok/s", ">load\nms", ">memory")
        yield table(("model", "on", "result", "placed", *figures), map(row, runs))
    for run in runs:
        if run.selected and run.text:
            yield plain(f"  {run.model}: {textwrap.shorten(run.text, 300)}", "italic")
        yield from _trust(run, f"{run.model} on {run.runtime} {run.backend}")


def _where(run: Run, with_runtime: bool) -> str:
    return f"{run.runtime} {run.backend}" if with_runtime else run.backend


def _trust(run: Run, where: str) -> Iterator[Text]:
    """What its times were taken under, and what the gates made of them."""
    yield from (
        plain(f"  {where}: {each}", "dim") for each in (words.conditions(run), words.sustained(run)) if each
    )
    if run.gates:  # the findings say why one did not pass
        gates = Text(", ").join(
            plain(f"{each.name} {each.status}", STYLES[each.status]) for each in run.gates
        )
        yield Text.assemble(plain(f"  {where}: gates: ", "dim"), gates)


def _details(run: Run, where: str) -> Iterator[RenderableType]:
    if not words.worked(run):
        return
    notes = [f"{name}={value}" for name, value in run.options.items()]
    notes += filter(None, [words.loading(run)])
    if (used := sorted({str(each.used) for each in run.buffers})) and used != ["host_memory"]:
        notes.append(f"buffers: {', '.join(used)}")
    providers = Counter(each.provider for each in (run.placement.assignment if run.placement else ()))
    if providers.keys() - {run.backend}:
        notes.append(f"operators on {', '.join(f'{name} ({count})' for name, count in providers.items())}")
    if run.providers and providers:
        notes.append(f"the build has {', '.join(run.providers)}")
    if notes:
        yield plain(f"  {where}: {'; '.join(notes)}", "dim")
    yield from _trust(run, where)
    if run.profile:
        total = sum(each.ms for each in run.profile.operators) or 1
        rows = (
            (
                each.op,
                each.name,
                each.backend,
                "" if run.emulated else f"{each.ms:.3f}",
                f"{each.ms / total:.0%}",
            )
            for each in run.profile.operators[:_SLOWEST]
        )
        yield table((f"slowest on {where}", "node", "on", ">ms", ">share"), rows)
        yield plain(f"  trace: {run.profile.trace}", "dim")


def table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> Table:
    """A heading that begins with > is over a column of figures."""
    columns = (
        Column(plain(each.lstrip(">")), justify="right" if each[0] == ">" else "left", overflow="fold")
        for each in headings
    )
    table = Table(*columns, box=None, header_style="dim", padding=(0, 0, 0, 2))
    for row in rows:
        table.add_row(
            *(cell if isinstance(cell, Text) else plain("" if cell is None else cell) for cell in row)
        )
    return table
