"""The only code that touches a device."""

from edgekit.transport.device import BadAnswer, Device, DeviceLost, run_script
from edgekit.transport.process import Completed, Process

__all__ = ["BadAnswer", "Completed", "Device", "DeviceLost", "Process", "run_script"]
