from claw_core import Toolbox


def test_search_prefers_what_the_user_has_connected(sandbox):
    toolbox = Toolbox(sandbox.arcade(), allow=["*"])
    sandbox.grant("mailer", "gmail")
    sandbox.grant("chatter", "slack")

    firsts = [toolbox.search("send it to Kim", user_id=user)[0].toolkit for user in ("mailer", "chatter")]

    assert firsts == ["Gmail", "Slack"]
