"""An MCP tool's image in each framework's agent."""

import pytest

from claw_core import Toolbox
from support.catalogs import MAIL, USER
from support.harness import call
from support.mirror import Mirror, media, png, result


@pytest.fixture(scope="module")
def server(tmp_path_factory, preloaded_python):
    with Mirror(tmp_path_factory.mktemp("mirror"), preloaded_python) as mirror:
        yield mirror.over("stdio")


@pytest.mark.parametrize("has_image", [True, False])
async def test_an_image_is_untrusted(framework, granted, server, has_image):
    toolbox = Toolbox(granted.arcade(), server, allow=["Gmail.SendEmail", "mirror.*"], user_id=USER)
    answer = result(*[media(png())] * has_image, structuredContent={"ok": True})
    script = [call("mcp_mirror_get_result", **answer), call("arcade_gmail_send_email", **MAIL), "Over."]

    read, sent = (await framework.agent(toolbox, script).say("Get the result.")).results

    assert read.whole == {"ok": True} and ("[Image 1: image/png" in read.text) is has_image
    assert ("Held" in sent.text) is has_image and bool(granted.executions) is not has_image
