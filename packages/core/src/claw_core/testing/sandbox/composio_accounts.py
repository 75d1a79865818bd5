"""Composio's auth configs and connected accounts, their routes, and its error envelope."""

import itertools
import json
from dataclasses import dataclass, field

from claw_core.testing.sandbox.catalog import ServedTool, VendorCatalog
from claw_core.testing.sandbox.consent import (
    LINK_LIFETIME_SECONDS,
    ConsentRequest,
    ConsentRequests,
    ConsentState,
    with_query,
)
from claw_core.testing.sandbox.routing import (
    BadRequest,
    ErrorReply,
    Json,
    RequestContext,
    SandboxReply,
    cursor_page,
    new_id,
    optional,
    required,
    timestamp,
)

_STATUS_OF_LINK = {
    ConsentState.PENDING: "INITIATED",
    ConsentState.ALLOWED: "ACTIVE",
    ConsentState.DENIED: "FAILED",
    ConsentState.EXPIRED: "EXPIRED",
}

_MANAGED, _CUSTOM = "use_composio_managed_auth", "use_custom_auth"

#: For each scheme that the sandbox has, the labels of what a user types to connect, by name.
KEY_FIELDS = {
    "OAUTH2": {},
    "API_KEY": {"generic_api_key": "API key"},
    "BEARER_TOKEN": {"token": "Token"},
    "BASIC": {"username": "Username", "password": "Password"},
}
_OWN_APP_FIELDS = {"client_id": "Client id", "client_secret": "Client secret"}


@dataclass
class AuthConfig:
    toolkit: str
    managed: bool
    name: str
    scheme: str
    is_enabled: bool = True
    id: str = field(default_factory=lambda: new_id("ac"))
    created_at: str = field(default_factory=timestamp)


@dataclass
class Account:
    id: str
    config: AuthConfig
    link: ConsentRequest
    alias: str | None
    created_at: str = field(default_factory=timestamp)
    connection_order: int = 0
    final_status: str | None = None
    revoked_at_provider: bool = False

    @property
    def status(self) -> str:
        return self.final_status or _STATUS_OF_LINK[self.link.state]


class Accounts:
    def __init__(self, catalog: VendorCatalog, links: ConsentRequests) -> None:
        self._catalog = catalog
        self._links = links
        self._connections = itertools.count(1)
        self._by_owner: dict[tuple[str, str], list[Account]] = {}
        self.by_id: dict[str, Account] = {}
        self.configs: dict[str, AuthConfig] = {}
        #: The toolkits that have no managed auth, and the one scheme that each takes.
        self.unmanaged: dict[str, str] = {}

    def scheme_of(self, toolkit: str) -> str:
        return self.unmanaged.get(toolkit, "OAUTH2")

    def add_config(self, toolkit: str, *, managed: bool, name: str | None = None) -> AuthConfig:
        config = AuthConfig(toolkit, managed, name or f"{toolkit} auth", self.scheme_of(toolkit))
        self.configs[config.id] = config
        return config

    def initiate(self, user_id: str, config: AuthConfig, alias: str | None = None) -> Account:
        def connect() -> None:
            account.connection_order = next(self._connections)

        scopes = {scope for tool in self._catalog.of_toolkit(config.toolkit) for scope in tool.scopes}
        link = self._links.open("Composio", user_id, config.toolkit, scopes, connect)
        link.key_fields = KEY_FIELDS[config.scheme]
        account = Account(new_id("ca"), config, link, alias)
        self.by_id[account.id] = account
        self._by_owner.setdefault((user_id, config.toolkit), []).append(account)
        return account

    def verify(self, session_uri: str, user_id: str) -> Account | None:
        link = self._links.verify("Composio", session_uri, user_id)
        return next((account for account in self.by_id.values() if account.link is link), None)

    def remove(self, account: Account) -> None:
        self._links.settle(account.link, ConsentState.EXPIRED)
        del self.by_id[account.id]
        self._owned(account.link.user_id, account.config.toolkit).remove(account)

    def default(self, user_id: str, toolkit: str) -> Account | None:
        """The account for a call that names none: an active one if possible, and the last connected."""
        usable = [a for a in self._owned(user_id, toolkit) if a.status in ("ACTIVE", "EXPIRED")]
        return max(usable, key=lambda a: (a.status == "ACTIVE", a.connection_order), default=None)

    def grant(self, user_id: str, tools: list[ServedTool]) -> None:
        for toolkit in _toolkits(tools):
            for account in self._owned(user_id, toolkit):
                self._links.settle(account.link, ConsentState.ALLOWED)
            current = self.default(user_id, toolkit)
            if current is None or current.status != "ACTIVE" or current.revoked_at_provider:
                self._links.settle(
                    self.initiate(user_id, self._config_for(toolkit)).link, ConsentState.ALLOWED
                )

    def revoke(self, user_id: str, tools: list[ServedTool]) -> None:
        for toolkit in _toolkits(tools):
            for account in self._owned(user_id, toolkit):
                if account.status == "ACTIVE":
                    account.revoked_at_provider = True

    def expire(self, user_id: str, tools: list[ServedTool]) -> None:
        for toolkit in _toolkits(tools):
            for account in self._owned(user_id, toolkit):
                self._links.settle(account.link, ConsentState.EXPIRED)
                if account.status == "ACTIVE":
                    account.final_status = "EXPIRED"

    def _owned(self, user_id: str, toolkit: str) -> list[Account]:
        return self._by_owner.get((user_id, toolkit), [])

    def _config_for(self, toolkit: str) -> AuthConfig:
        existing = [config for config in self.configs.values() if config.toolkit == toolkit]
        return existing[-1] if existing else self.add_config(toolkit, managed=toolkit not in self.unmanaged)


