import pytest

from claw_core import ClawError, Toolbox
from claw_core.testing import Fault
from support.catalogs import USER

INVALID = Fault.reply(
    401, {"error": {"slug": "APIKey_InvalidAPIKey", "message": "Invalid API key: ak_**1234"}}
)
INSUFFICIENT = Fault.reply(403, {"error": {"slug": "APIKey_InsufficientPermissions", "message": "Denied."}})


@pytest.mark.parametrize("fault", [INVALID, INSUFFICIENT], ids=["401", "403"])
@pytest.mark.parametrize(
    ("path", "permission"),
    [
        ("/tools/execute", 'write access to "Tool execution"'),
        ("/auth_configs", 'read access to "Auth configs"'),
        ("/connected_accounts/link", 'write access to "Connected accounts"'),
    ],
)
def test_a_scoped_key_is_told_which_permission_it_lacks(sandbox, fault, path, permission):
    sandbox.inject(fault, path)

    outcome = Toolbox(sandbox.composio(), allow=["Gmail.*"]).call("GMAIL_FETCH_EMAILS", user_id=USER)

    assert permission in outcome.message
    assert "1234" not in outcome.message


def test_a_wrong_key_is_still_named_as_a_cause(sandbox):
    with pytest.raises(ClawError, match=r'key is wrong.*read access to "Tools".*COMPOSIO_API_KEY'):
        Toolbox(sandbox.composio(api_key="ak_wrong"), allow=["Gmail.*"]).tools()
