import pytest

from claw_core import Toolbox
from support.pydantic_ai_agents import Office


@pytest.fixture
def office():
    return Office()


@pytest.fixture
def gmail(granted):
    return Toolbox(granted.arcade(), allow=["Gmail.*"])
