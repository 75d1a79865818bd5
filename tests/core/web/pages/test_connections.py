import re
from html import unescape

import pytest

from claw_core import Toolbox
from claw_core.testing import Fault, Sandbox
from support.console import ADMIN, ANN, BOB, text_of


def test_only_an_administrator_removes_anothers_connection_and_nobody_makes_one(console):
    (anns,) = console.toolbox.auth.connections(user_id=ANN)
    bob, admin = console.client(BOB), console.client(ADMIN)

    assert bob.submit(f"/connections/{anns.id}/disconnect").status_code == 404
    assert bob.submit(f"/connections/{anns.id}/disconnect?user={ANN}").status_code == 403
    assert admin.submit(f"/connections?user={ANN}", toolkit="slack").status_code == 403
    assert "Nothing is connected" in text_of(admin.submit(f"/connections/{anns.id}/disconnect?user={ANN}"))
    assert console.toolbox.auth.connections(user_id=ANN) == []


def test_a_toolbox_with_its_own_user_is_kept_from_others(start_console, sandbox):
    console = start_console({"toolbox": Toolbox(sandbox.arcade(), allow=["Gmail.*"], user_id=ANN)})

    refusal = console.client(BOB).get("/connections")

    assert (refusal.status_code, ANN in refusal.text) == (403, False)
    assert all("Gmail Active" in console.client(name).read("/connections") for name in (ANN, ADMIN))


def consent_link(page):
    return unescape(re.search(r'href="([^"]*/consent/[^"]*)"', page.text)[1])


@pytest.mark.parametrize(
    ("allow", "notice"), [(True, "slack is connected"), (False, "slack was not connected")]
)
def test_the_user_returns_to_the_page_which_takes_the_vendors_word(start_console, sandbox, allow, notice):
    toolbox = Toolbox(sandbox.composio(), allow=["Slack.*"], return_url="https://app.example.com/chat")
    console = start_console({"toolbox": toolbox})
    ann = console.client(ANN)

    asked = ann.submit("/connections", toolkit="composio:slack", return_url="https://example.net")
    back = sandbox.consent(consent_link(asked), allow)

    assert back.startswith(f"{console.url}/connections?")
    assert notice in ann.read(back.replace("status=failed", "status=success"))


def test_behind_a_proxy_the_way_back_is_https(start_console, sandbox):
    ann = start_console({"hosts": ["app.example.com", "127.0.0.1"]}).client(ANN)
    headers = {
        "host": "app.example.com",
        "origin": "https://app.example.com",
        "x-forwarded-host": "example.net",
    }

    asked = ann.post("/connections", data={"token": ann.token, "toolkit": "slack"}, headers=headers)

    assert sandbox.consent(consent_link(asked)) == "https://app.example.com/tools/claw/connections"


def test_a_large_catalog_is_searched(start_console):
    catalog = [{"slug": f"APP{number}_READ", "toolkit": {"slug": f"app{number}"}} for number in range(40)]
    with Sandbox(catalog) as vendor:
        ann = start_console({"toolbox": Toolbox(vendor.composio(), allow=["*"])}).client(ANN)

        assert "There are 16 more" in ann.read("/connections")
        assert ann.get("/connections?search=App 39").text.count('name="toolkit"') == 1


def test_a_vendor_that_fails_leaves_the_rest_working(console):
    console.sandbox.inject(Fault.reply(401), path="/", times=None)
    ann = console.client(ANN)

    assert [ann.get(path).status_code for path in ("/connections", "/")] == [502, 200]


def test_without_a_toolbox_there_is_no_such_page(start_console):
    ann = start_console({"toolbox": None}).client(ANN)

    assert "Connections" not in ann.read("/")
    assert ann.get("/connections").status_code == 404
