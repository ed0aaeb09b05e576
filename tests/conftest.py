"""All tests run inside a network namespace of their own, so what they need is fetched before they enter it."""

import os
import shutil
import sys

import pytest

from tests import downloads
from tests.virtual_phone import Rack, confined_command, is_confined, parts
from tests.virtual_phone.hosts import host_parts
from tests.virtual_phone.rack import ELSEWHERE


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    if is_confined():
        return
    if capture := config.pluginmanager.getplugin("capturemanager"):
        capture.stop_global_capturing()
    parts()
    host_parts()
    environment = {name: value for name, value in os.environ.items() if name not in ELSEWHERE}
    command = confined_command([sys.executable, "-m", "pytest", *config.invocation_params.args])
    os.execvpe(command[0], command, environment | downloads.prepare())


@pytest.fixture
def rack(tmp_path_factory, monkeypatch):
    """A real adb server with nothing attached, which edgekit finds through the environment."""
    with Rack(tmp_path_factory.mktemp("rack")) as rack:
        for name, value in rack.env.items():
            monkeypatch.setenv(name, value)
        yield rack


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """A cache with the fetched runtimes but its own store for `local`, which tests must not share."""
    cache = tmp_path / "cache"
    cache.mkdir()
    (cache / "packages").symlink_to(downloads.CACHE / "packages")
    monkeypatch.setenv("EDGEKIT_CACHE", str(cache))
    yield cache
    shutil.rmtree(cache)
