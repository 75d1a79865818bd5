"""Composio's v3.1 API as a provider."""

import hashlib
import mimetypes
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from claw_core.config.settings import Settings
from claw_core.errors import ClawError
from claw_core.outcome import Done
from claw_core.providers.api import Api
from claw_core.providers.base import (
    AccessGrant,
    Confirmation,
    Consent,
    ConsentOffer,
    ConsentState,
    Listing,
    Reach,
    Vendor,
    names,
)
from claw_core.providers.composio_auth_configs import choose_auth_config
from claw_core.providers.composio_formats import define, define_with_files, read_execution, read_http_error
from claw_core.providers.composio_permissions import needed_permission
from claw_core.providers.composio_triggers import ComposioTriggers
from claw_core.providers.downloads import Downloads
from claw_core.providers.http import Connections, HttpReply, NoReply, is_private_channel
from claw_core.providers.problem import Fate, Problem, VendorError, with_retries
from claw_core.sans_io import Operation
from claw_core.text import squash, words
from claw_core.tool import ToolDefinition

_MOST_PAGES = 10_000
_STATES: dict[object, ConsentState] = {"ACTIVE": "granted", "INITIATED": "pending", "INITIALIZING": "pending"}

Folder = str | os.PathLike[str]


class Composio(Vendor):
    """Gives a `Toolbox` the tools that Composio hosts.

    An option that is left out comes from the configuration. Nothing is fetched until a toolbox is used.

    Args:
        api_key: The Composio API key. The default is `COMPOSIO_API_KEY`, or the saved key.
        base_url: The address of the API. It must use https, or http on loopback. The default is
            `COMPOSIO_BASE_URL`, or else Composio's own.
        toolkits: The only toolkits to take tools from. By default they are those that `allow` names.
        auth_config_ids: The auth configs to make consent links with, by toolkit or as a list of ids. By
            default the project's own config is used, else one that Composio manages, else one for the user's key.
        upload_folders: The folders whose files a model may upload. By default it may upload none.
        webhook_secret: The secret that signs the events of triggers. The default is `COMPOSIO_WEBHOOK_SECRET`, or
            the saved one.
        download_folder: The folder in which the files of results are saved. By default none is downloaded.
        max_download_bytes: The most bytes that one result's files may have together. The default is 25 MiB.
        disabled_toolkits: Toolkits that no pattern can allow.
        default_tools: Whether a toolbox with no `allow` holds only the featured tools of `toolkits`, and not
            all of them. It is on by default.
        consent_links: Whether a call that lacks consent starts a consent link. If it is off, your application
            calls `toolbox.auth.login` itself. It is on by default.
        prefix: The start of each tool name that a model sees. The default is "composio".
        cache_seconds: How long a tool list on disk is used without asking the vendor. The default is 300.
        timeout: The seconds that each request may take. The default is 60.
        retries: How often a request is tried again after a transient failure. A write is tried again only if
            it certainly did not run. The default is 2.
        settings: The configuration to read. By default it is loaded from the environment and claw.toml.

    Raises:
        ClawError: There is no API key, or an option is not valid.
    """

    vendor = "Composio"
    verifier_parameter = "session_uri"
    picks_account = True

    def __init__(
        self,
        api_key: str | None = None,
        base_url: str | None = None,
        *,
        toolkits: Iterable[str] | None = None,
        auth_config_ids: Mapping[str, str] | Iterable[str] | None = None,
        upload_folders: Iterable[Folder] | Folder | None = None,
        webhook_secret: str | None = None,
        download_folder: Folder | None = None,
        max_download_bytes: int | None = None,
        disabled_toolkits: Iterable[str] = (),
        default_tools: bool | None = None,
        consent_links: bool | None = None,
        prefix: str | None = None,
        cache_seconds: float | None = None,
        timeout: float | None = None,
        retries: int | None = None,
        settings: Settings | None = None,
    ) -> None:
        settings = settings or Settings()
        api = Api(
            self.vendor,
            settings=settings,
            api_key=api_key,
            base_url=base_url,
            root="/api/v3.1",
            key_header=("x-api-key", ""),
            read_error=read_http_error,
            timeout=timeout,
            retries=retries,
            needed_permission=needed_permission,
        )
        super().__init__(
            api,
            settings,
            toolkits=toolkits,
            disabled_toolkits=disabled_toolkits,
            default_tools=default_tools,
            consent_links=consent_links,
            prefix=prefix,
            cache_seconds=cache_seconds,
        )
        secret = settings.get("composio.webhook_secret", webhook_secret or None)
        self.triggers = ComposioTriggers(api, self._items, secret)
        self._toolkits = [toolkit.lower() for toolkit in self.toolkits]
        auth_config_ids = settings.get("composio.auth_config_ids", auth_config_ids)
        given = settings.get("composio.upload_folders", upload_folders)
        self._config_by_toolkit: dict[str, str] = {}
        self._listed_configs: tuple[str, ...] = ()
        if isinstance(auth_config_ids, Mapping):
            self._config_by_toolkit = {
                squash(name): config.strip() for name, config in auth_config_ids.items()
            }
        else:
            self._listed_configs = names(auth_config_ids, "auth_config_ids")
        folders = [given] if isinstance(given, str | os.PathLike) else given
        self.upload_folders = tuple(map(_existing_folder, folders))
        if (folder := settings.get("composio.download_folder", download_folder)) is not None:
            self.downloads = Downloads(
                api, folder, settings.get("composio.max_download_bytes", max_download_bytes)
            )

    def download_folder_of(self, user_id: str) -> Path:
        """Give the folder that holds one user's downloads. It is made with the first of them.

        Args:
            user_id: The user whose files they are.

        Raises:
            ClawError: No `download_folder` is set.
        """
        if self.downloads is None:
            raise ClawError("Nothing is downloaded. Name a folder with Composio(download_folder=...).")
        return self.downloads.folder_of(user_id)

    def _items(self, path: str, *, patient: bool = True, **query: Any) -> Operation[list[Any]]:
        items: list[Any] = []
        cursors: set[str] = set()
        while True:
            page = yield from self.api.fetch_page(path, query, patient=patient)
            items += page["items"]
            if not page.get("next_cursor"):
                return items
            query["cursor"] = cursor = str(page["next_cursor"])
            if cursor in cursors or len(cursors) > _MOST_PAGES:
                raise self.api.endless_listing()
            cursors.add(cursor)

    def list_tools(self, toolkit: str | None) -> Operation[Listing]:
        only: dict[str, Any] = {"toolkit_slug": toolkit} if toolkit else {}
        try:
            items = yield from self._items(
                "/tools", limit=1000, toolkit_versions="latest", include_deprecated="true", **only
            )
        except VendorError as error:
            if toolkit is None and error.problem.status == 400:
                raise ClawError(f"{error} Name the toolkits to list: Composio(toolkits=[...]).") from None
            raise
        listing = Listing.read(items, define_with_files if self.downloads else define, "slug")
        if toolkit:
            listing.tools = [tool for tool in listing.tools if squash(tool.toolkit) == squash(toolkit)]
        return listing

    def list_toolkits(self) -> Operation[list[str]]:
        if self._toolkits:
            return self._toolkits
        items = yield from self._items("/toolkits", limit=1000)
        return [str(item.get("slug")) for item in items if isinstance(item, dict)]

    def default_toolkits(self) -> Sequence[str]:
        return self._toolkits

    def is_default(self, tool: ToolDefinition) -> bool:
        return (
            (tool.featured or not self.has_default_tools)
            and not tool.deprecated
            and squash(tool.toolkit) in map(squash, self._toolkits)
        )

    def toolkits_for(self, start: str, *, whole: bool) -> Sequence[str | None]:
        begin = squash(start)
        if self._toolkits:
            if whole:
                return [toolkit for toolkit in self._toolkits if squash(toolkit) == begin]
            return [
                kit
                for kit in self._toolkits
                if begin.startswith(squash(kit)) or squash(kit).startswith(begin)
            ]
        if whole:
            return [start.lower() if "_" in start else begin]
        return [squash(start.lstrip("_").partition("_")[0]) or None]

    def reach(self, tool: ToolDefinition) -> Reach:
        # The meta tools search for and run other tools, so they would get round every filter.
        meta = tool.provider_name.startswith("COMPOSIO_") and squash(tool.toolkit) != "composiosearch"
        return Reach.NAMED_TOOLKIT if meta or squash(tool.toolkit) == "composio" else Reach.ANY_PATTERN

    def split_name(self, tool: ToolDefinition) -> tuple[list[str], bool]:
        slug = tool.provider_name
        parts = slug.lower().split("_")
        if slug.isupper() and all(map(str.isalnum, parts)):
            return parts, True
        return words(slug), False

    def execute(
        self, tool: ToolDefinition, arguments: dict[str, Any], user_id: str, account: str | None
    ) -> Operation[Done | Problem]:
        body = {"arguments": arguments, "user_id": user_id}
        if tool.version:
            body["version"] = tool.version
        if account:
            body["connected_account_id"] = account
        reply = yield from self.api.send(
            "POST", f"/tools/execute/{quote(tool.provider_name, safe='')}", body=body
        )
        result = reply if isinstance(reply, Problem) else read_execution(reply)
        if isinstance(result, Problem) and tool.authorization is None:
            return replace(result, lacks_consent=False)
        return result

    def consent_offers(self, tool: ToolDefinition, toolkit: Sequence[ToolDefinition]) -> list[ConsentOffer]:
        request = {
            "toolkit": tool.toolkit,
            "configs": self._config_by_toolkit.get(squash(tool.toolkit)) or self._listed_configs,
        }
        return [ConsentOffer(f"all {tool.toolkit} tools", request)]

    def start_consent(self, offer: ConsentOffer, user_id: str) -> Operation[Consent]:
        config = yield from self._auth_config(offer.request["toolkit"])
        body = {"auth_config_id": config, "user_id": user_id}
        if offer.return_url:
            body["callback_url"] = offer.return_url
        reply = yield from self.api.fetch("POST", "/connected_accounts/link", body=body)
        return Consent(str(reply.get("connected_account_id")), "pending", reply.get("redirect_url"))

    def _auth_config(self, toolkit: str) -> Operation[str]:
        if named := self._config_by_toolkit.get(squash(toolkit)):
            return named
        configs = yield from self._items("/auth_configs", toolkit_slug=toolkit, limit=50)
        return (yield from choose_auth_config(self.api, toolkit, configs, self._listed_configs))

    def consent_state(self, consent_id: str, hold: float) -> Operation[ConsentState]:
        # Only the status leaves: `state` and `data` can hold the user's tokens.
        reply = yield from self.api.fetch("GET", f"/connected_accounts/{quote(consent_id, safe='')}")
        return _STATES.get(reply.get("status"), "ended")

    def confirm_user(self, secret: str, user_id: str) -> Operation[Confirmation]:
        body = {"session_uri": secret, "user_id": user_id}
        try:
            reply = yield from self.api.fetch("POST", "/connected_accounts/complete_auth", body=body)
        except VendorError as error:
            if error.problem.status in (400, 404):
                return Confirmation("wrong_user" if error.problem.status == 400 else "ended")
            raise
        if not isinstance(account := reply.get("connected_account_id"), str):
            raise VendorError(self.api.unreadable())
        return Confirmation("granted", account, reply.get("toolkit_slug"))

    def list_grants(self, user_id: str, *, patient: bool) -> Operation[list[AccessGrant]]:
        if "," in user_id:  # The filter is a comma list, and would name other users.
            raise VendorError(
                Problem("Composio cannot list the accounts of a user id that holds a comma.", Fate.NOT_RUN)
            )
        items = yield from self._items("/connected_accounts", patient=patient, user_ids=user_id, limit=100)
        try:
            return [
                AccessGrant(
                    item["id"],
                    item["toolkit"]["slug"],
                    "disabled" if item.get("is_disabled") else item["status"].lower(),
                    alias=item.get("alias") or "",
                )
                for item in items
                # The field is due to vanish, leaving only the filter.
                if item.get("user_id", user_id) == user_id
            ]
        except (KeyError, TypeError, AttributeError):
            raise VendorError(self.api.unreadable()) from None

    def serves(self, grant: AccessGrant, tool: ToolDefinition) -> bool:
        return grant.name == tool.toolkit

    def access(self, tool: ToolDefinition, user_id: str) -> Operation[tuple[bool, list[str]]]:
        if tool.authorization is None:
            return True, []
        grants = yield from self.list_grants(user_id, patient=True)
        return any(grant.status == "active" and self.serves(grant, tool) for grant in grants), []

    def revoke(self, grant_id: str) -> Operation[bool]:
        path = f"/connected_accounts/{quote(grant_id, safe='')}"
        # Deleting alone would leave the grant alive at its service.
        revoked = yield from with_retries(
            lambda: self.api.send("POST", f"{path}/revoke", body={}), self.api.retries, repeatable=True
        )
        # Revoking fails for good if the user has done it at the service. These say that it was not even tried.
        if isinstance(revoked, Problem) and revoked.status in (None, 429, 503):
            raise VendorError(revoked)
        yield from self.api.fetch("DELETE", path)
        # While the refresh token lives, so does the grant.
        tokens = None if isinstance(revoked, Problem) else revoked.get("revoked_tokens")
        return isinstance(tokens, list) and "refresh_token" in tokens

    def probe(self) -> Operation[Problem | None]:
        reply = yield from self.api.send("GET", "/toolkits", query={"limit": 1}, timeout=10)
        return reply if isinstance(reply, Problem) else None

    def upload(self, tool: ToolDefinition, name: str, content: bytes) -> Operation[dict[str, str]]:
        mimetype = mimetypes.guess_type(name)[0] or "application/octet-stream"
        request = {
            "toolkit_slug": tool.toolkit,
            "tool_slug": tool.provider_name,
            "filename": name,
            "mimetype": mimetype,
            "md5": hashlib.md5(content, usedforsecurity=False).hexdigest(),
        }
        slot = yield from self.api.fetch("POST", "/files/upload/request", body=request)
        try:
            url, key = httpx.URL(slot["new_presigned_url"]), slot["key"]
        except (KeyError, TypeError, httpx.InvalidURL):
            raise VendorError(self.api.unreadable()) from None
        if not is_private_channel(url):
            raise _upload_error("the address that Composio gave is not https")
        headers = {"content-type": mimetype}  # Storage is another host, so the API key stays behind.
        if "azure" in str(slot.get("metadata")):
            headers["x-ms-blob-type"] = "BlockBlob"
        put = httpx.Request("PUT", url, headers=headers, content=content)
        reply: HttpReply | NoReply = yield self.api.exchange(Connections(url), put, self.api.timeout)
        if isinstance(reply, NoReply):
            raise _upload_error(reply.cause)
        if not 200 <= reply.status < 300:
            raise _upload_error(f"it answered HTTP {reply.status}")
        return {"name": name, "mimetype": mimetype, "s3key": key}


def _existing_folder(folder: Folder) -> Path:
    path = Path(folder).expanduser().resolve()
    if not os.fspath(folder) or not path.is_dir():
        raise ClawError(f"upload_folders names {os.fspath(folder)!r}, which is not a folder.")
    return path


def _upload_error(cause: str) -> VendorError:
    return VendorError(Problem(f"The file did not reach Composio's storage: {cause}.", Fate.NOT_RUN))
