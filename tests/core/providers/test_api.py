import gc

from claw_core import Done, Toolbox
from support.catalogs import USER


def test_a_call_does_not_pause_the_garbage_collector(granted, monkeypatch):
    toolbox = Toolbox(granted.arcade(), allow=["Gmail.*"], user_id=USER)
    pauses = []
    monkeypatch.setattr(gc, "disable", lambda: pauses.append("paused"))
    toolbox.tools()
    assert pauses
    pauses.clear()

    assert isinstance(toolbox.call("Gmail.ListEmails"), Done)
    assert pauses == []
