"""Errors that come as an HTTP status, as from a proxy before the server."""

import pytest
from starlette.responses import JSONResponse, Response

from claw_core import ClawError, Done, Failed, Toolbox, Unconfirmed
from support.catalogs import USER
from support.oauth_server import quiet

pytestmark = quiet


def box(wiki, retries=0):
    options = {"oauth": False, "redirect_url": None, "list_as": None, "retries": retries}
    return Toolbox(wiki.provider(token=wiki.static_token("ann"), **options), user_id=USER)


def answer(wiki, text, response):
    """Gives the list to which each request that holds this text is added."""
    seen = []

    def respond(request):
        if text.encode() not in request["body"]:
            return None
        seen.append(request)
        return response

    wiki.front.answers["/mcp"] = respond
    return seen


@pytest.mark.parametrize(
    ("status", "kind"),
    [(400, Failed), (404, Failed), (413, Failed), (408, Unconfirmed), (500, Unconfirmed), (502, Unconfirmed)],
)
def test_a_write_is_judged_by_a_plain_status_and_sent_once(wiki, status, kind):
    toolbox, seen = box(wiki, retries=2), answer(wiki, "tools/call", Response("Oops.", status))

    outcome = toolbox.call("wiki.create_page", {"text": "a"})

    assert (type(outcome), len(seen)) == (kind, 1) and f"HTTP {status}" in outcome.message
    wiki.front.answers.clear()
    assert toolbox.call("wiki.get_account") == Done("ann")


def test_a_read_is_tried_again_after_a_500(wiki, waits):
    toolbox, seen = box(wiki, retries=2), answer(wiki, "tools/call", JSONResponse({"error": "Oops."}, 500))

    assert "HTTP 500" in toolbox.call("wiki.get_account").message and len(seen) == 3


@pytest.mark.parametrize(
    ("status", "kind", "said"), [(500, Unconfirmed, "No disk."), (413, Failed, "HTTP 413")]
)
def test_an_error_in_the_protocols_own_form(wiki, status, kind, said):
    error = {"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": "No disk."}}
    answer(wiki, "tools/call", JSONResponse(error, status))

    outcome = box(wiki).call("wiki.create_page", {"text": "a"})

    assert isinstance(outcome, kind) and said in outcome.message


def test_a_server_that_cannot_start_a_session_gives_its_status(wiki):
    answer(wiki, "", Response("Oops.", 500))

    with pytest.raises(ClawError, match="HTTP 500"):
        box(wiki).tools()


@pytest.mark.parametrize("status", [400, 500])
def test_an_older_server_may_fail_at_the_question_for_its_version(wiki, status):
    answer(wiki, "server/discover", Response("Oops.", status))

    assert box(wiki).call("wiki.get_account") == Done("ann")
