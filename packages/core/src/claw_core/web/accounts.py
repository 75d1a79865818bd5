"""The connections that one viewer may see, make and remove."""

from collections.abc import Mapping
from dataclasses import dataclass

from starlette.exceptions import HTTPException

from claw_core import Connection, Login, Toolbox, Verification, sans_io
from claw_core.errors import ClawError, NotFound
from claw_core.web.guards import is_web_address
from claw_core.web.viewer import Viewer


@dataclass(frozen=True, slots=True)
class ConnectableToolkit:
    #: As `login_toolkit` takes it, such as "arcade:Gmail".
    id: str
    name: str
    vendor: str


class ViewerAccounts:
    """A toolbox's `auth`, narrowed to a viewer. Every method blocks on a vendor.

    Args:
        chosen_user: The user whose connections an administrator has asked for.
    """

    def __init__(self, toolbox: Toolbox | None, viewer: Viewer, chosen_user: str | None) -> None:
        if toolbox is None:
            raise NotFound("This console was given no toolbox, so it has no connections.")
        self._toolbox = toolbox
        fixed = {toolbox.users.named(provider, None) for provider in toolbox.providers} - {None}
        self._user_id: str | None = chosen_user or viewer.user_id
        # An account that an administrator connected for someone else would be the administrator's own.
        self.may_connect = self._user_id == viewer.user_id
        if fixed and viewer.is_admin and chosen_user is None:
            self._user_id = None  # The toolbox names its user, who may differ from vendor to vendor.
        elif fixed - {self._user_id}:
            raise HTTPException(403, "The tools here are set up for another user.")

    def connections(self) -> list[Connection]:
        return self._toolbox.auth.connections(user_id=self._user_id)

    def toolkits(self) -> list[ConnectableToolkit]:
        """Give the allowed toolkits that need a user's consent, by name."""
        catalog = sans_io.run(self._toolbox.catalog())
        found = {
            (entry.definition.toolkit, provider.vendor)
            for provider in self._toolbox.providers
            for entry in catalog.connectable(provider)
            if entry.definition.authorization is not None
        }
        return [
            ConnectableToolkit(f"{vendor.lower()}:{name}", name, vendor)
            for name, vendor in sorted(found, key=lambda pair: (pair[0].lower(), pair[1]))
        ]

    def connect(self, toolkit: str, return_url: str | None = None, callback_url: str | None = None) -> Login:
        self._require_own()
        login = sans_io.run(
            self._toolbox.auth.login_to_toolkit(
                toolkit, self._user_id, return_url=return_url, callback_url=callback_url
            )
        )
        if login.link and not is_web_address(login.link):
            raise ClawError("The vendor's link for giving access is not a web address.")
        return login

    def verify(self, query: Mapping[str, str], server: str | None = None) -> Verification:
        self._require_own()
        return sans_io.run(self._toolbox.auth.verify_visitor(query, self._user_id, server))

    def wake_paused_calls(self) -> None:
        sans_io.run(self._toolbox.auth.wake_paused_calls(self._user_id))

    def _require_own(self) -> None:
        if not self.may_connect:
            raise HTTPException(403, "People connect their own accounts. Ask this user to do it.")

    def disconnect(self, connection_id: str) -> bool:
        """Give True if the grant was revoked at its service as well."""
        if all(connection.id != connection_id for connection in self.connections()):
            raise NotFound("There is no such connection.")
        return self._toolbox.auth.revoke(connection_id, user_id=self._user_id)
