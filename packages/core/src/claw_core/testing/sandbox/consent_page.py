"""The page behind a consent link."""

from html import escape
from urllib.parse import parse_qs

from .consent import Link, Links, LinkState
from .exchange import Exchange, Reply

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
_ANSWERS = {"allow": LinkState.ALLOWED, "deny": LinkState.DENIED}


class ConsentPage:
    def __init__(self, links: Links) -> None:
        self._links = links

    def answer(self, exchange: Exchange) -> Reply:
        link = self._links.find(exchange.request.path)
        if link is None:
            return _page(404, "Unknown link", "<p>Ask the agent for a new one.</p>")
        if exchange.request.method == "POST":
            pressed = parse_qs(exchange.content.decode(errors="replace")).get("answer", [""])[0]
            if pressed not in _ANSWERS:
                return _page(400, "No answer", "<p>Go back, and press Allow or Deny.</p>")
            self._links.settle(link, _ANSWERS[pressed])
        return _show(link)


def _show(link: Link) -> Reply:
    match link.state:
        case LinkState.PENDING:
            scopes = "".join(f"<li>{escape(scope)}</li>" for scope in link.scopes or ["Basic access"])
            question = _QUESTION.format(
                toolkit=escape(link.toolkit), user=escape(link.user_id), vendor=link.vendor, scopes=scopes
            )
            return _page(200, f"Connect {link.toolkit}?", question)
        case LinkState.ALLOWED:
            return _page(200, "Access allowed", "<p>You can close this page and go back to the agent.</p>")
        case LinkState.DENIED:
            return _page(200, "Access denied", "<p>Nothing was connected. You can close this page.</p>")
        case LinkState.EXPIRED:
            return _page(410, "This link has expired", "<p>Ask the agent for a new one.</p>")


def _page(status: int, title: str, content: str) -> Reply:
    html = _PAGE.format(title=escape(title), content=content)
    return Reply(status, html.encode(errors="replace"), _HEADERS)
