"""Where a provider's calls go, and the JSON API of a vendor: its address, its key and its errors."""

import json
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import lru_cache
from typing import Any

import httpx

from claw_core.config.credentials import checked_key
from claw_core.config.settings import Settings
from claw_core.errors import ClawError
from claw_core.gc_pause import gc_paused
from claw_core.providers.http import Connections, Exchange, HttpReply, NoReply, is_private_channel
from claw_core.providers.problem import Fate, Problem, VendorError, from_status, quote, with_retries
from claw_core.redaction import without_secret
from claw_core.sans_io import Operation, Wait
from claw_core.serialization import digest

_BRIEF_TIMEOUT = 3.0
#: Both vendors list their tools here.
_CATALOG_PATH = "/tools"

#: Given an error's body and what its status alone says, what the vendor means.
ErrorReader = Callable[[dict[str, Any], Problem], Problem]
#: Given a request's method and path, the permission that a scoped key needs for it, in words.
PermissionFinder = Callable[[str, str], str | None]


class Endpoint:
    """What every provider says about where its calls go."""

    vendor: str
    #: The address, fit to show.
    origin: str
    #: Names this address and its key in caches and the store, without revealing the key.
    identity: str
    retries: int
    #: Told how many items each page of a listing brings.
    on_page: Callable[[int], None] | None = None

    def unreadable(self) -> Problem:
        return Problem(f"{self.vendor} gave an answer that cannot be read.", Fate.UNKNOWN, transient=True)


@lru_cache(maxsize=256)
def _url(text: str) -> httpx.URL:
    """Parsing is most of the cost of building a request, and calls go to few addresses."""
    return httpx.URL(text)


