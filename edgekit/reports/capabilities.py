"""The capability report for the terminal: all about one device, or a matrix of many."""

from collections.abc import Iterable, Iterator, Mapping

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from edgekit.backends import BackendDescriptor
from edgekit.facts import Battery, Capability, Cluster, Facts, Soc, Thermal
from edgekit.reports.text import plain, size

# Each with its name, and its heading in the matrix.
_DRIVERS = {
    "opencl": ("OpenCL", "CL"),
    "vulkan": ("Vulkan", "VK"),
    "fastrpc": ("FastRPC", "RPC"),
    "qnn": ("QNN", "QNN"),
    "neuron": ("Neuron", "Neu"),
    "nnapi": ("NNAPI", "NN"),
}
_BUFFERS = {
    "host_memory": ("host memory", "mem"),
    "ahwb": ("AHardwareBuffer", "AHB"),
    "dma_buf": ("DMA-BUF", "DMA"),
    "ion": ("ION", "ION"),
    "fast_rpc": ("FastRPC buffer", "RPC"),
    "gl_buffer": ("GL buffer", "GL"),
    "opencl_buffer": ("OpenCL buffer", "CL"),
}
_LEGEND = (
    "y yes   s yes, on the CPU   - no   ? unknown  (probe one device for reasons)\n"
    "CL OpenCL  VK Vulkan  RPC FastRPC  Neu Neuron  NN NNAPI  AHB AHardwareBuffer"
)
_STYLES = {"yes": "green", "no": "dim", "unknown": "yellow"}
_MARKS = {"yes": "y", "no": "-", "unknown": "?"}
_THROTTLING = dict(enumerate(("none", "light", "moderate", "severe", "critical", "emergency", "shutdown")))
# The features by which runtimes choose their kernels; the JSON has them all.
_FEATURES = (
    *("asimd", "neon", "asimdhp", "asimddp", "i8mm", "bf16", "sve", "sve2", "sme", "sme2"),
    *("sse4_2", "avx2", "fma", "f16c", "avx_vnni", "avx512f", "avx512_vnni", "avx512_bf16", "amx_int8"),
)
_NAME_WIDTH = 15
_SERIAL_WIDTH, _SOC_WIDTH = 21, 10  # what the marks leave of 80 columns


def report(serial: str, facts: Facts) -> RenderableType:
    summary = _grid(Column(width=_NAME_WIDTH, style="bold"), Column(overflow="fold"))
    for name, value in _summary(facts):
        summary.add_row(name, plain(value) if value else Text("unknown", "dim"))
    parts: list[RenderableType] = [plain(_join([serial, _product(facts)], "  "), "bold"), summary]
    for answers, names in ((facts.capabilities, _DRIVERS), (facts.buffers, _BUFFERS)):
        table = _grid(Column(width=_NAME_WIDTH, style="bold"), Column(width=7), Column(overflow="fold"))
        for key, each in answers.items():
            table.add_row(
                plain(_name(key, names)), Text(each.answer, _STYLES[each.answer]), plain(_explain(each))
            )
        parts += [Text(), table] if answers else []
    return Group(*parts)


def matrix(devices: Mapping[str, Facts]) -> RenderableType:
    """A row of marks for each device, and below it the device's state and whatever could not be learned."""
    headings = [" ".join(heading for _, heading in names.values()) for names in (_DRIVERS, _BUFFERS)]
    serial_width = min(_SERIAL_WIDTH, max(map(len, ["device", *devices])))

    def row(*cells: Text) -> Table:
        widths = (serial_width, _SOC_WIDTH, len(headings[0]) + 1, len(headings[1]))
        table = _grid(*(Column(width=width, overflow="fold") for width in widths), gap=1)
        table.add_row(*cells)
        return table

    titles = ("\ndevice", "\nSoC", f"drivers\n{headings[0]}", f"buffers\n{headings[1]}")
    parts: list[RenderableType] = [row(*(Text(each, "bold") for each in titles))]
    for serial, facts in devices.items():
        soc = _join([facts.soc.model or facts.soc.vendor or "unknown", facts.soc.hexagon_arch], " ")
        marks = _marks(facts.capabilities, _DRIVERS), _marks(facts.buffers, _BUFFERS)
        parts.append(row(plain(serial, "bold"), plain(soc), *marks))
        notes = [plain(_state(facts), "dim"), *(plain(each, "yellow") for each in _warnings(facts))]
        parts += [Padding(each, (0, 0, 0, 2), expand=False) for each in notes]
    return Group(*parts, Text(), Text(_LEGEND, "dim"))


def _summary(facts: Facts) -> Iterator[tuple[str, str]]:
    build = facts.build
    release = f"Android {build.release}" if build.release and facts.api_level else build.release
    patch = build.security_patch and f"patched {build.security_patch}"
    yield "SoC", _soc(facts.soc)
    yield "Platform", _join([facts.platform, _pages(facts), build.kernel and f"kernel {build.kernel}"])
    yield "System", _join([release, _api(facts), build.id, patch])
    if facts.store is None:  # properties alone say nothing of the rest
        return
    features = " ".join(each for each in _FEATURES if each in facts.cpu.features)
    yield "CPU", _join([*map(_cluster, facts.cpu.clusters), features], "\n")
    yield "Memory", _join([_bytes(facts.memory_bytes, ""), _bytes(facts.available_memory_bytes, "available")])
    yield "Storage", _bytes(facts.free_bytes, f"free for {facts.store}")
    yield "Temperature", _thermal(facts.thermal)
    yield "Battery", _battery(facts.battery)


