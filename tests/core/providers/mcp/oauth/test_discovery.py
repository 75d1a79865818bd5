import httpx
import pytest
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from claw_core import ClawError, Done, Failed, Mcp, Toolbox
from support.console import ANN, BOB
from support.oauth_server import account, minutes_later, quiet

pytestmark = quiet


def link(wiki, **options):
    return httpx.URL(wiki.toolbox(**options).auth.login_toolkit("wiki", user_id=ANN).link.url)


def move(front, old, new):
    async def moved(scope, receive, send):
        await front.app({**scope, "path": old}, receive, send)

    front.answers |= {old: lambda _: HTMLResponse("<h1>Welcome</h1>"), new: lambda _: moved}


def challenge(wiki, text):
    wiki.front.answers["/mcp"] = lambda _: Response(None, 401, {"www-authenticate": text})


def test_the_challenge_names_the_metadata_and_the_scopes(wiki):
    move(wiki.front, wiki.RESOURCE, "/about")
    challenge(wiki, f'Bearer scope="pages:read", resource_metadata="{httpx.URL(wiki.url).join("/about")}"')

    assert link(wiki).params["scope"] == "pages:read"
    assert link(wiki, scopes=["a b", "c"]).params["scope"] == "a b c"
    assert "scope" not in link(wiki, scopes=[]).params


def test_the_well_known_addresses_are_tried_in_turn(wiki):
    challenge(wiki, "Bearer")
    move(wiki.front, wiki.RESOURCE, "/.well-known/oauth-protected-resource")
    move(wiki.auth, wiki.METADATA, "/.well-known/openid-configuration")

    assert str(link(wiki)).startswith(f"{wiki.issuer.url}/authorize?")


def test_an_older_server_with_no_resource_metadata_is_not_asked_for_every_scope(wiki):
    wiki.front.answers[wiki.RESOURCE] = lambda _: Response(None, 404)
    wiki.auth.changes[wiki.METADATA] = {"scopes_supported": ["admin", "read"]}

    assert "scope" not in link(wiki, issuer=wiki.issuer.url).params
    with pytest.raises(ClawError, match="no OAuth metadata"):
        link(wiki)


@pytest.mark.parametrize(
    ("document", "change", "message"),
    [
        ("RESOURCE", {"resource": "https://other.example.com/mcp"}, "meant for another address"),
        ("METADATA", {"issuer": "https://other.example.com"}, "another issuer"),
        ("METADATA", {"code_challenge_methods_supported": None}, "PKCE"),
        ("METADATA", {"code_challenge_methods_supported": ["plain"]}, "PKCE"),
        ("METADATA", {"authorization_endpoint": "javascript:alert(1)"}, "no OAuth metadata"),
        ("METADATA", {"padding": "x" * 2**20}, "over 1 MiB"),
    ],
)
def test_unsafe_metadata_gives_no_link(wiki, document, change, message):
    (wiki.front if document == "RESOURCE" else wiki.auth).changes[getattr(wiki, document)] = change

    with pytest.raises(ClawError, match=message):
        link(wiki)
    assert wiki.auth.sent_to("/register") == []


def test_only_the_named_issuer_is_used(wiki):
    with pytest.raises(ClawError, match="Check the option issuer"):
        link(wiki, issuer=f"{wiki.issuer.url}/tenant")

    assert wiki.auth.requests == []


@pytest.mark.parametrize("path", ["/.well-known/oauth-authorization-server", "/register", "/token"])
def test_no_redirect_is_followed(wiki, path):
    wiki.auth.answers[path] = lambda _: RedirectResponse(f"{wiki.issuer.url}/elsewhere", 307)

    with pytest.raises(ClawError, match=r"redirect|307"):
        wiki.connect(wiki.toolbox())
    assert wiki.auth.sent_to("/elsewhere") == []


def test_the_servers_headers_go_to_nobody_else(wiki):
    assert account(wiki.connect(wiki.toolbox(headers={"X-Tenant": "acme"}))) == Done("ann")

    assert all("x-tenant" in sent["headers"] for sent in wiki.front.sent_to("/mcp"))
    assert not any("x-tenant" in sent["headers"] for sent in wiki.auth.requests)


def test_later_metadata_cannot_draw_a_refresh_token_elsewhere(wiki):
    toolbox = wiki.connect(wiki.toolbox())
    wiki.auth.changes[wiki.METADATA] = {"token_endpoint": f"{wiki.issuer.url}/elsewhere"}
    wiki.auth.answers["/elsewhere"] = lambda _: JSONResponse({})

    with minutes_later(60):
        assert account(toolbox) == Done("ann")
    assert wiki.auth.sent_to("/elsewhere") == []


def test_a_final_slash_that_the_server_redirects_does_no_harm(wiki):
    wiki.url += "/"

    assert account(wiki.connect(wiki.toolbox())) == Done("ann")


def test_a_redirect_to_another_origin_gets_no_header_and_leaves_no_doubt(wiki):
    toolbox = wiki.connect(wiki.toolbox(headers={"X-Tenant": "acme"}))
    assert account(toolbox) == Done("ann")
    wiki.front.answers["/mcp"] = lambda _: RedirectResponse(f"{wiki.issuer.url}/elsewhere", 307)

    outcome = toolbox.call("wiki.create_page", {"text": "Hello."}, user_id=ANN)
    toolbox.auth.login_toolkit("wiki", user_id=BOB)

    assert isinstance(outcome, Failed) and f"redirects to {wiki.issuer.url}." in outcome.message
    assert wiki.auth.sent_to("/elsewhere") == []


def test_a_server_that_was_added_without_oauth_says_how_to_sign_in(wiki):
    with Mcp("wiki", wiki.url) as server, pytest.raises(ClawError, match="set oauth to true"):
        Toolbox(server, user_id=ANN).tools()
