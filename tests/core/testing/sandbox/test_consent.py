import arcadepy
import composio_client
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


BACK, VERIFIER = "https://app.example.com/chat?thread=7#end", "https://app.example.com/verify?tenant=1"


def press(http, url, answer="allow", **fields):
    return http.post(url, data={"answer": answer, **fields}).headers.get("location")


def secret_in(location, name):
    assert location.startswith(f"{VERIFIER}&{name}=")
    return location.rpartition("=")[2]


def test_arcade_sends_the_browser_to_the_next_uri(http, arcade):
    asked = arcade.auth.authorize(auth_requirement={"provider_id": "slack"}, user_id=USER, next_uri=BACK)

    assert press(http, asked.url) == BACK


@pytest.mark.parametrize(("answer", "status"), [("allow", "success"), ("deny", "failed")])
def test_composio_adds_to_the_query_of_the_callback_url(sandbox, http, composio, answer, status):
    link = composio.link.create(auth_config_id=sandbox.auth_config("slack"), user_id=USER, callback_url=BACK)

    added = f"&status={status}&connected_account_id={link.connected_account_id}"
    assert press(http, link.redirect_url, answer) == BACK.replace("#", f"{added}#")


def test_arcades_verifier_confirms_only_the_links_user(sandbox, http, arcade):
    sandbox.verifier_url = VERIFIER
    forwarded, own = (
        arcade.tools.authorize(tool_name="Gmail.SendEmail", user_id=USER, next_uri=BACK) for _ in range(2)
    )
    flow_ids = [secret_in(press(http, asked.url), "flow_id") for asked in (forwarded, own)]
    assert arcade.auth.status(id=own.id).status == "pending"

    with pytest.raises(arcadepy.BadRequestError, match="user_mismatch"):
        arcade.auth.confirm_user(flow_id=flow_ids[0], user_id="victim")
    confirmed = arcade.auth.confirm_user(flow_id=flow_ids[1], user_id=USER)

    assert confirmed.next_uri == BACK
    assert [arcade.auth.status(id=id).status for id in (forwarded.id, confirmed.auth_id)] == [
        "failed",
        "completed",
    ]
    with pytest.raises(arcadepy.BadRequestError, match="flow_not_found"):
        arcade.auth.confirm_user(flow_id=flow_ids[1], user_id=USER)


def test_composios_verifier_confirms_only_the_links_user(sandbox, http, composio):
    sandbox.verifier_url, accounts = VERIFIER, composio.connected_accounts
    links = [
        composio.link.create(auth_config_id=sandbox.auth_config("slack"), user_id=USER) for _ in range(2)
    ]
    forwarded, own = (secret_in(press(http, link.redirect_url), "session_uri") for link in links)
    assert accounts.retrieve(links[1].connected_account_id).status == "INITIATED"

    with pytest.raises(composio_client.BadRequestError):
        accounts.complete_auth(session_uri=forwarded, user_id="victim")
    completed = accounts.complete_auth(session_uri=own, user_id=USER)

    assert (completed.connected_account_id, completed.toolkit_slug) == (
        links[1].connected_account_id,
        "slack",
    )
    assert [accounts.retrieve(link.connected_account_id).status for link in links] == ["FAILED", "ACTIVE"]
    for spent in (forwarded, own):
        with pytest.raises(composio_client.NotFoundError):
            accounts.complete_auth(session_uri=spent, user_id=USER)
