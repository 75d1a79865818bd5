"""The guard in the client. Names are looked up in a table, and only the tests' own servers can be reached."""

import json
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest
from starlette.responses import Response

from claw_core import ClawError, Mcp, Toolbox
from claw_core.providers.http import HttpReply
from claw_core.providers.mcp.oauth import guard, http
from support.console import ANN
from support.oauth_server import quiet

pytestmark = quiet


@pytest.fixture
def client(monkeypatch):
    for name in ("https_proxy", "HTTPS_PROXY"):
        monkeypatch.delenv(name, raising=False)
    return http.GuardedHttp("MCP server wiki", guard.AddressGuard(httpx.URL("https://mcp.example.com/mcp")))


def test_a_public_server_cannot_name_this_machine(wiki, client):
    with pytest.raises(ClawError, match="on this machine"):
        client.send("GET", wiki.issuer.url + wiki.METADATA)

    assert wiki.auth.requests == []


def test_a_number_for_an_address_is_read_as_the_socket_would_read_it(client):
    with pytest.raises(ClawError, match="not on the public internet"):
        client.admit("https://2130706433/")


@pytest.mark.parametrize(
    "field",
    ["issuer", "authorization_endpoint", "token_endpoint", "registration_endpoint", "resource_metadata"],
)
def test_each_address_that_a_server_names_is_checked(wiki, monkeypatch, field):
    monkeypatch.setattr(http, "resolve", lambda url: ["127.0.0.1"])
    named = f"https://inside.test:{httpx.URL(wiki.issuer.url).port}/"
    if field == "resource_metadata":
        headers = {"www-authenticate": f'Bearer resource_metadata="{named}"'}
        wiki.front.answers["/mcp"] = lambda _: Response(None, 401, headers)
    elif field == "issuer":
        wiki.front.changes[wiki.RESOURCE] = {"authorization_servers": [named]}
    else:
        wiki.auth.changes[wiki.METADATA] = {field: named}

    with pytest.raises(ClawError, match=r"inside\.test.*not on the public internet"):
        wiki.toolbox().auth.login_toolkit("wiki", user_id=ANN)


@pytest.mark.parametrize(("address", "host"), [("93.184.216.34",) * 2, ("2606:2800::1", "[2606:2800::1]")])
def test_the_request_goes_to_the_address_that_was_checked(client, monkeypatch, address, host):
    def describe(request, proxy, reads_body):
        sent = [str(request.url), request.headers["host"], request.extensions["sni_hostname"]]
        return HttpReply(200, httpx.Headers(), json.dumps(sent).encode())

    lookups = iter([[address], []])
    monkeypatch.setattr(http, "resolve", lambda url: next(lookups))
    monkeypatch.setattr(client, "_exchange", describe)

    sent = json.loads(client.send("GET", "https://login.example.com:8443/a").content)

    assert sent == [f"https://{host}:8443/a", "login.example.com:8443", "login.example.com"]
    with pytest.raises(ClawError, match="its name is unknown"):
        client.send("GET", "https://login.example.com/a")


class EchoHost(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.headers["host"].encode())


def test_the_certificate_must_be_for_the_name_and_not_the_address(client, monkeypatch):
    make = (
        "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=login.test -addext"
    )
    subprocess.run([*make.split(), "subjectAltName=DNS:login.test"], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")
    monkeypatch.setattr(http, "certificates", lambda: ssl.create_default_context(cafile="cert.pem"))
    monkeypatch.setattr(http, "resolve", lambda url: ["127.0.0.1"])
    monkeypatch.setattr(guard, "is_public", lambda address: True)

    with HTTPServer(("127.0.0.1", 0), EchoHost) as server:
        server.socket, port = tls.wrap_socket(server.socket, server_side=True), server.server_port
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            assert client.send("GET", f"https://login.test:{port}/").content == f"login.test:{port}".encode()
            with pytest.raises(ClawError, match="CERTIFICATE_VERIFY_FAILED"):
                client.send("GET", f"https://other.test:{port}/")
        finally:
            server.shutdown()


class RefusingProxy(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.asked.append(self.path)
        self.send_error(502)


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_sessions_and_logins_take_the_proxy_with_or_without_its_scheme(monkeypatch, scheme):
    with HTTPServer(("127.0.0.1", 0), RefusingProxy) as proxy:
        proxy.asked = []
        monkeypatch.setenv("https_proxy", f"{scheme}127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("no_proxy", "localhost")
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        url = "https://wiki.invalid/mcp"
        try:
            with Mcp("wiki", url, retries=0) as server, pytest.raises(ClawError, match="502"):
                Toolbox(server).tools()
            with pytest.raises(ClawError, match="ProxyError"):
                http.GuardedHttp("MCP server wiki", guard.AddressGuard(httpx.URL(url))).send("GET", url)
        finally:
            proxy.shutdown()

    assert set(proxy.asked) == {"wiki.invalid:443"}
