import pytest

from claw_core import Toolbox
from support.catalogs import USER


@pytest.fixture
def toolbox(granted):
    return Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER)
