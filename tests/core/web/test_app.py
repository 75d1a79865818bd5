import re
import subprocess
import sys

import pytest
from fastapi import FastAPI, HTTPException
from starlette.applications import Starlette
from starlette.routing import Mount

from claw_core import ClawError, Supervisor
from claw_core.errors import StoreError
from claw_core.web import Viewer, create_app
from support.console import ANN, Person, served, text_of, viewer_of


def in_fastapi(console):
    app = FastAPI()
    app.mount("/ops/claw", console)
    return app, "/ops/claw"


def under_a_parameter(console):
    return Starlette(routes=[Mount("/{tenant}/api", console)]), "/caf%C3%A9%20%22x%22/api"


@pytest.mark.parametrize("mounted", [in_fastapi, under_a_parameter, lambda console: (console, "")])
def test_every_link_stays_under_the_mount_and_leads_somewhere(console, mounted):
    console.trash(1, 2)
    app, prefix = mounted(create_app(console.supervisor, console.toolbox, viewer=viewer_of))

    with served(app) as origin, Person(origin, ANN) as ann:
        seen, unseen = set(), {f"{prefix}/"}
        while unseen:
            seen.add(path := unseen.pop())
            html = ann.get(path).raise_for_status().text
            unseen |= set(re.findall(r'(?:href|src)="([^#"]+)"', html)) - seen

    assert all(path.startswith(f"{prefix}/") for path in seen)
    parts = {path.removeprefix(prefix).split("/")[1] for path in seen}
    assert parts == {"", "activity", "approvals", "permissions", "connections", "static"}


def test_there_is_no_default_viewer():
    with pytest.raises(TypeError, match="viewer"):
        create_app(Supervisor(store="memory"))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"viewer": Viewer(ANN)}, "viewer must be a function"),
        ({"hosts": ["https://app.example.com"]}, "hosts takes names"),
        ({"hosts": ["*"]}, "hosts takes names"),
        ({"origins": ["null"]}, "origins takes addresses"),
        ({"toolbox": "Gmail"}, "then a Toolbox"),
    ],
)
def test_a_bad_option_is_named(options, complaint):
    with pytest.raises(ClawError, match=complaint):
        create_app(Supervisor(store="memory"), **{"viewer": viewer_of, **options})


def test_the_viewer_function_may_be_async(start_console):
    async def viewer(request):
        return Viewer(7, name="Ann")

    reply = start_console({"viewer": viewer}).client(None).get("/api/viewer")

    assert reply.json() == {"user_id": "7", "is_admin": False, "name": "Ann"}


def test_the_viewer_function_may_send_a_visitor_to_sign_in(start_console):
    def viewer(request):
        raise HTTPException(303, headers={"location": "/login"})

    reply = start_console({"viewer": viewer}).client(None).get("/")

    assert (reply.status_code, reply.headers["location"]) == (303, "/login")


@pytest.mark.parametrize(
    "viewer", [lambda _: ANN, lambda _: True, lambda _: Viewer(None), lambda _: Viewer(ANN, is_admin="false")]
)
def test_a_mistaken_viewer_function_lets_nobody_in(start_console, viewer):
    reply = start_console({"viewer": viewer}).client(None).get("/")

    assert reply.status_code == 500
    assert "The server's log has the cause" in text_of(reply)
    assert reply.headers["x-frame-options"] == "DENY"


def test_a_failing_store_is_named_only_in_the_log(console, monkeypatch, caplog):
    def fail(*arguments):
        raise StoreError("The store at /srv/private.sqlite3 is locked.")

    monkeypatch.setattr(console.supervisor.store, "page", fail)
    reply = console.client(ANN).get("/")

    assert reply.status_code == 503
    assert "/srv/private" in caplog.text
    assert "/srv/private" not in reply.text


def test_without_the_extra_the_error_names_it():
    program = "import sys; sys.modules['jinja2'] = None; import claw_core.web"

    finished = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)

    assert '"claw-core[web]"' in finished.stderr.splitlines()[-1]