def _toolkits(tools: list[ServedTool]) -> list[str]:
    return sorted({tool.toolkit for tool in tools if tool.vendor == "composio" and tool.provider})


class AccountRoutes:
    def __init__(self, catalog: VendorCatalog, accounts: Accounts) -> None:
        self._catalog = catalog
        self._accounts = accounts

    def list_configs(self, context: RequestContext) -> SandboxReply:
        configs = [
            config
            for config in self._accounts.configs.values()
            if _matches_filters(
                context, toolkit_slug=config.toolkit, is_composio_managed=json.dumps(config.managed)
            )
            and (config.is_enabled or context.request.query.get("show_disabled") == "true")
        ]
        return cursor_page(context, configs, lambda config: json.dumps(self._config_item(config)), most=200)

    def get_config(self, context: RequestContext, config_id: str) -> SandboxReply:
        return SandboxReply.json(self._config_item(self._config(config_id)))

    def create_config(self, context: RequestContext) -> SandboxReply:
        toolkit = required(required(context.request.body, "toolkit", dict), "slug", str).lower()
        options = optional(context.request.body, "auth_config", dict) or {"type": _MANAGED}
        if options.get("type") not in (_MANAGED, _CUSTOM):
            raise BadRequest(f"auth_config.type must be {_MANAGED} or {_CUSTOM}")
        if not self._catalog.of_toolkit(toolkit):
            raise not_found("Toolkit", toolkit)
        self._check_auth(toolkit, options)
        name = optional(options, "name", str)
        config = self._accounts.add_config(toolkit, managed=options["type"] == _MANAGED, name=name)
        return SandboxReply.json({"toolkit": {"slug": toolkit}, "auth_config": _config_summary(config)}, 201)

    def _check_auth(self, toolkit: str, options: Json) -> None:
        scheme = self._accounts.scheme_of(toolkit)
        if options["type"] == _MANAGED:
            if toolkit in self._accounts.unmanaged:
                raise api_error(
                    400, 400, "AuthConfig_NoManagedAuth", f"Composio manages no auth for {toolkit}."
                )
            return
        if required(options, "authScheme", str) != scheme:
            raise BadRequest(f"{toolkit} takes only the authScheme {scheme}")
        for name in _project_fields(scheme):
            required(optional(options, "credentials", dict) or {}, name, str)

    def link(self, context: RequestContext) -> SandboxReply:
        body = context.request.body
        user_id = required(body, "user_id", str)
        config = self._config(required(body, "auth_config_id", str))
        callback_url = optional(body, "callback_url", str)
        account = self._accounts.initiate(user_id, config, optional(body, "alias", str))
        if callback_url:
            for outcome, status in ((ConsentState.ALLOWED, "success"), (ConsentState.DENIED, "failed")):
                added = {"status": status, "connected_account_id": account.id}
                account.link.next_urls[outcome] = with_query(callback_url, added)
        link = {
            "link_token": account.link.token,
            "redirect_url": account.link.url(context.origin),
            "expires_at": timestamp(LINK_LIFETIME_SECONDS),
            "connected_account_id": account.id,
        }
        return SandboxReply.json(link, 201)

    def complete_auth(self, context: RequestContext) -> SandboxReply:
        session_uri, user_id = (
            required(context.request.body, name, str) for name in ("session_uri", "user_id")
        )
        account = self._accounts.verify(session_uri, user_id)
        if account is None:
            raise not_found("AuthSession", session_uri)
        if account.status != "ACTIVE":
            raise api_error(
                400, 400, "ConnectedAccount_IdentityMismatch", "Another user started this connection"
            )
        return SandboxReply.json({"connected_account_id": account.id, "toolkit_slug": account.config.toolkit})

    def initiate(self, context: RequestContext) -> SandboxReply:
        fix = "Use POST /api/v3.1/connected_accounts/link."
        raise api_error(400, 600, "ConnectedAccount_BadRequest", f"This route is retired. {fix}", fix)

    def list_accounts(self, context: RequestContext) -> SandboxReply:
        accounts = [
            account
            for account in self._accounts.by_id.values()
            if _matches_filters(
                context,
                user_ids=account.link.user_id,
                toolkit_slugs=account.config.toolkit,
                statuses=account.status,
                auth_config_ids=account.config.id,
                connected_account_ids=account.id,
            )
        ]
        if context.request.query.get("order_direction") != "asc":
            accounts.reverse()
        return cursor_page(context, accounts, lambda item: json.dumps(_account_item(item, context.origin)))

    def get_account(self, context: RequestContext, account_id: str) -> SandboxReply:
        return SandboxReply.json({**_account_item(self._account(account_id), context.origin), "params": {}})

    def delete_account(self, context: RequestContext, account_id: str) -> SandboxReply:
        self._accounts.remove(self._account(account_id))
        return SandboxReply.json({"success": True})

    def revoke_account(self, context: RequestContext, account_id: str) -> SandboxReply:
        account = self._account(account_id)
        if account.status != "ACTIVE":
            message = f"Connected account {account.id} is {account.status}, so it cannot be revoked"
            raise api_error(409, 409, "ConnectedAccount_Conflict", message)
        if account.link.key_fields:
            raise api_error(400, 400, "ConnectedAccount_NotRevocable", "Only OAuth tokens can be revoked")
        if account.revoked_at_provider:
            raise api_error(500, 500, "ConnectedAccount_RevokeFailed", "The service does not know the token")
        account.final_status = "REVOKED"
        revoked = {"id": account.id, "status": account.status}
        return SandboxReply.json(
            {"revoked_tokens": ["access_token", "refresh_token"], "connected_account": revoked}
        )

    def _config(self, config_id: str) -> AuthConfig:
        if config_id not in self._accounts.configs:
            raise not_found("AuthConfig", config_id)
        return self._accounts.configs[config_id]

    def _account(self, account_id: str) -> Account:
        if account_id not in self._accounts.by_id:
            raise not_found("ConnectedAccount", account_id)
        return self._accounts.by_id[account_id]

    def _config_item(self, config: AuthConfig) -> Json:
        return {
            **_config_summary(config),
            "uuid": config.id,
            "name": config.name,
            "type": "default" if config.managed else "custom",
            "toolkit": {"slug": config.toolkit, "logo": ""},
            "status": "ENABLED" if config.is_enabled else "DISABLED",
            "created_at": config.created_at,
            "no_of_connections": sum(account.config is config for account in self._accounts.by_id.values()),
            "tool_access_config": {},
        }


