"""REPLACE THIS FILE with your own sign-in. The rest of the application needs only `viewer` and `User`.

It knows two people, each by a passcode that is made anew at each start, and keeps its sessions in memory.
"""

import secrets
from typing import Annotated

from fastapi import APIRouter, Depends, Form, HTTPException, Request
from fastapi.responses import RedirectResponse

from claw_core.web import Viewer

from .pages import page

# The vendor files a user's accounts under this id. Use one that never changes or passes to someone else.
PEOPLE = [Viewer("ann@example.com", name="Ann"), Viewer("bob@example.com", name="Bob")]
PASSCODES = {secrets.token_hex(12): person for person in PEOPLE}
COOKIE = "assistant_session"

router = APIRouter()
sessions = {}


def viewer(request: Request) -> Viewer | None:
    """Who is signed in. The console and its verifier ask this too."""
    return sessions.get(request.cookies.get(COOKIE))


def signed_in(request: Request) -> Viewer:
    if user := viewer(request):
        return user
    raise HTTPException(303, headers={"location": "/sign-in"})


User = Annotated[Viewer, Depends(signed_in)]


@router.get("/sign-in")
def sign_in_page(request: Request):
    return page(request, "sign_in.html")


@router.post("/sign-in")
def sign_in(request: Request, passcode: Annotated[str, Form()]):
    person = PASSCODES.get(passcode.strip())
    if person is None:
        return page(request, "sign_in.html", status=401, is_wrong=True)
    session = secrets.token_urlsafe(32)
    sessions[session] = person
    response = RedirectResponse("/", 303)
    # Not "strict", or the cookie would stay behind when a vendor sends the browser to the verifier.
    is_https = request.app.state.url.startswith("https:")
    response.set_cookie(COOKIE, session, httponly=True, samesite="lax", secure=is_https)
    return response


@router.post("/sign-out")
def sign_out(request: Request):
    sessions.pop(request.cookies.get(COOKIE), None)
    return RedirectResponse("/sign-in", 303)
