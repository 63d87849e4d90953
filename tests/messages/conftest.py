import pytest

from .schemas import ORIGINS


@pytest.fixture(params=ORIGINS)
def origin(request):
    """Gives a message as it is, and as it is after a trip over the wire."""
    return ORIGINS[request.param]
