"""The participants that need no framework: a plain function, and an agent on the relay."""

import asyncio
import contextvars
import inspect
import json
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any
from uuid import uuid4

from claw_core.errors import ClawError
from claw_core.relay import Message, Participant, RelayClient, RelayError
from claw_core.relay.message import checked_agent_id
from claw_core.relay.patience import patiently
from claw_core.relay.team_fields import team_fields, with_fields_in_text
from claw_core.sans_io import on_loop, waiting_loop
from claw_core.supervision import markers
from claw_core.supervision.policy.peers import Peer, current_peer

#: The message of a cancellation that is meant. Any other is this process ending, and the work may be resumed.
WITHDRAWN = "withdrawn"
_LONGEST_WAIT = 30 * 86_400.0
_HISTORY = 200

Member = Participant | Callable[[str], Any]


class _Function:
    def __init__(self, function: Callable[[str], Any]) -> None:
        self._function = function

    async def respond(self, text: str, conversation: str) -> str:
        function = self._function
        answer = (
            function(text) if inspect.iscoroutinefunction(function) else await _in_own_thread(function, text)
        )
        if inspect.isawaitable(answer):
            answer = await answer
        return answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False, default=str)


async def _in_own_thread(function: Callable[[str], Any], text: str) -> Any:
    """Not in the loop's pool, which is small, and where one stuck function keeps the process from ending."""
    result: Future[Any] = Future()

    def run() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(function(text))
            except (StopIteration, SystemExit) as error:  # Neither can pass through an event loop.
                result.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                result.set_exception(error)

    waiting_loop.set(asyncio.get_running_loop())
    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return await asyncio.wrap_future(result)


def as_participant(name: str, member: Any) -> Participant:
    if hasattr(member, "respond"):
        return member  # type: ignore[no-any-return]
    if not callable(member):
        raise ClawError(
            f"{name} is a {type(member).__name__}. Wrap an agent in its adapter's AgentParticipant."
        )
    return _Function(member)


class RemoteAgent:
    """An agent that is online through a relay. Its own owner decides which tools it uses for you."""

    def __init__(self, client: RelayClient, agent_id: str) -> None:
        self._client = client
        self._id = checked_agent_id(agent_id)

    async def respond(self, text: str, conversation: str) -> str:
        reply = await on_loop(self._client.loop, self._ask(text, current_peer()))
        if reply.type == "error":
            code = "untouched" if reply.fields.get("untouched") is True else "failed"
            raise RelayError(f"{self._id} answered: {reply.text}", code)
        return reply.text

    async def _ask(self, text: str, peer: Peer | None) -> Message:
        key = (peer and peer.key) or uuid4().hex
        fields: dict[str, Any] = {"key": key}
        if peer:
            text = text.removeprefix(markers.from_peer(peer.name, ""))  # The relay says who it is from.
            if "ack" in (await self._client.ready()).welcome.extensions:
                fields |= team_fields(peer, text)
            else:
                text = with_fields_in_text(text, team_fields(peer, text))
        try:
            if peer and peer.is_resumed and (earlier := await self._earlier_reply(text, fields)):
                return earlier
            ask = partial(self._client.ask, text, self._id, timeout=_LONGEST_WAIT, **fields)
            return await patiently(ask, "mailbox_full")
        except asyncio.CancelledError as error:
            if WITHDRAWN in error.args:
                with suppress(RelayError, TimeoutError):
                    async with asyncio.timeout(5):
                        # With a ref, it does not wait behind the agent's other mail.
                        await patiently(partial(self._client.send, {"key": key}, self._id, "cancel", ref=key))
            raise

    async def _earlier_reply(self, text: str, fields: dict[str, Any]) -> Message | None:
        """One that left the mailbox just before this process died."""
        # It raises for a plain relay, where asking again could run the task twice.
        await patiently(partial(self._client.history, 1))
        question = await patiently(
            partial(self._client.send, text, self._id, "question", **fields), "mailbox_full"
        )
        for message in await patiently(partial(self._client.history, _HISTORY)):
            if (message.sender, message.ref) == (self._id, question):
                self._client.acknowledge(message)
                return message
        return None
