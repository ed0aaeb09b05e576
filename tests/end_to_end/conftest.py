import subprocess

import pytest

from tests.commands import EDGEKIT
from tests.virtual_phone import Rack


@pytest.fixture
def phone(rack):
    """The only device attached."""
    return rack.attach()


@pytest.fixture(params=["phone", "local"])
def serial(request):
    """Each transport in turn."""
    if request.param == "phone":
        return request.getfixturevalue("phone").serial
    request.getfixturevalue("own_cache")
    return "local"


@pytest.fixture
def other_rack(tmp_path_factory):
    """A second adb server, which only `--server` reaches."""
    with Rack(tmp_path_factory.mktemp("rack")) as rack:
        yield rack


@pytest.fixture
def background():
    """Starts edgekit, and kills it at the end of the test."""
    started = []

    def start(*arguments):
        command = [*EDGEKIT, *map(str, arguments)]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()
