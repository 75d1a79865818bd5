import pytest

from claw_core.errors import ClawError

USER = "user@example.com"


@pytest.fixture
def pending(arcade):
    return arcade.tools.authorize(tool_name="Gmail.SendEmail", user_id=USER)


def test_the_page_shows_the_request_and_grants_nothing(http, arcade, pending):
    page = http.get(pending.url)
    assert page.headers["content-type"] == "text/html; charset=utf-8"
    for shown in (USER, "Gmail", "gmail.send", ">Allow<", ">Deny<"):
        assert shown in page.text
    assert arcade.auth.status(id=pending.id).status == "pending"


@pytest.mark.parametrize(
    ("first", "second", "status"), [("allow", "deny", "completed"), ("deny", "allow", "failed")]
)
def test_the_first_button_pressed_decides(http, arcade, pending, first, second, status):
    for answer in (first, second):
        http.post(pending.url, data={"answer": answer})
        assert arcade.auth.status(id=pending.id).status == status


def test_composio_links_lead_to_the_page_too(sandbox, http, composio):
    link = composio.link.create(auth_config_id=sandbox.auth_config("slack"), user_id=USER)
    assert "chat:write" in http.get(link.redirect_url).text
    assert "Access allowed" in http.post(link.redirect_url, data={"answer": "allow"}).text
    assert composio.connected_accounts.retrieve(link.connected_account_id).status == "ACTIVE"


def test_text_stays_text(sandbox, http, arcade):
    authorization = {"provider_id": "p", "oauth2": {"scopes": ["<i>scope"]}}
    sandbox.serve([{"qualified_name": "<i>kit.Tool", "requirements": {"authorization": authorization}}])
    page = http.get(arcade.tools.authorize(tool_name="<i>kit.Tool", user_id="<i>{user}").url).text
    assert "<i>" not in page
    for text in ("scope", "kit", "{user}"):
        assert f"&lt;i&gt;{text}" in page


def test_links_that_cannot_be_answered_say_so(sandbox, http, pending):
    assert http.post(pending.url).status_code == 400
    assert http.get(pending.url + "x").status_code == 404
    with pytest.raises(ClawError, match="not a consent link"):
        sandbox.consent(pending.url + "x")
    sandbox.expire(USER)
    assert http.post(pending.url, data={"answer": "allow"}).status_code == 410
    with pytest.raises(ClawError, match="already expired"):
        sandbox.consent(pending.url)
