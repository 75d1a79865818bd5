"""Commands that a person types into a chat. They are no tool, so a model cannot change who it is."""

import re
from typing import Protocol

from claw_core.auth.identity import agreed_user
from claw_core.catalog.catalog import Changes
from claw_core.errors import ClawError
from claw_core.sans_io import Operation
from claw_core.supervision.policy.peers import current_source
from claw_core.toolbox.auth import Auth, AuthOwner
from claw_core.toolbox.chat_approvals import APPROVAL_VERBS, answer_approval_command

_COMMAND = re.compile(r"(?i)[\s\ufeff]*/(claw|composio|arcade)(?:\s+([^\n]{0,500}))?\s*")
_HELP = (
    "Commands: /{0} whoami [USER], connect TOOLKIT, list, disconnect ID, refresh, status, "
    "approvals [ID], approve ID..., reject ID... [NOTE]."
)
_NEED_A_USER = ("connect", "list", "disconnect", *APPROVAL_VERBS)


class CommandTarget(AuthOwner, Protocol):
    """What the commands need of a toolbox."""

    auth: Auth

    def reload(self) -> Operation[Changes]: ...


def answer_command(
    toolbox: CommandTarget, text: str, session_id: str, user_id: str | None
) -> Operation[str | None]:
    if not (match := _COMMAND.fullmatch(text)):
        return None
    name = match[1].lower()
    verb, *given = (match[2] or "").split() or ["help"]
    verb, vendor = verb.lower(), None if name == "claw" else name
    # A schedule speaks with its owner's authority, but has not looked at what it would approve.
    if current_source() == "agent" or (verb in APPROVAL_VERBS and current_source() not in (None, "user")):
        return "Only a person can give this command."
    try:
        if vendor and vendor not in [provider.vendor.lower() for provider in toolbox.providers]:
            return f"{vendor.capitalize()} is not set up here."
        if verb == "whoami":
            return _whoami(toolbox, given, session_id, user_id)
        user_id = agreed_user(user_id, toolbox.users.of_session(session_id))
        if toolbox.users.from_session and not user_id and verb in _NEED_A_USER:
            return f"Say who you are first: /{name} whoami USER"
        if verb in APPROVAL_VERBS:
            user = toolbox.users.sole(user_id)
            if user is None:
                return "No single user is set, so no approvals are yours."
            return answer_approval_command(toolbox.supervisor, f"/{name}", verb, given, session_id, user)
        return (yield from _answer(toolbox, [verb, *given], vendor, user_id)) or _HELP.format(name)
    except ClawError as error:
        return str(error)


def _whoami(toolbox: CommandTarget, given: list[str], session_id: str, user_id: str | None) -> str:
    force = "--force" in given
    names = [word for word in given if word != "--force"]
    if len(names) > 1 or any(
        name.startswith(("-", "\u2014", "\u2013")) or not name.isprintable() for name in names
    ):
        return "Give one user id, and --force if you mean to change it."
    if names:
        if toolbox.users.from_session and not session_id:
            return "The application gave no session, so there is nowhere to keep the user."
        if agreed_user(user_id) not in (None, names[0]):
            return "The application has named your user, so it cannot be changed from the chat."
        toolbox.users.set_for_session(session_id, names[0], force=force)
    user = toolbox.users.sole(agreed_user(user_id, toolbox.users.of_session(session_id)))
    return f"You are {user}." if user else "No single user is set."


def _answer(
    toolbox: CommandTarget, words: list[str], vendor: str | None, user_id: str | None
) -> Operation[str | None]:
    match words:
        case ["connect", *toolkit] if toolkit:
            login = yield from toolbox.auth.login_to_toolkit(" ".join(toolkit), user_id, vendor=vendor)
            if login.link:
                return f"To connect {login.toolkit}, open {login.link}"
            return f"{login.toolkit} is connected already."
        case ["list"]:
            connections = yield from toolbox.auth.list_connections(user_id, vendor)
            return (
                "\n".join(f"{c.id}  {c.vendor} {c.name}  {c.status}" for c in connections)
                or "Nothing is connected."
            )
        case ["disconnect", connection_id]:
            at_service = yield from toolbox.auth.revoke_connection(connection_id, user_id, vendor)
            return describe_revocation(at_service)
        case ["refresh"]:
            return str((yield from toolbox.reload()))
        case ["status"]:
            count = len((yield from toolbox.catalog()).specs)
            vendors = " and ".join(provider.label for provider in toolbox.providers)
            connected = ", ".join(sorted((yield from toolbox.auth.connected_toolkits(user_id)))) or "nothing"
            user = toolbox.users.sole(user_id) or "not set"
            return f"User: {user}\nTools: {count}, from {vendors}\nConnected: {connected}"
    return None


def describe_revocation(at_service: bool) -> str:
    if at_service:
        return "Disconnected, and the grant is revoked."
    return (
        "Disconnected. The service may still list the grant: remove it in that account's security settings."
    )
