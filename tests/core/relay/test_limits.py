import time

from claw_core.relay import Message
from claw_core.relay.limits import Limits


def test_many_ids_do_not_get_round_the_limits():
    limits = Limits(max_hops=8, per_minute=5, per_day=2)

    refusals = [limits.admit(Message("", f"peer-{number}", "Hi.", ts=1))[1] for number in range(21)]

    assert refusals[:20] == [None] * 20
    assert "20 messages in one day" in refusals[20]
    assert limits.admit(Message("", "peer-0", "Hi.", ts=86_402_000))[1] is None


def test_tasks_that_wait_keep_to_the_rate_limit():
    limits, now = Limits(max_hops=8, per_minute=2, per_day=500), (time.time() + 60) * 1000

    admitted = [limits.admit(Message("", "ann", "Go.", ts=now), can_wait=True) for _ in range(5)]

    assert [(each.refusal, round(each.delay)) for each in admitted] == [
        (None, s) for s in (0, 0, 60, 60, 120)
    ]
