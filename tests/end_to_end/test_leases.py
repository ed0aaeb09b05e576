"""One job at a time on a device."""

import pytest

import edgekit
from edgekit.catalog import Catalog
from edgekit.deadline import Deadline
from edgekit.fleet.lease import Lease
from edgekit.transport.adb import AdbDevice
from edgekit.transport.local import LocalDevice
from edgekit.transport.server import AdbServer
from tests.downloads import BLAZEFACE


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


def test_a_leased_device_runs_commands_and_deploys_while_others_are_kept_out(serial):
    with edgekit.lease(serial) as device:
        done = device.shell("echo out; echo err >&2; exit 4")
        assert (done.status, done.stdout, done.stderr) == (4, "out\n", "err\n")
        assert (device.serial, device.facts.platform) == (serial, "linux-x86_64")
        for _ in range(2):
            (result,) = device.deploy(BLAZEFACE, backends="cpu", runs=2, wait=0).devices
            assert (result.serial, result.status) == (serial, "passed")
        with pytest.raises(edgekit.FarmError, match="is held by"), edgekit.lease(serial, wait=0):
            pass
    with pytest.raises(edgekit.UsageError, match="has ended"):
        device.shell("true")
    with edgekit.lease(serial, wait=0) as again:
        assert again.shell("true").status == 0
