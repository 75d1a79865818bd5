"""The consent links that both vendors hand out, and the page behind them."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from html import escape
from string import punctuation
from urllib.parse import parse_qs, quote, urlencode, urlsplit

from claw_core.testing.sandbox.routing import RequestContext, SandboxReply, new_id

CONSENT_PATH = "/consent/"
LINK_LIFETIME_SECONDS = 600

_HEADERS = {
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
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
  label, input {{ display: block; box-sizing: border-box; width: 100%; margin-bottom: 1rem; font: inherit }}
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
_KEY_QUESTION = """<p>An agent asks to use {toolkit} as <strong>{user}</strong>. {vendor} keeps what you type, and the
agent never sees it. Here any text will do, so do not type a real key.</p>
<form method="post">
  {fields}
  <button name="answer" value="allow">Connect</button>
  <button name="answer" value="deny" formnovalidate>Cancel</button>
</form>"""
_KEY_FIELD = '<label>{label} <input name="{name}" type="password" autocomplete="off" required></label>'
_VERIFIER_PARAMETERS = {"Arcade": "flow_id", "Composio": "session_uri"}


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
    #: Where the browser goes after each outcome. After any other, it stays on the page.
    next_urls: dict[ConsentState, str] = field(default_factory=dict)
    #: The labels of what the user must type, by name. There are none for OAuth.
    key_fields: dict[str, str] = field(default_factory=dict)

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
        self._awaiting_verifier: dict[tuple[str, str], ConsentRequest] = {}
        self.verifier_url: str | None = None

    def open(
        self, vendor: str, user_id: str, toolkit: str, scopes: Iterable[str], on_allow: Callable[[], None]
    ) -> ConsentRequest:
        link = ConsentRequest(vendor, user_id, toolkit, sorted(set(scopes)), on_allow)
        self._by_token[link.token] = link
        return link

    def find(self, url: str) -> ConsentRequest | None:
        return self._by_token.get(url.rpartition(CONSENT_PATH)[2])

    def press(self, link: ConsentRequest, outcome: ConsentState) -> str | None:
        """Answer a pending link as its visitor does, and give the address to which they are sent."""
        if outcome is ConsentState.ALLOWED and self.verifier_url and not link.key_fields:
            secret = new_id("session")
            self._awaiting_verifier[link.vendor, secret] = link
            return with_query(self.verifier_url, {_VERIFIER_PARAMETERS[link.vendor]: secret})
        self.settle(link, outcome)
        return link.next_urls.get(outcome)

    def verify(self, vendor: str, secret: str, user_id: str) -> ConsentRequest | None:
        """Spend a secret, and allow its link only for the user it was made for. None if no link waits on it."""
        link = self._awaiting_verifier.pop((vendor, secret), None)
        if link is None or link.state is not ConsentState.PENDING:
            return None
        self.settle(link, ConsentState.ALLOWED if user_id == link.user_id else ConsentState.DENIED)
        return link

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


def with_query(url: str, added: dict[str, str]) -> str:
    parts = urlsplit(url)
    return parts._replace(query="&".join(filter(None, [parts.query, urlencode(added)]))).geturl()


class ConsentPage:
    def __init__(self, links: ConsentRequests) -> None:
        self._links = links

    def answer(self, context: RequestContext) -> SandboxReply:
        link = self._links.find(context.request.path)
        if link is None:
            return _page(404, "Unknown link", "<p>Ask the agent for a new one.</p>")
        if context.request.method != "POST":
            return _show(link)
        form = {
            name: values[0] for name, values in parse_qs(context.content.decode(errors="replace")).items()
        }
        outcome = _ANSWERS.get(form.get("answer", ""))
        if outcome is None:
            return _page(400, "No answer", "<p>Go back, and press one of the buttons.</p>")
        if link.state is not ConsentState.PENDING:
            return _show(link)
        if outcome is ConsentState.ALLOWED and not all(
            form.get(name, "").strip() for name in link.key_fields
        ):
            return _page(400, "Nothing was typed", "<p>Go back, and fill in every field.</p>")
        if next_url := self._links.press(link, outcome):
            return SandboxReply(303, b"", {**_HEADERS, "location": quote(next_url, safe=punctuation)})
        return _show(link)


def _question(link: ConsentRequest) -> str:
    names = {"toolkit": escape(link.toolkit), "user": escape(link.user_id), "vendor": link.vendor}
    if link.key_fields:
        fields = (_KEY_FIELD.format(name=name, label=label) for name, label in link.key_fields.items())
        return _KEY_QUESTION.format(fields="".join(fields), **names)
    scopes = "".join(f"<li>{escape(scope)}</li>" for scope in link.scopes or ["Basic access"])
    return _QUESTION.format(scopes=scopes, **names)


def _show(link: ConsentRequest) -> SandboxReply:
    match link.state:
        case ConsentState.PENDING:
            return _page(200, f"Connect {link.toolkit}?", _question(link))
        case ConsentState.ALLOWED:
            return _page(200, "Access allowed", "<p>You can close this page and go back to the agent.</p>")
        case ConsentState.DENIED:
            return _page(200, "Access denied", "<p>Nothing was connected. You can close this page.</p>")
        case ConsentState.EXPIRED:
            return _page(410, "This link has expired", "<p>Ask the agent for a new one.</p>")


def _page(status: int, title: str, content: str) -> SandboxReply:
    html = _PAGE.format(title=escape(title), content=content)
    return SandboxReply(status, html.encode(errors="replace"), _HEADERS)
