import threading

import pytest

from claw_core import Arcade, Done, Supervisor, Toolbox
from support.catalogs import MAIL, USER, executes
from support.intent import Chat, Model


def on_a_bare_thread(function):
    """A plain thread inherits no context, as those of some frameworks do not."""
    results = []
    thread = threading.Thread(target=lambda: results.append(function()))
    thread.start()
    thread.join()
    return results[0]


def test_a_toolbox_in_use_before_the_cassette_is_recorded_and_replayed_on_any_thread(
    granted, recording, replaying, tmp_path
):
    supervisor = Supervisor(store=tmp_path / "store.db", approver=lambda call, verdict: True)
    toolbox = Toolbox(Arcade(), allow=["Gmail.*"], user_id=USER, supervisor=supervisor)
    toolbox.tools()

    def send():
        return toolbox.call("Gmail.SendEmail", MAIL, call_id="call-1")

    with recording():
        recorded = on_a_bare_thread(send)
    with replaying() as playing:
        replayed = on_a_bare_thread(send)

    assert isinstance(recorded, Done) and replayed == recorded
    playing.assert_called_once("Gmail.SendEmail")
    assert len(executes(granted)) == 1
    # Neither cassette left its claim in the real store, and the real transport is back.
    assert isinstance(send(), Done)
    assert len(executes(granted)) == 2


def test_a_lasting_store_is_hidden_and_comes_back_after_a_failure(recording, tmp_path):
    store = Supervisor(store=tmp_path / "store.db").store
    store.put("group", "key", "before", 60)

    with pytest.raises(KeyboardInterrupt), recording():
        assert store.get("group", "key") is None
        assert store.add("group", "key", "inside", 60, synced=True)
        raise KeyboardInterrupt

    assert store.items("group") == {"key": "before"}
    with recording():
        assert store.items("group") == {}


def test_a_replay_takes_the_intent_model_s_answers_from_the_cassette(recording, replaying):
    def converse(model):
        return Chat(model).user("k jot it").ran().allows("update_event")

    with recording():
        assert converse(Model("yes", "jot it"))
    unused = Model("no")
    with replaying():
        assert converse(unused)

    assert unused.prompts == []
