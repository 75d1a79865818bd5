import re

import pytest

from claw_core import Supervisor
from claw_core.web import create_app
from support.console import ANN, BOB, Person, served, viewer_of

ROUTES = [
    (method, re.sub(r"{\w+}", "x", route.path))
    for route in create_app(Supervisor(store="memory"), viewer=viewer_of).routes
    for method in route.methods - {"HEAD"}
    if not route.path.startswith("/static/")
]
CHANGES = [(method, path) for method, path in ROUTES if method != "GET"]


def test_every_route_needs_a_viewer_and_has_the_security_headers(start_console):
    nobody = start_console({"sign_in_url": "/login"}).client(None)

    for method, path in ROUTES:
        reply = nobody.request(method, path)
        assert reply.status_code == 401, path
        assert "frame-ancestors 'none'" in reply.headers["content-security-policy"]
        assert "unsafe" not in reply.headers["content-security-policy"]
        assert reply.headers["cache-control"] == "no-store"
    assert 'href="/login"' in nobody.get("/").text


def test_no_route_takes_a_change_from_another_site(console):
    ann = console.client(ANN)
    token = ann.token
    elsewhere = [
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site", "origin": console.origin},
        {"origin": "https://example.net"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1"},
    ]

    for headers in elsewhere:
        for method, path in CHANGES:
            reply = ann.request(method, path, data={"token": token}, headers=headers)
            assert (reply.status_code, "another site" in reply.text) == (403, True), (path, headers)


def test_no_form_is_taken_without_its_viewers_own_token(console):
    ann = console.client(ANN)

    for token in ("", "é", console.client(BOB).token):
        for method, path in CHANGES:
            if method == "POST":
                expected = 415 if path.startswith("/api/") else 403
                assert ann.post(path, data={"token": token}).status_code == expected, path


def test_another_worker_takes_the_token(start_console, tmp_path):
    first, second = (start_console(store=tmp_path / "store") for _ in range(2))
    (held,) = first.trash(1)

    form = {"token": first.client(ANN).token, "id": held, "action": "approve"}
    second.client(ANN).post("/answer", data=form, headers={"origin": second.origin})

    assert first.state(held) == "approved"


def test_a_listed_origin_may_use_the_api(start_console):
    console = start_console({"origins": ["https://App.example.com/"]})
    headers = {"origin": "https://app.example.com", "sec-fetch-site": "same-site"}

    reply = console.client(ANN).post(
        "/api/approvals/approve", json={"ids": console.trash(1)}, headers=headers
    )

    assert reply.status_code == 200


@pytest.mark.parametrize(
    ("options", "accepted", "refused"),
    [
        (
            {},
            ["localhost", "LOCALHOST:80", "[::1]:9"],
            ["example.net", "localhost.example.net", "a@localhost"],
        ),
        (
            {"hosts": [" App.example.com:8443", "*.example.org"]},
            ["app.example.com", "a.example.org:1"],
            ["localhost", "example.org", "notexample.org", "example.net/.example.org"],
        ),
    ],
)
def test_only_the_consoles_own_host_names_are_served(options, accepted, refused):
    """Each request goes to the test's own server. Only its Host header differs."""
    app = create_app(Supervisor(store="memory"), viewer=viewer_of, **options)

    with served(app) as origin, Person(origin, ANN) as ann:
        statuses = {host: ann.get("/", headers={"host": host}).status_code for host in accepted + refused}

    assert statuses == dict.fromkeys(accepted, 200) | dict.fromkeys(refused, 400)


def test_a_large_body_is_refused_though_it_gives_no_length(console):
    chunks = (b" " * 65_536 for _ in range(17))

    reply = console.client(ANN).post("/api/approvals/approve", content=chunks)

    assert (reply.status_code, reply.json()["error"]["code"]) == (413, "too_large")
