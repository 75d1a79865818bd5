"""The sandbox as a test sees it."""

from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, Self

from claw_core.errors import ClawError

from .apps import Chat, IssueTracker, Mailbox
from .catalog import ServedTool
from .catalog_sources import CatalogSource, read_catalog
from .consent import LinkState
from .exchange import Request
from .faults import Fault
from .runner import Execution
from .server import HOST, Server
from .service import Service
from .stamps import new_id
from .tools import built_in_catalog

if TYPE_CHECKING:
    from claw_core import Arcade, Composio


class Sandbox:
    """A stand-in for Arcade's and Composio's HTTP APIs, on one loopback port.

    Each of `catalogs` is a file or a list of tool items in either vendor's form; with none, the built-in
    mail, chat and issue tools are served. `page_size` caps every page of every listing.
    """

    def __init__(
        self,
        *catalogs: CatalogSource,
        port: int = 0,
        page_size: int | None = None,
        api_key: str | None = None,
    ) -> None:
        if not 0 <= port <= 65535:
            raise ClawError(f"The port must be from 1 to 65535, or 0 for a free one, not {port}.")
        if page_size is not None and page_size < 1:
            raise ClawError(f"page_size must be 1 or more, not {page_size}.")
        # A key of its own keeps a client's cache from mixing up two sandboxes that got the same port.
        self.api_key = api_key or new_id("arc_sandbox")
        self._port = port
        self._server: Server | None = None
        self._service = Service(self.api_key, page_size)
        self._users_granted_all: set[str] = set()
        self.serve(*catalogs)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exc_info: object) -> None:
        self.stop()

    def start(self) -> Self:
        """Start listening. After `stop`, it comes back on the same port with the same state."""
        if self._server is None:
            with self._service.lock:
                self._service.links.allow_waiting(True)
            try:
                self._server = Server(self._service, self._port)
            except OSError as error:
                raise ClawError(
                    f"The sandbox cannot listen on {HOST}:{self._port}: {error.strerror}. "
                    "Choose another port, or 0 for a free one."
                ) from None
            self._port = self._server.port
        return self

    def stop(self) -> None:
        """Close the port and every open connection."""
        server, self._server = self._server, None
        if server is not None:
            with self._service.lock:
                self._service.links.allow_waiting(False)
            server.stop()

    @property
    def url(self) -> str:
        """The base URL for both vendors."""
        if not self._port:
            raise ClawError("The sandbox has no address yet. Use it in a with block, or call start().")
        return f"http://{HOST}:{self._port}"

    def arcade(self, **options: Any) -> "Arcade":
        """An Arcade provider that talks to this sandbox."""
        from claw_core import Arcade

        return Arcade(**{"api_key": self.api_key, "base_url": self.url, **options})

    def composio(self, **options: Any) -> "Composio":
        """A Composio provider that talks to this sandbox."""
        from claw_core import Composio

        return Composio(**{"api_key": self.api_key, "base_url": self.url, **options})

    def serve(self, *catalogs: CatalogSource) -> None:
        """Replace the served tools; with no catalog, by the built-in ones. Grants and apps stay."""
        tools = [tool for source in catalogs for tool in read_catalog(source)]
        with self._service.lock:
            before = {(tool.name, tool.scopes) for tool in self._service.catalog.tools()}
            self._service.catalog.replace(tools if catalogs else built_in_catalog())
            added = [tool for tool in self._service.catalog.tools() if (tool.name, tool.scopes) not in before]
            for user_id in self._users_granted_all:
                self._grant(user_id, added)

    def grant(self, user_id: str, toolkit: str | None = None) -> None:
        """Consent at both vendors, to one toolkit or to all, including those that are served later."""
        with self._service.lock:
            self._grant(user_id, self._tools(toolkit))
            if toolkit is None:
                self._users_granted_all.add(user_id)

    def revoke(self, user_id: str, toolkit: str | None = None) -> None:
        """Withdraw consent at the provider. Composio does not notice: its account stays ACTIVE."""
        with self._service.lock:
            tools = self._tools(toolkit)
            self._users_granted_all.discard(user_id)
            self._service.arcade.grants.revoke(user_id, tools)
            self._service.composio.accounts.revoke(user_id, tools)

    def expire(self, user_id: str, toolkit: str | None = None) -> None:
        """Let the user's grants and pending links run out."""
        with self._service.lock:
            tools = self._tools(toolkit)
            self._users_granted_all.discard(user_id)
            self._service.arcade.grants.expire(user_id, tools)
            self._service.composio.accounts.expire(user_id, tools)

    def consent(self, url: str, allow: bool = True) -> None:
        """Press Allow or Deny on the page of a consent link."""
        with self._service.lock:
            link = self._service.links.find(url)
            if link is None:
                raise ClawError(f"{url!r} is not a consent link of this sandbox. Pass the link's whole URL.")
            if link.state is not LinkState.PENDING:
                raise ClawError(f"This consent link is already {link.state}. Ask for a new one.")
            self._service.links.settle(link, LinkState.ALLOWED if allow else LinkState.DENIED)

    def auth_config(self, toolkit: str) -> str:
        """Add a Composio auth config, as a project with its own OAuth app would, and return its id."""
        with self._service.lock:
            self._tools(toolkit)
            return self._service.composio.accounts.add_config(toolkit.lower(), managed=False).id

    def inject(self, fault: Fault, path: str | None = None, times: int | None = 1) -> None:
        """Queue a fault for the next `times` requests (None: all) whose path contains `path`.

        `path` defaults to "/execute", or to "/tools" for a looping cursor.
        """
        with self._service.lock:
            self._service.faults.add(fault, path, times)

    def clear_faults(self) -> None:
        with self._service.lock:
            self._service.faults.clear()

    @property
    def executions(self) -> list[Execution]:
        """The calls that reached their tool, oldest first."""
        return self._service.runner.executions

    @property
    def requests(self) -> list[Request]:
        """Every API request, oldest first, including those that were refused or met a fault."""
        return self._service.requests

    @property
    def uploads(self) -> dict[str, bytes]:
        """The files uploaded to Composio, by s3key."""
        return self._service.composio.files.uploads

    def mailbox(self, user_id: str) -> Mailbox:
        with self._service.lock:
            return self._service.runner.apps(user_id).mailbox

    def chat(self, user_id: str) -> Chat:
        with self._service.lock:
            return self._service.runner.apps(user_id).chat

    def issues(self, user_id: str) -> IssueTracker:
        with self._service.lock:
            return self._service.runner.apps(user_id).issues

    def _grant(self, user_id: str, tools: list[ServedTool]) -> None:
        self._service.arcade.grants.grant(user_id, tools)
        self._service.composio.accounts.grant(user_id, tools)

    def _tools(self, toolkit: str | None) -> list[ServedTool]:
        tools = self._service.catalog.tools(toolkit)
        if toolkit is not None and not tools:
            nearest = get_close_matches(toolkit.lower(), self._service.catalog.toolkits(), cutoff=0)
            fix = f"The nearest are: {', '.join(nearest)}." if nearest else "Its catalog is empty."
            raise ClawError(f"The sandbox serves no toolkit named {toolkit!r}. {fix}")
        return tools
