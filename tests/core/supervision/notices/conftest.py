import time
from itertools import count

import pytest

from claw_core import Approval, Tier, flush_notices
from claw_core.supervision.notices import endpoint
from claw_core.supervision.notices.notice import approval_notice
from support.receiver import Receiver


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(endpoint, "RETRY_WAITS", (0.001,) * len(endpoint.RETRY_WAITS))
    yield
    assert flush_notices()


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture(scope="session")
def approval():
    numbers = count()

    def approval(summary="Delete the page", **fields):
        now = time.time()
        usual = {
            "user_id": "ann",
            "session_id": "chat",
            "tool": "delete_page",
            "arguments": {},
            "reasons": [],
        }
        times = {"created": now, "expires": now + 60}
        return Approval(
            f"ap_{next(numbers):04}", tier=Tier.DESTRUCTIVE, summary=summary, **usual | times | fields
        )

    return approval


@pytest.fixture(scope="session")
def notice(approval):
    def notice(*summaries, console_url="https://app.example/claw", **fields):
        return approval_notice([approval(text, **fields) for text in summaries or ["Delete it"]], console_url)

    return notice
