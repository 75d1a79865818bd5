"""What OAuth keeps in the store for one server: users' tokens, logins under way, and registered clients."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from claw_core.providers.mcp.oauth.encryption import TokenCipher, Undecryptable, token_keys
from claw_core.serialization import digest
from claw_core.store import DAY, Store, note_holding
from claw_core.store.lease import lease

_KEPT_FOR = 365 * DAY
_REFRESH_LEASE = 30.0
#: How long the ending of a login can be asked for. Its link lasts less.
_LOGIN_KEPT_FOR = 3_600.0
_LOGINS = "mcp-logins"
_CLIENTS = "mcp-clients"


@dataclass(frozen=True, slots=True)
class OAuthClient:
    """A client at one issuer. Tokens keep theirs, so that no later discovery can send them elsewhere."""

    issuer: str
    token_endpoint: str
    revocation_endpoint: str | None
    resource: str
    id: str
    auth_method: str
    #: Only that of a dynamic registration. A configured secret is not stored.
    secret: str | None = field(default=None, repr=False)
    #: The key of that registration in the store.
    registration: str | None = None


@dataclass(frozen=True, slots=True)
class Tokens:
    client: OAuthClient
    #: The login that they came from. It stays the same when they are refreshed.
    login_id: str
    granted_at: float
    scopes: list[str]
    #: Empty once the issuer has ended the grant.
    access_token: str = field(default="", repr=False)
    refresh_token: str | None = field(default=None, repr=False)
    refreshes: int = 0
    refresh_at: float | None = None
    expires_at: float | None = None
    #: Whether the server refused even a new token. They are kept, since the fault may be the server's.
    is_refused: bool = False
    #: For each tool, the further scopes that the server has asked for.
    lacking: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class PendingLogin:
    """What the callback needs, on whichever worker it arrives."""

    client: OAuthClient
    owner: str
    made: float
    redirect_url: str
    scopes: list[str]
    #: Whether the issuer has said that it names itself in the callback.
    sends_issuer: bool
    verifier: str = field(repr=False)
    stage: Literal["open", "finishing", "granted", "ended"] = "open"


class OAuthRecords:
    """All that may hold a secret is encrypted. An owner is one user at this server."""

    def __init__(self, store: Store, server_id: str, configured_key: Callable[[], str | None]) -> None:
        self._store, self._server_id, self._configured_key = store, server_id, configured_key
        self._owners = f"mcp-owners:{server_id}"

    @cached_property
    def _cipher(self) -> TokenCipher:
        return TokenCipher(token_keys(self._configured_key(), self._store.location))

    def owner(self, user_id: str) -> str:
        return digest(self._server_id, user_id)

    def tokens(self, owner: str) -> Tokens | None:
        """Raises `Undecryptable`."""
        return self._opened_tokens(owner, self._store.get(_group(owner), "tokens"))

    def has_tokens(self, owner: str) -> bool:
        """Even if they cannot be decrypted."""
        return self._store.get(_group(owner), "tokens") is not None

    def _opened_tokens(self, owner: str, stored: str | None) -> Tokens | None:
        if stored is None:
            return None
        return Tokens(**_with_client(self._cipher.decrypt(stored, self._purpose("tokens", owner))))

    def save_tokens(self, user_id: str, tokens: Tokens) -> None:
        owner = self._note_holding(user_id)
        self._store.put(_group(owner), "tokens", self._encrypted(tokens, "tokens", owner), _KEPT_FOR)

    def update_tokens(self, user_id: str, login_id: str, **changes: Any) -> Tokens | None:
        """Change some fields. Gives None if the user has since been disconnected, or has connected anew."""
        owner = self.owner(user_id)
        while True:
            stored = self._store.get(_group(owner), "tokens")
            tokens = self._opened_tokens(owner, stored)
            if tokens is None or tokens.login_id != login_id:
                return None
            tokens = replace(tokens, **changes)
            self._note_holding(user_id)
            encrypted = self._encrypted(tokens, "tokens", owner)
            if self._store.swap(_group(owner), "tokens", stored, encrypted, _KEPT_FOR):
                return tokens

    def erase_tokens(self, owner: str) -> None:
        self._store.erase(_group(owner), "tokens")

    def owners(self) -> list[str]:
        """All those for whom something may be kept."""
        return list(self._store.items(self._owners))

    def erase_owner(self, owner: str) -> None:
        self._store.clear(_group(owner))
        self._store.delete(self._owners, owner)

    def refresh_lease(self, owner: str) -> AbstractContextManager[bool]:
        return lease(self._store, _group(owner), "refresh", _REFRESH_LEASE)

    def listing(self, user_id: str) -> Any:
        """The server's last list of tools for this user, or None."""
        return self._store.get(_group(self.owner(user_id)), "listing")

    def save_listing(self, user_id: str, listing: object) -> None:
        self._store.put(_group(self._note_holding(user_id)), "listing", listing, _KEPT_FOR)

    def login(self, login_id: str) -> PendingLogin | None:
        return self._opened_login(login_id, self._store.get(_LOGINS, login_id))

    def _opened_login(self, login_id: str, stored: str | None) -> PendingLogin | None:
        if stored is not None:
            with suppress(Undecryptable):  # Such as a login at another server.
                fields = self._cipher.decrypt(stored, self._purpose("login", login_id))
                return PendingLogin(**_with_client(fields))
        return None

    def save_login(self, user_id: str, login_id: str, login: PendingLogin) -> None:
        note_holding(self._store, user_id, _LOGINS, login_id, 2 * _LOGIN_KEPT_FOR)
        self._store.put(_LOGINS, login_id, self._encrypted(login, "login", login_id), _LOGIN_KEPT_FOR)

    def advance_login(
        self, login_id: str, before: str, after: Literal["finishing", "granted", "ended"]
    ) -> bool:
        """Move a login on from one stage. Of several workers that try, one succeeds."""
        stored = self._store.get(_LOGINS, login_id)
        login = self._opened_login(login_id, stored)
        if login is None or login.stage != before:
            return False
        advanced = self._encrypted(replace(login, stage=after, verifier=""), "login", login_id)
        return self._store.swap(_LOGINS, login_id, stored, advanced, _LOGIN_KEPT_FOR)

    def client(self, registration: str) -> OAuthClient | None:
        if stored := self._store.get(_CLIENTS, registration):
            with suppress(Undecryptable):  # Another can be registered.
                return OAuthClient(**self._cipher.decrypt(stored, self._purpose("client", registration)))
        return None

    def save_client(self, registration: str, client: OAuthClient, seconds: float) -> None:
        self._store.put(_CLIENTS, registration, self._encrypted(client, "client", registration), seconds)

    def drop_client(self, client: OAuthClient) -> None:
        if client.registration:
            self._store.erase(_CLIENTS, client.registration)

    def require_key(self) -> None:
        """Raises `ClawError` now, if it would later."""
        _ = self._cipher

    def _note_holding(self, user_id: str) -> str:
        owner = self.owner(user_id)
        note_holding(self._store, user_id, _group(owner), None, _KEPT_FOR + DAY)
        note_holding(self._store, user_id, self._owners, owner, _KEPT_FOR + 2 * DAY)
        self._store.put(self._owners, owner, True, _KEPT_FOR + DAY)
        return owner

    def _encrypted(self, record: Tokens | PendingLogin | OAuthClient, kind: str, key: str) -> str:
        return self._cipher.encrypt(asdict(record), self._purpose(kind, key))

    def _purpose(self, kind: str, key: str) -> str:
        return f"{kind}:{self._server_id}:{key}"


def _group(owner: str) -> str:
    return f"mcp-user:{owner}"


def _with_client(fields: dict[str, Any]) -> dict[str, Any]:
    return {**fields, "client": OAuthClient(**fields["client"])}
