import pytest
from agents import function_tool

from claw_core import Supervisor, Toolbox
from claw_openai_agents import ClawToolkit
from support.catalogs import USER
from support.openai_agents_harness import PLANTED


@pytest.fixture
def supervisor():
    return Supervisor(store="memory")


@pytest.fixture
def ran():
    return []


@pytest.fixture
def office(ran):
    def list_emails() -> str:
        """List the mails."""
        return PLANTED

    def send_email(to: str) -> str:
        """Send a mail."""
        ran.append(to)
        return "Sent."

    def delete_page(page: int) -> str:
        """Delete a page."""
        ran.append(page)
        return "Gone."

    return [function_tool(tool) for tool in (list_emails, send_email, delete_page)]


@pytest.fixture
def gmail(granted):
    return ClawToolkit(Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER)).get_tools()
