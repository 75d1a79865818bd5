"""Finding or making the auth config with which a user connects a toolkit at Composio."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from claw_core.providers.api import Api
from claw_core.providers.problem import VendorError
from claw_core.sans_io import Operation

#: The schemes in which the user types a secret on Composio's page, the simplest first.
_KEY_SCHEMES = ("API_KEY", "BEARER_TOKEN", "BASIC")
_NOT_FOR_USERS = ("NO_AUTH", "OAUTH1", "OAUTH2", "S2S_OAUTH2")
_REFUSALS = (400, 404, 422)


def choose_auth_config(api: Api, toolkit: str, configs: list[Any], listed: Collection[str]) -> Operation[str]:
    """Give the id of a config that the application listed, else of the project's own, else of a managed one."""
    try:
        enabled = [c for c in configs if c["toolkit"]["slug"] == toolkit and c.get("status") != "DISABLED"]
        if not enabled:
            return (yield from _new_config(api, toolkit))
        best = max(
            enabled,
            key=lambda c: (c["id"] in listed, not c.get("is_composio_managed"), c.get("created_at") or ""),
        )
        return str(best["id"])
    except (KeyError, TypeError, AttributeError):
        raise VendorError(api.unreadable()) from None


def _new_config(api: Api, toolkit: str) -> Operation[str]:
    # A toolkit can advertise managed auth and still refuse it, so only trying tells.
    try:
        return (yield from _create(api, toolkit, {"type": "use_composio_managed_auth"}))
    except VendorError as error:
        if error.problem.status not in _REFUSALS:
            raise
        refusal = error.problem
    details = yield from api.fetch("GET", f"/toolkits/{quote(toolkit, safe='')}")
    if scheme := _scheme_without_setup(details):
        options = {"type": "use_custom_auth", "authScheme": scheme, "credentials": {}}
        return (yield from _create(api, toolkit, options))
    fix = (
        f"Users cannot connect {toolkit} with a key of their own either. Add an auth config for it, with your own "
        "OAuth app, in Composio's dashboard. claw finds it there, or you can name it in auth_config_ids."
    )
    raise VendorError(replace(refusal, message=f"{refusal.message} {fix}"))


def _scheme_without_setup(toolkit: dict[str, Any]) -> str | None:
    """A way to connect for which the project has to supply nothing."""
    schemes = [
        detail["mode"].upper()
        for detail in toolkit.get("auth_config_details") or ()
        if not detail["fields"]["auth_config_creation"]["required"]
    ]
    usable = [
        scheme for scheme in (*_KEY_SCHEMES, *schemes) if scheme in schemes and scheme not in _NOT_FOR_USERS
    ]
    return usable[0] if usable else None


def _create(api: Api, toolkit: str, options: dict[str, Any]) -> Operation[str]:
    body = {"toolkit": {"slug": toolkit}, "auth_config": options}
    reply = yield from api.fetch("POST", "/auth_configs", body=body)
    return str(reply["auth_config"]["id"])
