"""A team's members, which may be plain functions or agents on a relay, and giving one of them a turn."""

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
from claw_core.redaction import redact
from claw_core.relay import Message, Participant, RelayClient, RelayError
from claw_core.relay.connection import retry_when_busy
from claw_core.relay.message import checked_address
from claw_core.relay.participant import run_turn
from claw_core.relay.team_peer import team_fields, with_fields_in_text
from claw_core.sans_io import on_loop
from claw_core.supervision import markers
from claw_core.supervision.gate.gate import Gate
from claw_core.supervision.policy.peers import Peer, current_peer
from claw_core.threads import waiting_loop

#: The message of a cancellation that is meant. Any other is this process ending, and the work may be resumed.
WITHDRAWN = "withdrawn"
_LONGEST_WAIT = 30 * 86_400.0
_HISTORY_SEARCHED = 200

Member = Participant | Callable[[str], Any]

_LONGEST_TRACED = 20_000


class _FunctionParticipant:
    def __init__(self, function: Callable[[str], Any]) -> None:
        self._function = function

    async def respond(self, text: str, conversation: str) -> str:
        if inspect.iscoroutinefunction(self._function):
            answer = self._function(text)
        else:
            answer = await _in_own_thread(self._function, text)
        if inspect.isawaitable(answer):
            answer = await answer
        return answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False, default=str)


async def _in_own_thread(function: Callable[[str], Any], text: str) -> Any:
    """Call a function in a daemon thread.

    The loop's own pool is small, and one stuck function in it keeps the process from ending.
    """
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
    return _FunctionParticipant(member)


class RemoteAgent:
    """A team member that is online at a relay. Its own owner decides which tools it uses for you.

    Args:
        client: Your connection to the relay.
        agent_id: The remote agent's id at the relay, or `id@relay` at a paired one.
    """

    def __init__(self, client: RelayClient, agent_id: str) -> None:
        self._client = client
        self._id = checked_address(agent_id)

    async def respond(self, text: str, conversation: str) -> str:
        """Send a message to the agent, and wait for its answer.

        Args:
            text: The message.
            conversation: This is not used, because a remote agent keeps one conversation for each sender.

        Raises:
            RelayError: The agent answered with an error, or the relay refused the message.
        """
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
            return await retry_when_busy(ask, "mailbox_full")
        except asyncio.CancelledError as error:
            if WITHDRAWN in error.args:
                with suppress(RelayError, TimeoutError):
                    async with asyncio.timeout(5):
                        # With a ref, it does not wait behind the agent's other mail.
                        await retry_when_busy(
                            partial(self._client.send, {"key": key}, self._id, "cancel", ref=key)
                        )
            raise

    async def _earlier_reply(self, text: str, fields: dict[str, Any]) -> Message | None:
        """Find a reply that left the mailbox just before this process died."""
        # It raises for a plain relay, where asking again could run the task twice.
        await retry_when_busy(partial(self._client.history, 1))
        question = await retry_when_busy(
            partial(self._client.send, text, self._id, "question", **fields), "mailbox_full"
        )
        for message in await retry_when_busy(partial(self._client.history, _HISTORY_SEARCHED)):
            if (message.sender, message.ref) == (self._id, question):
                self._client.acknowledge(message)
                return message
        return None


def quoted(text: str, longest: int) -> str:
    """Give what a participant said as one string literal, which cannot pass for the prompt around it."""
    text = markers.escape(text)
    literal = json.dumps(text[:longest], ensure_ascii=False)
    if len(text) > longest:
        return f"{literal} (cut off: {len(text) - longest} more characters are not shown)"
    return literal


def start_turn(
    participant: Participant, peer: Peer, conversation: str, user_id: str | None
) -> asyncio.Task[str]:
    # A new context, or a framework would take the turn for a part of the run that asked for it.
    return asyncio.create_task(
        run_turn(peer, participant, conversation, user_id), context=contextvars.Context()
    )


async def stop_turn(turn: asyncio.Task[str], *, withdraw: bool) -> None:
    """Cancel a turn. With `withdraw`, a remote agent is told to stop as well."""
    turn.cancel(WITHDRAWN if withdraw else None)
    await asyncio.wait([turn], timeout=10)
    if turn.done() and not turn.cancelled():
        turn.exception()  # Or asyncio would report it as never retrieved.


def describe_failure(error: BaseException | None, seconds: float) -> str:
    """Say why a turn failed. With no error, it ran out of its `seconds`."""
    if error is None:
        return f"There was no answer within {seconds:g} s."
    return redact(str(error) if isinstance(error, ClawError) else f"{type(error).__name__}: {error}")[:2_000]


def trace_speech(gate: Gate, speaker: str, text: str) -> None:
    if not gate.is_off:
        with gate.log.noting():
            gate.log.trace("speech", {"speaker": speaker, "content": redact(text)[:_LONGEST_TRACED]})
