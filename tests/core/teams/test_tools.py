import pytest

from claw_core import Failed, Unconfirmed
from claw_core.teams import Team
from claw_core.teams.tools import delegation_tool
from claw_core.toolbox.run import Run
from support.catalogs import MAIL
from support.teams import ASK


@pytest.mark.parametrize(("wrote", "kind"), [(False, Failed), (True, Unconfirmed)])
async def test_a_delegate_that_fails_after_a_write_is_unconfirmed(toolbox, wrote, kind):
    async def bob(text):
        if wrote:
            await toolbox.acall("Gmail.SendEmail", MAIL)
        raise ValueError

    tool = delegation_tool(Team({"bob": bob}), "ann")

    assert isinstance(await tool.acall(Run(), {"to": "bob", "description": ASK}, "call-1"), kind)