class Api(Endpoint):
    """The JSON API of Arcade or Composio."""

    def __init__(
        self,
        vendor: str,
        *,
        settings: Settings,
        api_key: str | None,
        base_url: str | None,
        root: str,
        key_header: tuple[str, str],
        read_error: ErrorReader,
        timeout: float | None,
        retries: int | None,
        needed_permission: PermissionFinder | None = None,
    ) -> None:
        section = vendor.lower()
        self.vendor = vendor
        self.timeout: float = settings.get(f"{section}.timeout", timeout)
        self.retries = settings.get(f"{section}.retries", retries)
        if self.timeout <= 0 or self.retries < 0:
            raise ClawError(f"{vendor} needs a timeout above 0 seconds, and 0 or more retries.")
        self._key_variable = f"{vendor.upper()}_API_KEY"
        key = self.require_key(settings.get(f"{section}.api_key", api_key or None))
        self.origin = self._checked_origin(
            settings.get(f"{section}.base_url", base_url or None)
        ).removesuffix(root)
        self.identity = digest(vendor, self.origin, key)
        self.root = self.origin + root
        self._read_error = read_error
        self._needed_permission = needed_permission
        self._connections = Connections(httpx.URL(self.origin))
        # Closures keep the key out of vars(), pickles and debuggers' views of this object.
        header, scheme = key_header
        self._headers: Callable[[], dict[str, str]] = lambda: {
            header: scheme + key,
            "accept-encoding": "gzip",
            "user-agent": "claw",
        }
        self._without_key: Callable[[bytes], bytes] = lambda content: without_secret(content, key)

    def require_key(self, key: str | None) -> str:
        if not (key and key.strip()):
            raise ClawError(
                f"{self.vendor} needs an API key. Run `claw credentials setup`, or set {self._key_variable}."
            )
        return checked_key(key, f"The {self.vendor} API key")

    def _checked_origin(self, base_url: str) -> str:
        # No message repeats the address: a key pasted into it would be shown.
        fix = f"Check base_url= or {self.vendor.upper()}_BASE_URL."
        try:
            url = httpx.URL(base_url.strip())
        except httpx.InvalidURL:
            raise ClawError(f"The address of {self.vendor} is not a URL. {fix}") from None
        if not is_private_channel(url):
            raise ClawError(
                f"The address of {self.vendor} must start with https://. "
                f"The key is sent over plain http:// only to loopback. {fix}"
            )
        if url.userinfo or url.query or url.fragment:
            raise ClawError(f"The address of {self.vendor} must hold no password, query or fragment. {fix}")
        return str(url).rstrip("/")

    def exchange(self, connections: Connections, request: httpx.Request, timeout: float) -> Wait:
        """The transport: every request that is made for this vendor is sent by the step that this gives."""
        return Exchange(connections, request, timeout)

    def send(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        timeout: float | None = None,
    ) -> Operation[dict[str, Any] | Problem]:
        """One request, with no retry."""
        request = httpx.Request(
            method, _url(self.root + path), params=query, headers=self._headers(), json=body
        )
        timeout = min(timeout or self.timeout, self.timeout)
        reply: HttpReply | NoReply = yield self.exchange(self._connections, request, timeout)
        if isinstance(reply, NoReply):
            fate = Fate.UNKNOWN if reply.sent else Fate.NOT_RUN
            return Problem(f"No answer from {self.vendor}: {reply.cause}.", fate, reply.transient)
        reply.content = self._without_key(reply.content)
        # A page of the catalog is tens of thousands of objects. No other reply is worth the pause.
        with gc_paused() if path == _CATALOG_PATH else nullcontext():
            parsed = reply.json_object()
        if not 200 <= reply.status < 300:
            permission = self._needed_permission(method, path) if self._needed_permission else None
            return self._problem(reply, parsed or {}, permission)
        if reply.status == 204 and method == "DELETE":
            return {}
        if parsed is None:
            return self.unreadable()
        return parsed

    def _problem(self, reply: HttpReply, body: dict[str, Any], permission: str | None) -> Problem:
        problem = from_status(f"{self.vendor} answered HTTP {reply.status}.", reply.status, reply.headers)
        if reply.status == 401:
            # The vendor's own words are left out: they echo part of the key.
            fix = f"Check {self._key_variable} and `claw credentials show`."
            if permission:
                cause = f"The key is wrong, or it is a scoped key that lacks {permission}."
                return replace(problem, message=f"{problem.message} {cause} {fix}")
            return replace(problem, message=f"{self.vendor} refused the API key (HTTP 401). {fix}")
        problem = self._read_error(body, problem)
        if permission and problem.code == "APIKey_InsufficientPermissions":
            return replace(problem, message=f"{problem.message} Make a key that has {permission}.")
        if reply.status == 429:
            wait = f" Try again in {problem.retry_after:.0f} s." if problem.retry_after else ""
            return replace(problem, message=f"{problem.message} That is a rate limit.{wait}")
        return problem

    def fetch(
        self, method: str, path: str, *, query: Mapping[str, Any] | None = None, body: Any = None
    ) -> Operation[dict[str, Any]]:
        """A request that runs no tool, with retries. Raises `VendorError`."""
        result = yield from with_retries(
            lambda: self.send(method, path, query=query, body=body), self.retries, repeatable=method == "GET"
        )
        if isinstance(result, Problem):
            raise VendorError(result)
        return result

    def fetch_page(
        self, path: str, query: Mapping[str, Any], *, patient: bool = True
    ) -> Operation[dict[str, Any]]:
        """One page of a listing. Unless `patient`, it gets a short timeout and no retry."""
        page: dict[str, Any] | Problem
        if patient:
            page = yield from self.fetch("GET", path, query=query)
        else:
            page = yield from self.send("GET", path, query=query, timeout=_BRIEF_TIMEOUT)
        if isinstance(page, Problem):
            raise VendorError(page)
        if page.get("items", 0) is None:
            page["items"] = []
        if not isinstance(page.get("items"), list):
            raise VendorError(self.unreadable())
        if self.on_page and path == _CATALOG_PATH:
            self.on_page(len(page["items"]))
        return page

    def endless_listing(self) -> VendorError:
        return VendorError(
            Problem(f"The listing from {self.vendor} repeats or never ends.", Fate.UNKNOWN, True)
        )


def with_detail(problem: Problem, *details: object) -> Problem:
    """The problem, with the vendor's own words after claw's."""
    texts = (detail if isinstance(detail, str) else json.dumps(detail) for detail in details if detail)
    return replace(problem, message=" ".join([problem.message, *map(quote, texts)]))
