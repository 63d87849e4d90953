import pytest

from ..support import ours
from .schemas import CORE, FORMATS


@pytest.fixture
def Three():
    return ours(CORE).message("three.All")


@pytest.fixture
def Two():
    return ours(CORE).message("two.All")


@pytest.fixture
def Box():
    return ours(FORMATS).message("known.Box")
