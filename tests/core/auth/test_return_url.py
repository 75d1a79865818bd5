import json

import pytest

from claw_core import ClawError, Done, NeedsConsent, Supervisor, Toolbox
from claw_core.adapter import Run, discovery_tools
from claw_core.testing import Fault
from support.catalogs import USER

READS = {"arcade": "Gmail.ListEmails", "composio": "GMAIL_FETCH_EMAILS"}
CHAT, SETTINGS = "https://app.example.com/chat?thread=7", "https://app.example.com/settings"


@pytest.fixture(params=READS)
def vendor(request):
    return request.param


@pytest.fixture
def toolbox(sandbox, vendor):
    return Toolbox(getattr(sandbox, vendor)(), allow=["Gmail.*"], user_id=USER, return_url=CHAT)


def test_every_link_that_a_call_starts_leads_to_the_default(sandbox, toolbox, vendor):
    for link in toolbox.call(READS[vendor]).links:
        assert sandbox.consent(link).startswith(CHAT)


def test_the_model_and_the_chat_get_the_default_and_cannot_name_another(sandbox, toolbox):
    authorize = next(tool for tool in discovery_tools(toolbox) if "authorize" in tool.spec.name)

    authorize.call(Run(), {"name": "gmail", "return_url": "https://example.net/"}, "1")
    link = authorize.call(Run(), {"name": "gmail"}, "2").value["link"]

    assert link in toolbox.command("/claw connect gmail")
    assert sandbox.consent(link).startswith(CHAT)
    assert "example.net" not in json.dumps([request.body for request in sandbox.requests])


async def test_a_pending_link_is_reused_only_for_the_same_address(sandbox, toolbox, vendor):
    auth = toolbox.auth
    default, own = auth.login_toolkit("gmail"), auth.login_toolkit("gmail", return_url=f" {SETTINGS}\n")

    assert own.link != default.link
    assert (await auth.alogin_toolkit("gmail", return_url=SETTINGS)).link == own.link
    assert auth.login_toolkit("gmail").link == default.link
    for_tool = await auth.alogin(READS[vendor], return_url=SETTINGS)
    assert auth.login(READS[vendor], return_url=SETTINGS).link == for_tool.link
    assert sandbox.consent(for_tool.link).startswith(SETTINGS)


def test_a_call_finds_the_account_that_a_link_to_another_address_made(sandbox):
    toolbox = Toolbox(sandbox.composio(), allow=["Gmail.*"], user_id=USER, return_url=CHAT)
    sandbox.grant(USER, "gmail")
    sandbox.revoke(USER)
    sandbox.consent(toolbox.call(READS["composio"]).links[0])
    toolbox.auth.use(toolbox.auth.connections()[0].id)
    toolbox.auth.revoke(toolbox.auth.connections()[0].id)
    assert isinstance(toolbox.call(READS["composio"]), NeedsConsent)

    login = toolbox.auth.login_toolkit("gmail", another=True, return_url=SETTINGS)
    sandbox.consent(login.link)
    # Composio may go on choosing the account that was revoked.
    refusal = {"successful": False, "error": "No.", "data": {"status_code": 401}}
    sandbox.inject(Fault.reply(200, refusal))

    assert isinstance(toolbox.call(READS["composio"]), Done)
    assert sandbox.requests[-1].body["connected_account_id"] == login.link.consent_id


def test_forget_erases_the_address(sandbox, vendor, tmp_path):
    supervisor = Supervisor(store=tmp_path / "claw.db")
    toolbox = Toolbox(getattr(sandbox, vendor)(), allow=["Gmail.*"], supervisor=supervisor)

    def is_stored():
        return any(SETTINGS.encode() in path.read_bytes() for path in tmp_path.glob("claw.db*"))

    toolbox.auth.login_toolkit("gmail", user_id=USER, return_url=SETTINGS)
    assert is_stored()
    supervisor.forget(USER)
    assert not is_stored()


@pytest.mark.parametrize(
    "url",
    [
        "",
        "/chat",
        "//example.net",
        "app.example.com",
        "javascript:alert(1)",
        "https://",
        "https://app.example.com@example.net/",
        "https://app.example.com\\.example.net/",
        "https://app.example.com/\r\nset-cookie:a=b",
        "https://app.example.com/\x00",
        "https://app.example.com:port/",
        "https://[oops/",
        "https://app.example.com/" + "a" * 2_000,
        7,
    ],
    ids=lambda url: repr(url)[:40],
)
def test_what_is_not_a_whole_web_address_is_refused(sandbox, url):
    with pytest.raises(ClawError, match="return_url"):
        Toolbox(sandbox.arcade(), return_url=url)
    with pytest.raises(ClawError, match="return_url"):
        Toolbox(sandbox.arcade(), allow=["Gmail.*"]).auth.login_toolkit("gmail", user_id=USER, return_url=url)
    assert all(request.method == "GET" for request in sandbox.requests)