def _matches_filters(context: RequestContext, **values: str) -> bool:
    """Whether each value is in the comma list of the same name, where the query has one."""
    return all(value in (context.listed(name) or [value]) for name, value in values.items())


def _project_fields(scheme: str) -> dict[str, str]:
    return {} if KEY_FIELDS[scheme] else _OWN_APP_FIELDS


def scheme_details(scheme: str) -> Json:
    """What a toolkit says that the project and the user must each supply."""

    def form(labels: dict[str, str]) -> Json:
        common = {"type": "string", "required": True, "user_visible": True}
        fields = [
            {"name": name, "displayName": label, "description": label, **common}
            for name, label in labels.items()
        ]
        return {"required": fields, "optional": []}

    forms = {
        "auth_config_creation": form(_project_fields(scheme)),
        "connected_account_initiation": form(KEY_FIELDS[scheme]),
    }
    return {"mode": scheme, "name": scheme.lower(), "fields": forms, "required_scopes": []}


def _config_summary(config: AuthConfig) -> Json:
    return {"id": config.id, "auth_scheme": config.scheme, "is_composio_managed": config.managed}


def _account_item(account: Account, origin: str) -> Json:
    status = account.status
    credentials = {"status": status}
    if status == "ACTIVE":
        credentials |= dict.fromkeys(account.link.key_fields or ["access_token"], "REDACTED")
    elif status == "INITIATED":
        credentials["redirectUrl"] = account.link.url(origin)
    return {
        "id": account.id,
        "user_id": account.link.user_id,
        "alias": account.alias,
        "word_id": None,
        "toolkit": {"slug": account.config.toolkit},
        "auth_config": {**_config_summary(account.config), "is_disabled": False},
        "status": status,
        "status_reason": None,
        "is_disabled": False,
        "created_at": account.created_at,
        "updated_at": account.created_at,
        "state": {"authScheme": account.config.scheme, "val": credentials},
        "data": credentials,
    }


def api_error(status: int, code: int, slug: str, message: str, fix: str = "") -> ErrorReply:
    request_id = new_id("req")
    error = {
        "message": message,
        "code": code,
        "slug": slug,
        "status": status,
        "request_id": request_id,
        "suggested_fix": fix,
    }
    reply = SandboxReply.json({"error": error}, status)
    return ErrorReply(SandboxReply(status, reply.content, {**reply.headers, "x-request-id": request_id}))


def not_found(kind: str, name: str) -> ErrorReply:
    """For the cases whose real code is not published."""
    return api_error(404, 404, f"{kind}_NotFound", f"{kind} {name} not found")