def _soc(soc: Soc) -> str:
    npu = [
        soc.hexagon_arch and f"Hexagon {soc.hexagon_arch}",
        soc.neuropilot and f"NeuroPilot {' or '.join(soc.neuropilot)}",
        {True: "NPU with FP16", False: "NPU without FP16", None: None}[soc.fp16],
    ]
    return _join([_join([soc.vendor, soc.part, soc.name and f"({soc.name})"], " "), _join(npu)], "\n")


def _cluster(cluster: Cluster) -> str:
    speed = cluster.max_mhz and f"up to {cluster.max_mhz / 1000:.2f} GHz"
    return _join([f"{len(cluster.cpus)} x {cluster.core or 'unknown core'}", speed])


def _thermal(thermal: Thermal) -> str:
    status = thermal.status is not None and f"throttling: {_THROTTLING.get(thermal.status)}"
    return _join([_join(f"{kind} {value:.0f} °C" for kind, value in thermal.celsius.items()), status], "\n")


def _battery(battery: Battery) -> str:
    return _join(
        [
            battery.percent is not None and f"{battery.percent}%",
            battery.celsius is not None and f"{battery.celsius:.0f} °C",
            {True: "plugged in", False: "unplugged", None: None}[battery.powered],
        ]
    )


def _explain(capability: Capability) -> str:
    found = capability.answer == "yes" and _join([capability.version, capability.library])
    return _join([found, *map(_device, capability.devices), capability.reason], "\n")


def _device(device: BackendDescriptor) -> str:
    details, extensions = device.details, device.details.get("extensions")
    notes = [
        device.software and "runs on the CPU",
        _bytes(device.memory_bytes, ""),
        "fp16" in details and ("FP16" if details["fp16"] else "no FP16"),
        isinstance(extensions, list) and f"{len(extensions)} extensions",
        "library" in details and f"{details.get('version', 'unknown version')} in {details['library']}",
    ]
    return _join([device.name, _join(notes)], ": ")


def _marks(answers: Mapping[str, Capability], names: Mapping[str, tuple[str, str]]) -> Text:
    marks = []
    for key, (_, heading) in names.items():
        mark, style = " ", ""
        if each := answers.get(key):
            mark, style = _MARKS[each.answer], _STYLES[each.answer]
            if each.answer == "yes" and each.devices and all(device.software for device in each.devices):
                mark, style = "s", "cyan"
        marks.append(Text(mark.center(len(heading)), style))
    return Text(" ").join(marks)


def _state(facts: Facts) -> str:
    hottest = max(facts.thermal.celsius.values(), default=facts.battery.celsius)
    return _join(
        [
            facts.model,
            _api(facts),
            facts.platform != "android-arm64" and facts.platform,
            facts.page_size != 4096 and _pages(facts),
            _bytes(facts.memory_bytes, "RAM"),
            _bytes(facts.free_bytes, "free"),
            hottest is not None and f"{hottest:.0f} °C",
            facts.battery.percent is not None and f"battery {facts.battery.percent}%",
        ]
    )


def _warnings(facts: Facts) -> Iterator[str]:
    if facts.thermal.status:
        yield f"throttling: {_THROTTLING.get(facts.thermal.status)}"
    names_by_reason: dict[str, list[str]] = {}
    for key, each in (facts.capabilities | facts.buffers).items():
        if each.answer == "unknown":
            names_by_reason.setdefault(each.reason, []).append(_name(key, _DRIVERS | _BUFFERS))
    for reason, names in names_by_reason.items():
        yield reason if len(names) > 3 else f"{', '.join(names)}: {reason}"


def _name(key: str, names: Mapping[str, tuple[str, str]]) -> str:
    return names[key][0] if key in names else key


def _product(facts: Facts) -> str:
    is_repeated = (facts.model or "").lower().startswith((facts.manufacturer or "").lower())
    return _join([not is_repeated and facts.manufacturer, facts.model], " ")


def _api(facts: Facts) -> str:
    return f"API {facts.api_level}" if facts.api_level else ""


def _pages(facts: Facts) -> str:
    return f"{facts.page_size // 1024} KB pages" if facts.page_size else ""


def _bytes(count: int | None, what: str) -> str:
    return "" if count is None else f"{size(count)} {what}".strip()


def _join(parts: Iterable[object], separator: str = ", ") -> str:
    """Leaves out whatever is unknown or does not apply."""
    return separator.join(part for part in parts if part and isinstance(part, str))


def _grid(*columns: Column, gap: int = 2) -> Table:
    return Table.grid(*columns, padding=(0, gap, 0, 0))
