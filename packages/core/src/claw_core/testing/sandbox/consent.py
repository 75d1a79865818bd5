"""The consent links that both vendors hand out, and the page behind them."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from html import escape
from urllib.parse import parse_qs

from claw_core.testing.sandbox.routing import RequestContext, SandboxReply, new_id

CONSENT_PATH = "/consent/"
LINK_LIFETIME_SECONDS = 600

_HEADERS = {
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "cache-control": "no-store",
}
_PAGE = """<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
  :root {{ color-scheme: light dark }}
  body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 34rem; margin: 4rem auto; padding: 0 1rem }}
  h1, p, li {{ overflow-wrap: anywhere }}
  button {{ font: inherit; padding: .5rem 1.5rem; margin-right: .5rem }}
  footer {{ margin-top: 2rem; opacity: .7 }}
</style>
<h1>{title}</h1>
{content}
<footer>This is claw's sandbox. No real account is involved.</footer>
</html>
"""
_QUESTION = """<p>An agent asks to use {toolkit} as <strong>{user}</strong>, through {vendor}.</p>
<ul>{scopes}</ul>
<form method="post">
  <button name="answer" value="allow">Allow</button>
  <button name="answer" value="deny">Deny</button>
</form>"""


class ConsentState(StrEnum):
    PENDING = "pending"
    ALLOWED = "allowed"
    DENIED = "denied"
    EXPIRED = "expired"


_ANSWERS = {"allow": ConsentState.ALLOWED, "deny": ConsentState.DENIED}


@dataclass
class ConsentRequest:
    """One request for a user's consent, which they answer on the page at its link."""

    vendor: str
    user_id: str
    toolkit: str
    scopes: list[str]
    on_allow: Callable[[], None]
    token: str = field(default_factory=lambda: new_id("lk"))
    deadline: float = field(default_factory=lambda: time.monotonic() + LINK_LIFETIME_SECONDS)
    outcome: ConsentState | None = None

    @property
    def state(self) -> ConsentState:
        return self.outcome or (
            ConsentState.PENDING if time.monotonic() < self.deadline else ConsentState.EXPIRED
        )

    def url(self, origin: str) -> str:
        return f"{origin}{CONSENT_PATH}{self.token}"


class ConsentRequests:
    """All requests for consent. Every method expects the caller to hold the lock."""

    def __init__(self, lock: threading.RLock) -> None:
        self._by_token: dict[str, ConsentRequest] = {}
        self._settled = threading.Condition(lock)
        self._may_wait = True

    def open(
        self, vendor: str, user_id: str, toolkit: str, scopes: Iterable[str], on_allow: Callable[[], None]
    ) -> ConsentRequest:
        link = ConsentRequest(vendor, user_id, toolkit, sorted(set(scopes)), on_allow)
        self._by_token[link.token] = link
        return link

    def find(self, url: str) -> ConsentRequest | None:
        return self._by_token.get(url.rpartition(CONSENT_PATH)[2])

    def settle(self, link: ConsentRequest, outcome: ConsentState) -> None:
        """Give a pending link its outcome. Any other link stays as it is."""
        if link.state is ConsentState.PENDING:
            link.outcome = outcome
            if outcome is ConsentState.ALLOWED:
                link.on_allow()
            self._settled.notify_all()

    def wait_for(self, link: ConsentRequest, seconds: float) -> None:
        self._settled.wait_for(lambda: link.state is not ConsentState.PENDING or not self._may_wait, seconds)

    def allow_waiting(self, allowed: bool) -> None:
        self._may_wait = allowed
        self._settled.notify_all()


class ConsentPage:
    def __init__(self, links: ConsentRequests) -> None:
        self._links = links

    def answer(self, context: RequestContext) -> SandboxReply:
        link = self._links.find(context.request.path)
        if link is None:
            return _page(404, "Unknown link", "<p>Ask the agent for a new one.</p>")
        if context.request.method == "POST":
            pressed = parse_qs(context.content.decode(errors="replace")).get("answer", [""])[0]
            if pressed not in _ANSWERS:
                return _page(400, "No answer", "<p>Go back, and press Allow or Deny.</p>")
            self._links.settle(link, _ANSWERS[pressed])
        return _show(link)


def _show(link: ConsentRequest) -> SandboxReply:
    match link.state:
        case ConsentState.PENDING:
            scopes = "".join(f"<li>{escape(scope)}</li>" for scope in link.scopes or ["Basic access"])
            question = _QUESTION.format(
                toolkit=escape(link.toolkit), user=escape(link.user_id), vendor=link.vendor, scopes=scopes
            )
            return _page(200, f"Connect {link.toolkit}?", question)
        case ConsentState.ALLOWED:
            return _page(200, "Access allowed", "<p>You can close this page and go back to the agent.</p>")
        case ConsentState.DENIED:
            return _page(200, "Access denied", "<p>Nothing was connected. You can close this page.</p>")
        case ConsentState.EXPIRED:
            return _page(410, "This link has expired", "<p>Ask the agent for a new one.</p>")


def _page(status: int, title: str, content: str) -> SandboxReply:
    html = _PAGE.format(title=escape(title), content=content)
    return SandboxReply(status, html.encode(errors="replace"), _HEADERS)
