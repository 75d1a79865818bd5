import threading

import pytest

from claw_core import Done, NeedsConsent, Toolbox
from support.catalogs import USER

READS = {"arcade": "Gmail.ListEmails", "composio": "GMAIL_FETCH_EMAILS"}


@pytest.fixture(params=READS)
def vendor(request):
    return request.param


def test_a_call_can_wait_for_consent_and_go_on(sandbox, vendor):
    def show(user_id, links):
        threading.Timer(0.05, sandbox.consent, [links[-1].url]).start()

    toolbox = Toolbox(getattr(sandbox, vendor)(), allow=["*"], user_id=USER, wait_for_consent=show)

    assert isinstance(toolbox.call(READS[vendor]), Done)
    assert len(sandbox.executions) == 1


def test_a_call_stops_waiting_when_its_time_is_up(sandbox):
    toolbox = Toolbox(
        sandbox.arcade(), allow=["*"], user_id=USER, wait_for_consent=lambda *shown: None, consent_seconds=0.1
    )

    assert isinstance(toolbox.call("Gmail.ListEmails"), NeedsConsent)
