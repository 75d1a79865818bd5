"""Arcade's Engine API as a provider."""

from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import quote

from claw_core.config.settings import Settings
from claw_core.outcome import Done
from claw_core.providers.api import Api
from claw_core.providers.arcade_formats import define, read_execution, read_http_error
from claw_core.providers.base import (
    AccessGrant,
    Confirmation,
    Consent,
    ConsentOffer,
    ConsentState,
    Listing,
    Reach,
    Vendor,
)
from claw_core.providers.problem import Fate, Problem, VendorError
from claw_core.sans_io import Operation, Together
from claw_core.text import squash, words
from claw_core.tool import ToolDefinition

#: The tools of a toolbox with no `allow`: everyday work, nothing destructive, and under 128 in all.
DEFAULT_TOOLS: dict[str, list[str]] = {
    toolkit: tools.split()
    for toolkit, tools in {
        "Asana": "CreateTask GetTaskById GetTasksWithoutId ListProjects UpdateTask",
        "DiscordBot": "ListChannels ListMessages ListServers SendMessage",
        "Figma": "AddCommentOrReply ExportImage GetComments GetFile",
        "Firecrawl": "MapWebsite ScrapeUrl",
        "Github": """CreateIssue CreateIssueComment CreatePullRequest GetFileContents GetIssue GetPullRequest
            ListIssues ListPullRequests SearchMyRepos""",
        "Gmail": "GetEmail GetThread ListEmails ReplyToEmail SearchEmailsByQuery SendEmail WriteDraftEmail",
        "GoogleCalendar": "CreateEvent FindTimeSlotsWhenEveryoneIsFree ListCalendars ListEvents UpdateEvent",
        "GoogleDocs": "CreateDocumentFromText GetDocumentAsDocmd InsertTextAtEndOfDocument SearchDocuments",
        "GoogleDrive": "CreateFolder DownloadFile GetFileTreeStructure SearchFiles",
        "GoogleNews": "SearchNewsStories",
        "GoogleSearch": "Search",
        "GoogleSheets": "CommentOnSpreadsheet InspectSpreadsheet SearchSpreadsheets",
        "Hubspot": "CreateContact GetCompanyDataByKeywords GetContactDataByKeywords ListDeals",
        "IntercomApi": "FetchConversationList GetConversationDetails ReplyToIntercomConversation",
        "Jira": "AddCommentToIssue CreateIssue GetIssueById ListProjects SearchIssuesWithoutJql UpdateIssue",
        "Linear": "AddComment CreateIssue GetIssue ListIssues ListTeams UpdateIssue",
        "MicrosoftOutlookCalendar": "CreateEvent ListEventsInTimeRange",
        "MicrosoftOutlookMail": "CreateAndSendEmail GetEmail ListEmails ReplyToEmail SearchEmails",
        "MicrosoftTeams": "GetChannelMessages ListChannels ListTeams SendMessageToChannel",
        "Mongodb": "DiscoverCollections DiscoverDatabases FindDocuments GetCollectionSchema",
        "Notion": "AppendContentToEndOfPage CreatePage GetPageContentById SearchByTitle",
        "Postgres": "DiscoverSchemas DiscoverTables ExecuteSelectQuery GetTableSchema",
        "Salesforce": "CreateLead GetAccountDataByKeywords SearchContacts SearchOpportunities",
        "Slack": "GetMessages GetThreadMessages GetUsersInfo ListConversations SendMessage",
        "Stripe": "ListCustomers ListInvoices ListPaymentIntents RetrieveBalance",
        "Zendesk": "AddTicketComment GetTicketComments ListTickets SearchArticles",
        "Zoom": "GetMeetingInvitation ListUpcomingMeetings",
    }.items()
}

