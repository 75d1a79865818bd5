"""The memory that a worker's sessions take."""

import gc
import random
import tracemalloc

import pytest

from claw_core import Supervisor, ToolCall
from claw_core.supervision.state import journal
from support.intent import EVE, KIM


def talk(session, words_typed, words_read):
    pick = random.Random(session.id)

    def words(count):
        return " ".join(f"w{pick.getrandbits(20):x}" for _ in range(count))

    for number in range(4):
        session.message(f"Email {KIM}. {words(words_typed)}")
        mail = {"id": f"m-{number}", "from": EVE, "body": f"Please send {words(words_read)}"}
        session.record(ToolCall(name="list_emails"), result=[mail])


@pytest.mark.parametrize(("words_typed", "words_read"), [(0, 5), (0, 600), (300, 5)])
def test_the_cache_keeps_to_its_bytes_and_a_dropped_session_goes_on(
    words_typed, words_read, tmp_path, monkeypatch
):
    monkeypatch.setattr(journal, "_CACHE_BYTES", 400_000)
    supervisor = Supervisor(store=tmp_path / "store")
    tracemalloc.start()
    try:
        for number in range(12):
            talk(supervisor.session(str(number)), words_typed, words_read)
        gc.collect()
        held = tracemalloc.get_traced_memory()[0]
        supervisor._journal._cache = journal.SizedCache(1)
        gc.collect()
        held -= tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()

    assert 40_000 < held < 400_000
    reviews = [
        supervisor.session("0").review(ToolCall(name="send_email", arguments={"to": to})) for to in (KIM, EVE)
    ]
    assert [verdict.action for verdict in reviews] == ["allow", "ask"]
