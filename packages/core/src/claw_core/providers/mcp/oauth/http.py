"""The requests of discovery, registration and tokens. Each passes the guard, and blocks until it is answered."""

import inspect
import time
from typing import Any, cast

import httpx

from claw_core.providers.http import HttpReply, certificates
from claw_core.providers.mcp.address import proxy_for
from claw_core.providers.mcp.oauth.guard import AddressGuard, resolve
from claw_core.providers.problem import Fate, Problem, VendorError, quote

_TIMEOUT = 20.0
_CONNECT_TIMEOUT = 5.0
_LARGEST_REPLY = 1024 * 1024
_HEADERS = {"user-agent": "claw", "accept": "application/json", "accept-encoding": "identity"}


class OAuthError(VendorError):
    """A step of OAuth failed, so no tool has run."""

    def __init__(self, message: str, *, transient: bool = False, code: str = "") -> None:
        super().__init__(Problem(message, Fate.NOT_RUN, transient, code=code))


def is_transient(status: int) -> bool:
    return status in (408, 429) or status >= 500


def shown(url: httpx.URL) -> str:
    """The origin alone, since the rest may hold a secret, or words that a server wrote for the model."""
    return quote(f"{url.scheme}://{url.netloc.decode()}"[:200])


class GuardedHttp:
    """Follows no redirect, keeps no cookie, and connects to the very IP address that the guard has seen."""

    def __init__(self, server: str, guard: AddressGuard) -> None:
        self._server, self._guard = server, guard

    def admit(self, address: str) -> tuple[httpx.URL, list[str]]:
        """Give an address with the IP addresses that were checked, or raise `OAuthError` if it is refused."""
        try:
            url = httpx.URL(address)
        except httpx.InvalidURL:
            raise OAuthError(f"{self._server} named an address for signing in that is not a URL.") from None
        is_decided = self._guard.refusal_by_form(url) or self._guard.is_expected(url)
        addresses = [] if is_decided else resolve(url)
        if reason := self._guard.refusal(url, addresses):
            raise OAuthError(
                f"{self._server} named {shown(url)} for signing in, and claw will not go there: {reason}. "
                "If that is your own authorization server, name it in the option issuer."
            )
        return url, addresses

    def send(
        self, method: str, address: str, *, headers: dict[str, str] | None = None, **body: Any
    ) -> HttpReply:
        """Give the reply, whatever its status. Only that of a POST to the MCP server itself is left unread."""
        url, addresses = self.admit(address)
        proxy = proxy_for(url)
        # A proxy looks the name up itself, and may know names that this machine does not.
        targets = (
            [url] if proxy or self._guard.is_expected(url) else [url.copy_with(host=a) for a in addresses]
        )
        extensions = {
            "sni_hostname": url.raw_host.decode(),
            "timeout": httpx.Timeout(_TIMEOUT, connect=_CONNECT_TIMEOUT).as_dict(),
        }
        headers = {**_HEADERS, **(headers or {}), "host": url.netloc.decode()}
        cause = "its name is unknown"
        for target in targets:
            request = httpx.Request(method, target, headers=headers, extensions=extensions, **body)
            try:
                return self._exchange(request, proxy, reads_body=url != self._guard.server)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                cause = quote(error) or type(error).__name__
            except httpx.HTTPError as error:  # Its words are left out, as they may quote the request.
                cause = f"the exchange broke ({type(error).__name__})"
                break
        raise OAuthError(
            f"No answer from {shown(url)}, where {self._server} signs users in: {cause}.", transient=True
        )

    def _exchange(self, request: httpx.Request, proxy: str | None, *, reads_body: bool) -> HttpReply:
        # Past any vcrpy cassette, which would keep the tokens.
        send = inspect.unwrap(httpx.HTTPTransport.handle_request)
        deadline, content = time.monotonic() + _TIMEOUT, bytearray()
        with httpx.HTTPTransport(verify=certificates(), proxy=proxy) as transport:
            response: httpx.Response = send(transport, request)
            for chunk in cast(httpx.SyncByteStream, response.stream) if reads_body else ():
                content += chunk
                if len(content) > _LARGEST_REPLY:
                    raise OAuthError(f"The sign-in of {self._server} sent an answer of over 1 MiB.")
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("The answer did not end.")
        return HttpReply(response.status_code, response.headers, bytes(content))
