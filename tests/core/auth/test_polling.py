import heapq
from itertools import pairwise
from types import SimpleNamespace

import pytest

from claw_core import ConsentLink
from claw_core.auth import consent
from claw_core.auth.consent import Consents


@pytest.fixture
def polls_of(monkeypatch):
    """Runs some users' waits side by side on a made-up clock, and gives the time of each poll."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(consent, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def polls_of(users, seconds):
        clock.now, polls = 0.0, []

        def consent_state(consent_id, hold):
            polls.append(clock.now)
            yield from ()
            return "pending"

        provider = SimpleNamespace(api=SimpleNamespace(identity="project"), consent_state=consent_state)
        due = [
            (0.0, n, Consents(None, provider, str(n)).poll([ConsentLink("")], seconds)) for n in range(users)
        ]
        while due:
            clock.now, number, wait = heapq.heappop(due)
            if sleep := next(wait, None):
                heapq.heappush(due, (clock.now + sleep.seconds, number, wait))
        return polls

    return polls_of


def test_a_lone_wait_starts_quick_and_slows_down_and_looks_once_more_at_its_end(polls_of):
    polls_of(500, 60)  # Waits that have ended slow nobody.

    polls = polls_of(1, 300)

    gaps = [later - earlier for earlier, later in pairwise(polls)]
    assert (gaps[0], max(gaps), polls[-1]) == pytest.approx((1, 5, 300))


@pytest.mark.parametrize("users", [34, 200, 1_000])
def test_any_number_of_waits_keep_to_a_tenth_of_composios_smallest_plan(polls_of, users):
    # The first two rounds start before all the waits have, and the last is at the deadline.
    assert len(polls_of(users, 600)) <= 200 * 10 + 3 * users
