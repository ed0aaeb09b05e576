"""The only code that touches a device."""

from edgekit.transport.device import Completed, Device, DeviceLost, Upload, run_script

__all__ = ["Completed", "Device", "DeviceLost", "Upload", "run_script"]
