"""An agent's call to a server with OAuth pauses its run, and goes on once the user has connected."""

import asyncio
import queue

from claw_core import Supervisor, Toolbox
from support.catalogs import USER
from support.harness import call
from support.oauth_server import quiet

pytestmark = quiet


async def test_the_run_goes_on_after_the_callback(wiki, framework):
    notices = queue.Queue()
    supervisor, server = Supervisor(notify=notices.put), wiki.provider()
    web = await asyncio.to_thread(wiki.connect, Toolbox(server, supervisor=supervisor))
    toolbox = Toolbox(server, user_id=USER, supervisor=supervisor, pause_for_consent=True)
    script = [call("mcp_wiki_create_page", text="Hello"), "Over."]
    agent = framework.agent(toolbox, script, supervisor=supervisor, pause=True)

    (question,) = (await agent.say("Create a wiki page that says Hello.")).questions
    assert (question.summary.startswith("Connect wiki"), wiki.written) == (True, [])
    await asyncio.to_thread(wiki.finish, web, supervisor.pending()[0].consent_links[0]["url"], USER)
    while (notice := await asyncio.to_thread(notices.get, timeout=60)).type != "approval.answered":
        pass
    await agent.resume_on(notice, supervisor)

    assert wiki.written == [(USER.partition("@")[0], "Hello")]
