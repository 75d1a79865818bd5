"""Auth configs and connected accounts."""

import json

from ..catalog import Shelf
from ..consent import LINK_LIFETIME_SECONDS
from ..exchange import BadRequest, Exchange, Json, Reply, optional, required
from ..paging import cursor_page
from ..stamps import timestamp
from .accounts import Account, Accounts, AuthConfig
from .errors import not_found, refusal

_MANAGED, _CUSTOM = "use_composio_managed_auth", "use_custom_auth"


class AuthRoutes:
    def __init__(self, shelf: Shelf, accounts: Accounts) -> None:
        self._shelf = shelf
        self._accounts = accounts

    def list_configs(self, exchange: Exchange) -> Reply:
        configs = [
            config
            for config in self._accounts.configs.values()
            if _passes(exchange, toolkit_slug=config.toolkit, is_composio_managed=json.dumps(config.managed))
        ]
        return cursor_page(exchange, configs, lambda config: json.dumps(self._config_item(config)), most=200)

    def get_config(self, exchange: Exchange, config_id: str) -> Reply:
        return Reply.json(self._config_item(self._config(config_id)))

    def create_config(self, exchange: Exchange) -> Reply:
        toolkit = required(required(exchange.request.body, "toolkit", dict), "slug", str).lower()
        options = optional(exchange.request.body, "auth_config", dict) or {"type": _MANAGED}
        if options.get("type") not in (_MANAGED, _CUSTOM):
            raise BadRequest(f"auth_config.type must be {_MANAGED} or {_CUSTOM}")
        if not self._shelf.of_toolkit(toolkit):
            raise not_found("Toolkit", toolkit)
        name = optional(options, "name", str)
        config = self._accounts.add_config(toolkit, managed=options["type"] == _MANAGED, name=name)
        return Reply.json({"toolkit": {"slug": toolkit}, "auth_config": _config_summary(config)}, 201)

    def link(self, exchange: Exchange) -> Reply:
        body = exchange.request.body
        user_id = required(body, "user_id", str)
        config = self._config(required(body, "auth_config_id", str))
        account = self._accounts.initiate(user_id, config, optional(body, "alias", str))
        link = {
            "link_token": account.link.token,
            "redirect_url": account.link.url(exchange.origin),
            "expires_at": timestamp(LINK_LIFETIME_SECONDS),
            "connected_account_id": account.id,
        }
        return Reply.json(link, 201)

    def initiate(self, exchange: Exchange) -> Reply:
        fix = "Use POST /api/v3.1/connected_accounts/link."
        raise refusal(400, 600, "ConnectedAccount_BadRequest", f"This route is retired. {fix}", fix)

    def list_accounts(self, exchange: Exchange) -> Reply:
        accounts = [
            account
            for account in self._accounts.by_id.values()
            if _passes(
                exchange,
                user_ids=account.link.user_id,
                toolkit_slugs=account.config.toolkit,
                statuses=account.status,
                auth_config_ids=account.config.id,
                connected_account_ids=account.id,
            )
        ]
        if exchange.request.query.get("order_direction") != "asc":
            accounts.reverse()
        return cursor_page(exchange, accounts, lambda item: json.dumps(_account_item(item, exchange.origin)))

    def get_account(self, exchange: Exchange, account_id: str) -> Reply:
        return Reply.json({**_account_item(self._account(account_id), exchange.origin), "params": {}})

    def delete_account(self, exchange: Exchange, account_id: str) -> Reply:
        self._accounts.remove(self._account(account_id))
        return Reply.json({"success": True})

    def revoke_account(self, exchange: Exchange, account_id: str) -> Reply:
        account = self._account(account_id)
        if account.status != "ACTIVE":
            message = f"Connected account {account.id} is {account.status}, so it cannot be revoked"
            raise refusal(409, 409, "ConnectedAccount_Conflict", message)
        account.final_status = "REVOKED"
        revoked = {"id": account.id, "status": account.status}
        return Reply.json({"revoked_tokens": ["access_token", "refresh_token"], "connected_account": revoked})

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
            "status": "ENABLED",
            "created_at": config.created_at,
            "no_of_connections": sum(account.config is config for account in self._accounts.by_id.values()),
            "tool_access_config": {},
        }


def _passes(exchange: Exchange, **values: str) -> bool:
    """Whether each value is in the comma list of the same name, where the query has one."""
    return all(value in (exchange.listed(name) or [value]) for name, value in values.items())


def _config_summary(config: AuthConfig) -> Json:
    return {"id": config.id, "auth_scheme": "OAUTH2", "is_composio_managed": config.managed}


def _account_item(account: Account, origin: str) -> Json:
    status = account.status
    credentials = {"status": status}
    if status == "ACTIVE":
        credentials["access_token"] = "REDACTED"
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
        "state": {"authScheme": "OAUTH2", "val": credentials},
        "data": credentials,
    }
