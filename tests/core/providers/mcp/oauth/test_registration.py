import pytest
from starlette.responses import JSONResponse

from claw_core import ClawError, Done
from support.oauth_server import account, minutes_later, quiet, statuses

pytestmark = quiet


SECRET = "the:client/secret+1"
# The test's issuer knows this client already, so nobody fetches the document.
DOCUMENT = "https://app.example.com/client.json"


def connects_and_refreshes(wiki, toolbox):
    wiki.connect(toolbox)
    with minutes_later(60):
        return account(toolbox) == Done("ann") and wiki.issuer.counts["refreshes"] == 1


@pytest.mark.parametrize("method", ["none", "client_secret_basic", "client_secret_post"])
@pytest.mark.parametrize("is_registered", [True, False])
def test_a_client_proves_itself_as_the_issuer_wants(wiki, method, is_registered):
    wiki.auth.changes[wiki.METADATA] = {"token_endpoint_auth_methods_supported": ["private_key_jwt", method]}
    secret, options = None if method == "none" else SECRET, {}
    if is_registered:
        wiki.issuer.add_client("ours", client_secret=secret, token_endpoint_auth_method=method)
        options = {"client_id": "ours", "client_secret": secret, "issuer": wiki.issuer.url}

    assert connects_and_refreshes(wiki, wiki.toolbox(**options))
    assert [client.token_endpoint_auth_method for client in wiki.issuer.clients.values()] == [method]


@pytest.mark.parametrize("is_supported", [True, False])
def test_a_metadata_document_is_used_where_the_issuer_takes_one(wiki, is_supported):
    wiki.auth.changes[wiki.METADATA] = {"client_id_metadata_document_supported": is_supported}
    wiki.issuer.add_client(DOCUMENT)

    assert connects_and_refreshes(wiki, wiki.toolbox(client_metadata_url=DOCUMENT))
    assert len(wiki.auth.sent_to("/register")) == (0 if is_supported else 1)


def test_a_wrong_client_secret_costs_no_grant(wiki, tmp_path):
    wiki.issuer.add_client("ours", client_secret=SECRET, token_endpoint_auth_method="client_secret_basic")
    options = {"store": tmp_path / "store", "client_id": "ours", "issuer": wiki.issuer.url}
    right = wiki.connect(wiki.toolbox(client_secret=SECRET, **options))
    wrong = wiki.toolbox(client_secret="mistyped", **options)
    wrong.tools()

    with minutes_later(61):
        assert "invalid_client" in account(wrong).message
        assert (statuses(right), account(right)) == (["active"], Done("ann"))


def test_an_issuer_that_takes_no_registration_says_what_to_do(wiki):
    wiki.auth.answers["/register"] = lambda _: JSONResponse({"error": "access_denied"}, 403)
    with pytest.raises(ClawError, match=r"access_denied.*client_id"):
        wiki.connect(wiki.toolbox())

    wiki.auth.changes[wiki.METADATA] = {"registration_endpoint": None}
    with pytest.raises(ClawError, match=r"redirect URL http.*client_id"):
        wiki.connect(wiki.toolbox())
