"""One job at a time on a device."""

import pytest

from edgekit.catalog import Catalog
from edgekit.deadline import Deadline
from edgekit.fleet.lease import Lease
from edgekit.transport.adb import AdbDevice
from edgekit.transport.local import LocalDevice
from edgekit.transport.server import AdbServer


@pytest.fixture
def lease(serial):
    device = LocalDevice() if serial == "local" else AdbDevice(AdbServer.from_environment(), serial)
    return lambda: Lease(device, Catalog().socs, Deadline())


def test_the_second_job_is_told_who_holds_the_device_and_gets_it_afterwards(lease, monkeypatch):
    monkeypatch.setenv("EDGEKIT_HOLDER", "nightly\n$(job) '7'")
    with lease() as first, lease() as second:
        assert (first.holder, first.is_exclusive) == (None, True)
        assert second.holder.startswith("nightly $(job) '7' since ")
        assert second.facts.platform == "linux-x86_64"
        assert not second.wait(0.7)
        first.__exit__()
        assert second.wait(30)
        assert second.shell("echo mine", Deadline(30)).stdout == "mine\n"
