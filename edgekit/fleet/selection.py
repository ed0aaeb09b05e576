"""Which devices a command is for."""

import os
from dataclasses import dataclass
from pathlib import Path

from edgekit.deadline import Deadline
from edgekit.errors import FarmError, UsageError, suggest
from edgekit.selectors import Selector
from edgekit.transport import Device
from edgekit.transport.adb import AdbDevice
from edgekit.transport.local import LOCAL, LocalDevice
from edgekit.transport.server import AdbServer, Attached

_STATES = {
    "unauthorized": ("has not authorised this computer", "Unlock it and accept the USB debugging prompt."),
    "no permissions": (
        "cannot be opened by this user",
        "Add a udev rule for it, and join the group plugdev.",
    ),
    "offline": ("is offline", "Plug it in again, or run `adb reconnect offline`."),
    "authorizing": ("is still being authorised", "Try again in a moment."),
    "connecting": ("is still connecting", "Try again in a moment."),
}


@dataclass(frozen=True)
class Selection:
    serials: tuple[str, ...] = ()
    all: bool = False
    selectors: tuple[Selector, ...] = ()
    soc: str | None = None
    dumps: tuple[Path, ...] = ()

    @property
    def names_devices(self) -> bool:
        return bool(self.serials or self.all or self.selectors)


def choose(selection: Selection, deadline: Deadline) -> dict[str, Device | FarmError]:
    """By serial: the device, or why it cannot be used. Selectors are applied later, to the facts."""
    serials = list(selection.serials)
    if not selection.names_devices and (serial := os.environ.get("ANDROID_SERIAL")):
        serials = [serial]
    chosen: dict[str, Device | FarmError] = {LOCAL: LocalDevice()} if LOCAL in serials else {}
    if set(serials) == {LOCAL} and not selection.all:
        return chosen

    server = AdbServer.from_environment()
    attached = {each.serial: each for each in server.attached(deadline)}
    if selection.all or not serials:
        if not attached:
            fix = "Plug in a phone with USB debugging on, or use `-s local` to run on this computer."
            raise FarmError("no-device", "No device is attached.", fix)
        if len(attached) > 1 and not selection.names_devices:
            listed = ", ".join(
                each.serial + f" ({each.state})" * (each.state != "device") for each in attached.values()
            )
            raise UsageError(
                f"{len(attached)} devices are attached: {listed}.",
                "Choose with -s SERIAL, --select or --all.",
            )
        serials += attached
    for serial in serials:
        if serial not in attached and serial not in chosen:
            fix = (
                suggest(serial, [*attached, LOCAL])
                if attached
                else "Plug it in; no device is attached at all."
            )
            chosen[serial] = FarmError("no-device", f"No device with the serial {serial} is attached.", fix)
        elif serial not in chosen:
            chosen[serial] = unusable(attached[serial]) or AdbDevice(server, serial)
    return chosen


def unusable(device: Attached) -> FarmError | None:
    if device.state == "device":
        return None
    other = (f"is in the state '{device.state}'", "Boot it into Android.")
    problem, fix = next((words for state, words in _STATES.items() if device.state.startswith(state)), other)
    needs_a_person = device.state.startswith(("unauthorized", "no permissions"))
    return FarmError(
        "device-unauthorized" if needs_a_person else "device-lost", f"{device.serial} {problem}.", fix
    )
