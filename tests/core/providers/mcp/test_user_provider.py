import pytest
from starlette.responses import JSONResponse

from claw_core import ClawError, ClawWarning, Done, Failed, Mcp, NeedsConsent, Supervisor, Toolbox, acting_as
from support.console import ANN, BOB
from support.oauth_server import account, quiet

pytestmark = quiet


def test_every_worker_has_the_tools_once_the_listing_user_has_connected(wiki, tmp_path):
    first, second = wiki.toolbox(tmp_path / "store"), wiki.toolbox(tmp_path / "store")
    with pytest.warns(ClawWarning, match=f"claw mcp login wiki --user {ANN}`") as warned:
        assert first.tools() == []
    assert len(warned) == 1

    wiki.connect(second, BOB)
    assert first.tools() == []
    assert "not listed until" in account(first, BOB).message
    wiki.connect(second, ANN)

    assert len(first.tools()) == 3
    assert account(first, BOB) == Done("bob")


def test_whoever_happens_to_call_is_not_the_listing_user(wiki):
    toolbox = wiki.connect(wiki.toolbox(list_as=None), BOB)

    with acting_as(BOB), pytest.warns(ClawWarning, match="list_as"):
        toolbox.refresh()

    assert toolbox.tools() == []


def test_a_first_call_asks_for_consent_before_any_tool_is_known(wiki):
    supervisor, server = Supervisor(store="memory"), wiki.provider(list_as=None)
    asked = account(Toolbox(server, user_id=ANN, supervisor=supervisor))
    toolbox = Toolbox(
        server,
        allow=["wiki.get_*"],
        user_id=ANN,
        supervisor=supervisor,
        wait_for_consent=lambda user_id, links: wiki.finish(toolbox, links[0]),
    )

    assert (type(asked), len(asked.links)) == (NeedsConsent, 1)
    assert account(toolbox) == Done("ann")


def test_each_users_own_toolbox_has_only_their_listing(wiki, tmp_path, home):
    supervisor, server = Supervisor(store=tmp_path / "store"), wiki.provider(list_as=None)

    def tools_of(user):
        return len(Toolbox(server, user_id=user, supervisor=supervisor).tools())

    anns = wiki.connect(Toolbox(server, user_id=ANN, supervisor=supervisor))
    assert (tools_of(ANN), tools_of(BOB)) == (3, 0)
    anns.auth.revoke(anns.auth.connections()[0].id)
    assert (tools_of(ANN), tools_of(BOB)) == (3, 0)
    supervisor.forget(ANN)
    assert tools_of(ANN) == 0
    assert not (home / "cache").exists()


def test_a_server_that_lists_openly_needs_no_listing_user(wiki):
    token = wiki.static_token("guest")

    async def as_guest(scope, receive, send):
        headers = [*scope["headers"], (b"authorization", f"Bearer {token}".encode())]
        await wiki.front.app({**scope, "headers": headers}, receive, send)

    wiki.front.answers["/mcp"] = lambda sent: None if "authorization" in sent["headers"] else as_guest
    toolbox = wiki.toolbox(list_as=None)

    wiki.finish(toolbox, account(toolbox, BOB).links[0], BOB)
    assert account(toolbox, BOB) == Done("bob")


def test_a_listing_that_is_forbidden_to_a_connected_user_says_so(wiki, tmp_path):
    wiki.connect(wiki.toolbox(tmp_path / "store"))
    toolbox = wiki.toolbox(tmp_path / "store")
    wiki.front.answers["/mcp"] = lambda _: JSONResponse({}, 403)

    with pytest.raises(ClawError, match="HTTP 403"):
        toolbox.tools()


def test_a_gateway_gets_the_key_and_each_users_id(wiki, write, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", wiki.static_token("app"))
    table = 'token = "${GATEWAY_KEY}"\nuser_headers = { Arcade-User-ID = "{user_id}" }\nlist_as = "ops"'
    path = write("gateway.toml", f'[mcp.wiki]\nurl = "{wiki.url}"\n{table}')
    toolbox = Toolbox.from_config(path)

    with toolbox.providers[0]:
        assert [account(toolbox, user) for user in (ANN, BOB)] == [Done("app")] * 2
        for stray in (f" {ANN}", "ann\r\nX-Admin: 1", "zoë"):
            with pytest.raises(ClawError, match="cannot be sent"):
                account(toolbox, stray)

    users = [sent["headers"]["arcade-user-id"] for sent in wiki.front.requests]
    assert list(dict.fromkeys(users)) == ["ops", ANN, BOB]


def test_a_function_gives_each_user_their_own_key(wiki):
    keys = {user: wiki.static_token(user) for user in (ANN, BOB)}

    async def headers_of(user_id):
        return {"Authorization": f"Bearer {keys[user_id]}"} if user_id in keys else {}

    toolbox = wiki.toolbox(oauth=False, redirect_url=None, user_headers=headers_of)

    assert [account(toolbox, ANN), account(toolbox, BOB)] == [Done(ANN), Done(BOB)]
    assert keys[BOB] not in toolbox.call("wiki.get_echo", user_id=BOB).value
    keys[BOB] = "a-key-that-is-wrong"
    assert isinstance(account(toolbox, BOB), Failed)
    with pytest.raises(ClawError, match="gave no header"):
        account(toolbox, "carol")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"oauth": "yes"}, "True or False"),
        ({"client_id": "ours"}, "Set oauth"),
        ({"list_as": ANN}, "goes with oauth"),
        ({"oauth": True, "list_as": " "}, "user's id"),
        ({"oauth": True, "token": "a-token"}, "one only"),
        ({"oauth": True, "url": None, "command": "server"}, "Only a url"),
        ({"oauth": True, "redirect_url": "http://app.example.com/back"}, "must start with https"),
        ({"oauth": True, "client_id": "ours", "client_secret": "secret"}, "issuer"),
        ({"oauth": True, "client_metadata_url": "https://app.example.com"}, "have a path"),
        ({"oauth": True, "scopes": [1]}, "list of names"),
        ({"user_headers": {"X-User": "ann"}}, "must hold {user_id}"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ClawError, match=message):
        Mcp("wiki", **{"url": "https://wiki.example.com/mcp", **options})
