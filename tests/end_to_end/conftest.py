import pytest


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
