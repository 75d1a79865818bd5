"""The sandbox as a test sees it."""

import json
from difflib import get_close_matches
from typing import Any, Self

from claw_core.auth.return_url import checked_return_url
from claw_core.errors import ClawError
from claw_core.providers.arcade import Arcade
from claw_core.providers.composio import Composio
from claw_core.testing.sandbox.apps import Chat, IssueTracker, Mailbox
from claw_core.testing.sandbox.backend import Backend
from claw_core.testing.sandbox.catalog import CatalogSource, ServedTool, read_catalog
from claw_core.testing.sandbox.composio_accounts import KEY_FIELDS
from claw_core.testing.sandbox.consent import ConsentState
from claw_core.testing.sandbox.faults import Fault
from claw_core.testing.sandbox.routing import SandboxRequest, new_id
from claw_core.testing.sandbox.server import HOST, SandboxServer
from claw_core.testing.sandbox.tools.runner import Execution, built_in_catalog
from claw_core.testing.sandbox.webhooks import Delivery


class Sandbox:
    """A stand-in for Arcade's and Composio's HTTP APIs, on one loopback port.

    Use it in a `with` block, or call `start` and `stop`.

    Args:
        *catalogs: Each is the path of a catalog file, or a list of tool items in either vendor's form. With
            none, the built-in mail, chat and issue tools are served.
        port: The port to listen on. With 0, a free one is chosen.
        page_size: The most items on a page of any listing. By default, the vendors' own limits apply.
        api_key: The key that both APIs accept. By default, it is random.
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
        self._server: SandboxServer | None = None
        self._backend = Backend(self.api_key, page_size)
        self._users_granted_all: set[str] = set()
        self.serve(*catalogs)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exc_info: object) -> None:
        self.stop()

    def start(self) -> Self:
        """Start listening. After `stop`, it comes back on the same port with the same state."""
        if self._server is None:
            with self._backend.lock:
                self._backend.links.allow_waiting(True)
            try:
                self._server = SandboxServer(self._backend, self._port)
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
            with self._backend.lock:
                self._backend.links.allow_waiting(False)
            server.stop()
        self._backend.composio.triggers.webhooks.stop()

    @property
    def url(self) -> str:
        """The base URL of both vendors' APIs."""
        if not self._port:
            raise ClawError("The sandbox has no address yet. Use it in a with block, or call start().")
        return f"http://{HOST}:{self._port}"

    def arcade(self, **options: Any) -> Arcade:
        """Return an Arcade provider that talks to this sandbox.

        Args:
            **options: Further arguments for `Arcade`, such as `timeout`.
        """
        return Arcade(**{"api_key": self.api_key, "base_url": self.url, **options})

    def composio(self, **options: Any) -> Composio:
        """Return a Composio provider that talks to this sandbox.

        Args:
            **options: Further arguments for `Composio`, such as `timeout`.
        """
        own = {"api_key": self.api_key, "base_url": self.url, "webhook_secret": self.webhook_secret}
        return Composio(**{**own, **options})

    def serve(self, *catalogs: CatalogSource) -> None:
        """Replace the served tools. The users' grants and apps stay as they are.

        Args:
            *catalogs: Each is the path of a catalog file, or a list of tool items in either vendor's form.
                With none, the built-in mail, chat and issue tools are served.
        """
        tools = [tool for source in catalogs for tool in read_catalog(source)]
        with self._backend.lock:
            before = {(tool.name, tool.scopes) for tool in self._backend.catalog.tools()}
            self._backend.catalog.replace(tools if catalogs else built_in_catalog())
            added = [tool for tool in self._backend.catalog.tools() if (tool.name, tool.scopes) not in before]
            for user_id in self._users_granted_all:
                self._grant(user_id, added)

    def grant(self, user_id: str, toolkit: str | None = None) -> None:
        """Give a user's consent at both vendors.

        Consent to every toolkit also covers the tools that are served later.

        Args:
            user_id: The user whose consent changes.
            toolkit: The toolkit's name, in any letter case. None means every toolkit.
        """
        with self._backend.lock:
            self._grant(user_id, self._tools(toolkit))
            if toolkit is None:
                self._users_granted_all.add(user_id)

    def revoke(self, user_id: str, toolkit: str | None = None) -> None:
        """Withdraw a user's consent, as they would at the service itself.

        Composio does not notice this, so its account stays ACTIVE while its calls fail.

        Args:
            user_id: The user whose consent changes.
            toolkit: The toolkit's name, in any letter case. None means every toolkit.
        """
        with self._backend.lock:
            tools = self._tools(toolkit)
            self._users_granted_all.discard(user_id)
            self._backend.arcade.grants.revoke(user_id, tools)
            self._backend.composio.accounts.revoke(user_id, tools)

    def expire(self, user_id: str, toolkit: str | None = None) -> None:
        """Make a user's grants and pending consent links expire.

        Args:
            user_id: The user whose consent changes.
            toolkit: The toolkit's name, in any letter case. None means every toolkit.
        """
        with self._backend.lock:
            tools = self._tools(toolkit)
            self._users_granted_all.discard(user_id)
            self._backend.arcade.grants.expire(user_id, tools)
            self._backend.composio.accounts.expire(user_id, tools)
            self._backend.composio.triggers.announce_expiries()

    def consent(self, url: str, allow: bool = True) -> str | None:
        """Press Allow or Deny on the page of a consent link. Where the page asks for a key, one is made up.

        Args:
            url: The link's whole URL.
            allow: Whether to press Allow.

        Returns:
            The address to which a browser would be sent next: the verifier's, the link's return address, or None.

        Raises:
            ClawError: The link is unknown, or is no longer pending.
        """
        with self._backend.lock:
            link = self._backend.links.find(url)
            if link is None:
                raise ClawError(f"{url!r} is not a consent link of this sandbox. Pass the link's whole URL.")
            if link.state is not ConsentState.PENDING:
                raise ClawError(f"This consent link is already {link.state}. Ask for a new one.")
            return self._backend.links.press(link, ConsentState.ALLOWED if allow else ConsentState.DENIED)

    @property
    def verifier_url(self) -> str | None:
        """The project's verifier at both vendors. While it is set, OAuth consent counts only once that confirms it."""
        return self._backend.links.verifier_url

    @verifier_url.setter
    def verifier_url(self, url: str | None) -> None:
        self._backend.links.verifier_url = checked_return_url(url, "verifier_url")

    def auth_config(self, toolkit: str, *, enabled: bool = True) -> str:
        """Add a Composio auth config, as a project with its own OAuth app would, and return its id.

        Args:
            toolkit: The toolkit that the config is for.
            enabled: Whether it may be used. A listing leaves out one that is not.
        """
        with self._backend.lock:
            self._tools(toolkit)
            config = self._backend.composio.accounts.add_config(toolkit.lower(), managed=False)
            config.is_enabled = enabled
            return config.id

    def auth_scheme(self, toolkit: str, scheme: str) -> None:
        """Make a Composio toolkit one that has no managed auth.

        Args:
            toolkit: The toolkit's name, in any letter case.
            scheme: With "API_KEY", "BEARER_TOKEN" or "BASIC", users type a secret on the consent page. With
                "OAUTH2", the project needs an auth config of its own.
        """
        if scheme.upper() not in KEY_FIELDS:
            raise ClawError(f"The scheme must be one of {', '.join(KEY_FIELDS)}, not {scheme!r}.")
        with self._backend.lock:
            self._tools(toolkit)
            self._backend.composio.accounts.unmanaged[toolkit.lower()] = scheme.upper()

    def respond(self, tool: str, result: Any) -> None:
        """Set what a served tool gives from now on, in place of its own work. Consent is still needed.

        Args:
            tool: The vendor's name for the tool, such as "Gmail.SendEmail" or "GMAIL_SEND_EMAIL".
            result: Plain JSON values, or a function that makes them from the call, as `executions` lists it.
                The function may be async. If it raises, the tool fails with the error's text.

        Raises:
            ClawError: No such tool is served, or the result cannot be sent as JSON.
        """
        try:
            text = "" if callable(result) else json.dumps(result)
        except (TypeError, ValueError, RecursionError) as error:
            raise ClawError(f"The result for {tool} cannot be sent as JSON ({error}).") from None
        with self._backend.lock:
            served = self._backend.catalog.named(tool)
            responder = result if callable(result) else lambda call: json.loads(text)
            self._backend.runner.responders[served.vendor, served.name] = responder

    def file(self, name: str, content: bytes | str) -> dict[str, str]:
        """Host a file, and return the object that stands for it in the result of a Composio tool.

        Args:
            name: The file's name.
            content: Its bytes, or text to store as UTF-8.
        """
        with self._backend.lock:
            return self._backend.files.add(
                self.url, name, content.encode() if isinstance(content, str) else content
            )

    def inject(self, fault: Fault, path: str | None = None, times: int | None = 1) -> None:
        """Queue a fault for the coming requests.

        Args:
            fault: What goes wrong.
            path: Only requests whose path contains this text are affected. The default is "/execute", or
                "/tools" for a looping cursor.
            times: How many requests are affected. None means all of them, until `clear_faults` is called.
        """
        with self._backend.lock:
            self._backend.faults.add(fault, path, times)

    def clear_faults(self) -> None:
        """Remove every fault that is still queued."""
        with self._backend.lock:
            self._backend.faults.clear()

    @property
    def executions(self) -> list[Execution]:
        """The calls that reached their tool, oldest first."""
        return self._backend.runner.executions

    @property
    def requests(self) -> list[SandboxRequest]:
        """Every API request, oldest first, including those that were refused or met a fault."""
        return self._backend.requests

    @property
    def uploads(self) -> dict[str, bytes]:
        """The files uploaded to Composio, by s3key."""
        return self._backend.composio.files.uploads

    @property
    def webhook_secret(self) -> str:
        """The secret that signs the events of triggers. The providers from `composio` have it."""
        return self._backend.composio.triggers.webhooks.secret

    @property
    def deliveries(self) -> list[Delivery]:
        """The signed events, oldest first. They are listed here even if no webhook is registered."""
        return self._backend.composio.triggers.webhooks.deliveries

    def mailbox(self, user_id: str) -> Mailbox:
        """Return a user's mailbox, which starts with a few mails.

        Args:
            user_id: The user whom it belongs to.
        """
        with self._backend.lock:
            return self._backend.runner.apps(user_id).mailbox

    def chat(self, user_id: str) -> Chat:
        """Return a user's chat workspace, which starts with a few messages.

        Args:
            user_id: The user whom it belongs to.
        """
        with self._backend.lock:
            return self._backend.runner.apps(user_id).chat

    def issues(self, user_id: str) -> IssueTracker:
        """Return a user's issue tracker, which starts with a few issues.

        Args:
            user_id: The user whom it belongs to.
        """
        with self._backend.lock:
            return self._backend.runner.apps(user_id).issues

    def _grant(self, user_id: str, tools: list[ServedTool]) -> None:
        self._backend.arcade.grants.grant(user_id, tools)
        self._backend.composio.accounts.grant(user_id, tools)

    def _tools(self, toolkit: str | None) -> list[ServedTool]:
        if not isinstance(toolkit, str | None):
            raise ClawError(f"Name one toolkit at a time, or none for all of them, not {toolkit!r}.")
        tools = self._backend.catalog.tools(toolkit)
        if toolkit is not None and not tools:
            nearest = get_close_matches(toolkit.lower(), self._backend.catalog.toolkits(), cutoff=0)
            fix = f"The nearest are: {', '.join(nearest)}." if nearest else "Its catalog is empty."
            raise ClawError(f"The sandbox serves no toolkit named {toolkit!r}. {fix}")
        return tools