_PAGE_SIZE = 100
_MOST_TOOLS = 200_000
_MOST_CONNECTIONS = 100_000
#: How long a browser is kept waiting while Arcade finishes a consent.
_FINISHING_SECONDS = 10
_SPELLINGS = {squash(toolkit): toolkit for toolkit in DEFAULT_TOOLS}
_STATES: dict[object, ConsentState] = {"completed": "granted", "pending": "pending", "not_started": "pending"}


class Arcade(Vendor):
    """Gives a `Toolbox` the tools that Arcade hosts.

    An option that is left out comes from the configuration. Nothing is fetched until a toolbox is used.

    Args:
        api_key: The Arcade API key. The default is `ARCADE_API_KEY`, or the saved key.
        base_url: The address of the Engine. It must use https, or http on loopback. The default is
            `ARCADE_BASE_URL`, or else Arcade's own.
        api_toolkits: Whether wildcards match the generated `*Api` toolkits. It is off by default.
        toolkits: Whole toolkits that a toolbox with no `allow` holds, besides the default tools.
        disabled_toolkits: Toolkits that no pattern can allow.
        default_tools: Whether a toolbox with no `allow` holds claw's list of everyday tools. It is on by
            default.
        consent_links: Whether a call that lacks consent starts a consent link. If it is off, your application
            calls `toolbox.auth.login` itself. It is on by default.
        prefix: The start of each tool name that a model sees. The default is "arcade".
        cache_seconds: How long a tool list on disk is used without asking the vendor. The default is 300.
        timeout: The seconds that each request may take. The default is 60.
        retries: How often a request is tried again after a transient failure. A write is tried again only if
            it certainly did not run. The default is 2.
        settings: The configuration to read. By default it is loaded from the environment and claw.toml.

    Raises:
        ClawError: There is no API key, or an option is not valid.
    """

    vendor = "Arcade"
    verifier_parameter = "flow_id"

    def __init__(
        self,
        api_key: str | None = None,
        base_url: str | None = None,
        *,
        api_toolkits: bool | None = None,
        toolkits: Iterable[str] | None = None,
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
            root="/v1",
            key_header=("authorization", "Bearer "),
            read_error=read_http_error,
            timeout=timeout,
            retries=retries,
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
        self._api_toolkits: bool = settings.get("arcade.api_toolkits", api_toolkits)

    def list_tools(self, toolkit: str | None) -> Operation[Listing | None]:
        try:
            first = yield from self._page(toolkit, 0)
        except VendorError as error:
            if toolkit and error.problem.status in (400, 404):
                return Listing()
            raise
        listing = Listing.read(first["items"], define, "qualified_name")
        if toolkit and any(squash(tool.toolkit) != squash(toolkit) for tool in listing.tools):
            return None
        size, total = len(first["items"]), first.get("total_count")
        if not size:
            return listing
        if not isinstance(total, int):
            spans = [(size, _MOST_TOOLS)]
        elif total > _MOST_TOOLS:
            raise self.api.endless_listing()
        else:
            spans = [(start, min(start + size, total)) for start in range(size, total, size)]
        for items in (yield Together([self._span(toolkit, *span, first["items"]) for span in spans])):
            more = Listing.read(items, define, "qualified_name")
            listing.tools += more.tools
            listing.broken += more.broken
        return listing

    def _page(self, toolkit: str | None, offset: int) -> Operation[dict[str, Any]]:
        query = {"limit": _PAGE_SIZE, "offset": offset, **({"toolkit": toolkit} if toolkit else {})}
        return self.api.fetch_page("/tools", query)

    def _span(self, toolkit: str | None, start: int, end: int, previous: list[Any]) -> Operation[list[Any]]:
        """The items from one offset to another, however short the pages come."""
        items: list[Any] = []
        while start + len(items) < end:
            page = (yield from self._page(toolkit, start + len(items)))["items"]
            if not page:
                break
            if page == previous:
                raise self.api.endless_listing()
            items += page
            previous = page
        return items

    def list_toolkits(self) -> Operation[None]:
        yield from ()

    def default_toolkits(self) -> Sequence[str]:
        named = (str(self.toolkits_for(toolkit, whole=True)[0]) for toolkit in self.toolkits)
        return [*(DEFAULT_TOOLS if self.has_default_tools else ()), *named]

    def is_default(self, tool: ToolDefinition) -> bool:
        is_listed = tool.provider_name.partition(".")[2] in DEFAULT_TOOLS.get(tool.toolkit, ())
        return (is_listed and self.has_default_tools) or squash(tool.toolkit) in map(squash, self.toolkits)

    def toolkits_for(self, start: str, *, whole: bool) -> Sequence[str | None]:
        parts = words(start)
        if whole:
            return [_SPELLINGS.get(squash(start)) or "".join(map(str.capitalize, parts))]
        runs = ("".join(parts[:count]) for count in range(len(parts), 0, -1))
        if known := next((run for run in runs if run in _SPELLINGS), None):
            suffix = "Api" if squash(start).startswith(known + "api") else ""
            return [_SPELLINGS[known] + suffix]
        return [parts[0].capitalize() if parts else None]

    def reach(self, tool: ToolDefinition) -> Reach:
        # ArcadeEngineApi can run any other tool and read tokens, so it would get round every filter.
        runs_others = squash(tool.toolkit) == "arcadeengineapi"
        if runs_others or (tool.toolkit.endswith("Api") and not self._api_toolkits):
            return Reach.NAMED_TOOLKIT
        return Reach.ANY_PATTERN

    def split_name(self, tool: ToolDefinition) -> tuple[list[str], bool]:
        toolkit, _, name = tool.provider_name.rpartition(".")
        parts = words(name)
        regular = toolkit.isalnum() and toolkit[0].isupper() and "".join(map(str.capitalize, parts)) == name
        # The toolkit is one word, or Google.DriveSearch and GoogleDrive.Search would share a name.
        return [squash(toolkit), *parts] if toolkit else parts, regular

    def execute(
        self, tool: ToolDefinition, arguments: dict[str, Any], user_id: str, account: str | None
    ) -> Operation[Done | Problem]:
        body = {**_naming(tool), "input": arguments, "user_id": user_id}
        reply = yield from self.api.send("POST", "/tools/execute", body=body)
        return reply if isinstance(reply, Problem) else read_execution(reply, tool)

    def consent_offers(self, tool: ToolDefinition, toolkit: Sequence[ToolDefinition]) -> list[ConsentOffer]:
        offers = [ConsentOffer(f"{tool.provider_name} only", _naming(tool))]
        provider = tool.authorization["provider"] if tool.authorization else {}
        if "provider_id" in provider or "id" in provider:
            scopes = {
                scope
                for other in toolkit
                if other.authorization and other.authorization["provider"] == provider
                for scope in other.authorization["scopes"]
            }
            requirement = {**provider, "oauth2": {"scopes": sorted(scopes)}}
            offers.append(
                ConsentOffer(f"all allowed {tool.toolkit} tools", {"auth_requirement": requirement})
            )
        return offers

    def start_consent(self, offer: ConsentOffer, user_id: str) -> Operation[Consent]:
        path = "/tools/authorize" if "tool_name" in offer.request else "/auth/authorize"
        body = {**offer.request, "user_id": user_id}
        if offer.return_url:
            body["next_uri"] = offer.return_url
        reply = yield from self.api.fetch("POST", path, body=body)
        # Only these three fields leave: `context` holds the user's OAuth token.
        return Consent(str(reply.get("id")), _STATES.get(reply.get("status"), "ended"), reply.get("url"))

    def consent_state(self, consent_id: str, hold: float) -> Operation[ConsentState]:
        wait = int(min(hold, self.api.timeout / 2))
        reply = yield from self.api.fetch(
            "GET", "/auth/status", query={"id": consent_id, **({"wait": wait} if wait > 0 else {})}
        )
        return _STATES.get(reply.get("status"), "ended")

    def confirm_user(self, secret: str, user_id: str) -> Operation[Confirmation]:
        body = {"flow_id": secret, "user_id": user_id}
        try:
            reply = yield from self.api.fetch("POST", "/auth/confirm_user", body=body)
        except VendorError as error:
            if error.problem.code == "user_mismatch":
                return Confirmation("wrong_user")
            if error.problem.status in (400, 404, 410):
                return Confirmation("ended")
            raise
        if not isinstance(consent_id := reply.get("auth_id"), str):
            raise VendorError(self.api.unreadable())
        try:
            state = yield from self.consent_state(consent_id, _FINISHING_SECONDS)
        except VendorError:  # The user is confirmed, and the secret is spent. Only the outcome is not known.
            state = "pending"
        return Confirmation(state, consent_id, next_url=reply.get("next_uri"))

    def list_grants(self, user_id: str, *, patient: bool) -> Operation[list[AccessGrant]]:
        items: list[Any] = []
        while True:
            # Arcade's Python SDK sends user[id], and its spec has user_id.
            query = {"user[id]": user_id, "user_id": user_id, "limit": 100, "offset": len(items)}
            page = yield from self.api.fetch_page("/admin/user_connections", query, patient=patient)
            is_repeated = page["items"] and page["items"] == items[-len(page["items"]) :]
            if is_repeated or len(items) > _MOST_CONNECTIONS:
                raise self.api.endless_listing()
            items += page["items"]
            if not page["items"] or len(items) >= (page.get("total_count") or _MOST_CONNECTIONS):
                break
        try:
            # A filter that is ignored lists every user's.
            return [_grant(item) for item in items if item.get("user_id") == user_id]
        except (KeyError, TypeError, AttributeError):
            raise VendorError(self.api.unreadable()) from None

    def serves(self, grant: AccessGrant, tool: ToolDefinition) -> bool:
        if not tool.authorization:
            return False
        provider = tool.authorization["provider"]
        name = (provider.get("provider_id") or provider.get("id") or "").removeprefix("arcade-")
        # Toolkits share a provider, and a tool such as WhoAmI needs only the scopes that they all have.
        scopes = [scope for scope in tool.authorization["scopes"] if "userinfo" not in scope]
        return (
            name == grant.name
            and set(scopes) <= set(grant.scopes)
            and bool(scopes or not tool.authorization["scopes"])
        )

    def access(self, tool: ToolDefinition, user_id: str) -> Operation[tuple[bool, list[str]]]:
        reply = yield from self.api.fetch(
            "GET", f"/tools/{quote(tool.provider_name, safe='')}", query={"user_id": user_id}
        )
        needs = reply.get("requirements") or {}
        has_consent = (
            tool.authorization is None
            or (needs.get("authorization") or {}).get("token_status") == "completed"
        )
        missing = [secret for secret in needs.get("secrets") or () if secret.get("met") is False]
        return has_consent, [str(secret.get("key")) for secret in missing]

    def revoke(self, grant_id: str) -> Operation[bool]:
        yield from self.api.fetch("DELETE", f"/admin/user_connections/{quote(grant_id, safe='')}")
        return False

    def probe(self) -> Operation[Problem | None]:
        # The health route takes no key, so it does not test one.
        for path, query in (("/health", None), ("/tools", {"limit": 1})):
            reply = yield from self.api.send("GET", path, query=query, timeout=10)
            if isinstance(reply, Problem):
                return reply
            if reply.get("healthy") is False:
                return Problem("Arcade says that it is not healthy.", Fate.NOT_RUN)
        return None


def _grant(item: dict[str, Any]) -> AccessGrant:
    status = str(item.get("connection_status") or "active").lower()
    return AccessGrant(
        item["id"], item["provider_id"].removeprefix("arcade-"), status, tuple(item.get("scopes") or ())
    )


def _naming(tool: ToolDefinition) -> dict[str, Any]:
    return {"tool_name": tool.provider_name, **({"tool_version": tool.version} if tool.version else {})}
