"""Keeping an agent online: which messages reach it, with what authority, and where its answers go."""

import asyncio
import logging
import sys
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import AsyncExitStack, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Literal, Protocol

from claw_core.auth.identity import acting_as
from claw_core.errors import ClawError
from claw_core.outcome import Held, NeedsConsent
from claw_core.providers.base import names
from claw_core.redaction import redact
from claw_core.relay.client import RelayClient
from claw_core.relay.inbox import remember
from claw_core.relay.limits import Limits
from claw_core.relay.message import EVERYONE, Message, RelayError, checked_agent_id
from claw_core.store import DAY
from claw_core.supervision import status
from claw_core.supervision.builtin_hooks import mentions
from claw_core.supervision.peers import Peer, serving
from claw_core.supervision.rules import Rule
from claw_core.supervision.supervisor import Supervisor
from claw_core.tool import ToolCall, digest
from claw_core.words import plain

_SIDE_BY_SIDE = 8
_CONTEXT_MESSAGES, _CONTEXT_CHARS = 20, 1_000
_PEERS_KEPT = 1_000
_OUTCOME_KEPT = 30 * DAY

logger = logging.getLogger("claw")


class Participant(Protocol):
    """An agent of any framework, under supervision."""

    supervisor: Supervisor

    async def respond(self, text: str, conversation: str) -> str:
        """Its answer. Messages with the same `conversation` share a history."""


@dataclass(frozen=True, slots=True)
class Notice:
    """Something for the agent's owner to see."""

    kind: Literal["received", "sent", "approval", "consent", "problem"]
    peer: str
    text: str
    outcome: Held | NeedsConsent | None = None

    def __str__(self) -> str:
        lead = {"received": f"from {self.peer}", "sent": f"to {self.peer}"}.get(
            self.kind, f"{self.kind} ({self.peer})"
        )
        return plain(f"{status.MARKER} {lead}: {self.text}")


def _print(notice: Notice) -> None:
    print(notice, file=sys.stderr, flush=True)


class Channel:
    def __init__(
        self,
        participant: Participant,
        client: RelayClient | None = None,
        *,
        skills: Iterable[str] = (),
        peers: Mapping[str, Iterable[str]] | None = None,
        user_id: str | None = None,
        background: bool = False,
        notify: Callable[[Notice], object] = _print,
        answer_questions: bool = False,
        max_hops: int = 8,
        per_minute: int = 20,
        per_hour: int = 200,
        turn_seconds: float = 300,
    ) -> None:
        """`peers` gives the tools that each peer, or "*", may make the agent use. By default, none."""
        self._participant = participant
        self._client = client or RelayClient()
        self._skills = names(skills, "skills")
        self._allowed = {
            name if name == EVERYONE else checked_agent_id(name): [
                Rule("allow", tool).tool for tool in names(tools, "peers")
            ]
            for name, tools in (peers or {}).items()
        }
        self._user_id = user_id
        self._background, self._notify = background, notify
        self._answers_questions = answer_questions
        self._limits = Limits(max_hops, per_minute, per_hour)
        self._turn_seconds = turn_seconds
        self._overheard: deque[tuple[int, Message]] = deque(maxlen=_CONTEXT_MESSAGES)
        self._heard = 0
        self._told_up_to: OrderedDict[str, int] = OrderedDict()
        self._latest_turn: dict[str, asyncio.Task[None]] = {}
        self._room = asyncio.Semaphore(_SIDE_BY_SIDE)

    async def run(self) -> None:
        """Until it is cancelled, the client is closed, or the relay refuses the token."""
        turns: set[asyncio.Task[None]] = set()
        async with AsyncExitStack() as stack:
            if self._client.loop is None:
                await stack.enter_async_context(self._client)
            try:
                if self._skills:
                    await self._client.announce(self._skills)
                while True:
                    if turn := self._route(await self._client.receive()):
                        turns.add(turn)
                        turn.add_done_callback(turns.discard)
            except RelayError as error:
                if error.code != "closed":
                    raise
            finally:
                for turn in turns:
                    turn.cancel()
                await asyncio.gather(*turns, return_exceptions=True)

    def _route(self, message: Message) -> asyncio.Task[None] | None:
        self._tell(Notice("received", message.sender, message.text))
        if not self._wants_answer(message):
            self._heard += 1
            self._overheard.append((self._heard, message))
            self._client.acknowledge(message)
            return None
        hops, refusal = self._limits.admit(message)
        if refusal and not self._limits.should_tell(message.sender):
            self._client.acknowledge(message)
            return None
        earlier = self._latest_turn.get(message.sender)
        turn = self._latest_turn[message.sender] = asyncio.create_task(
            self._turn(message, hops, refusal, earlier)
        )
        return turn

    def _wants_answer(self, message: Message) -> bool:
        if (
            message.sender == self._client.id
            or message.type == "error"
            or (message.type == "answer" and message.ref)
        ):
            return False
        is_open_question = self._answers_questions and message.type == "question"
        return not message.is_broadcast or is_open_question or mentions(message.text, self._client.id)

    async def _turn(
        self, message: Message, hops: int, refusal: str | None, earlier: asyncio.Task[None] | None
    ) -> None:
        try:
            if earlier:
                await asyncio.wait([earlier])
            async with self._room:
                kind, text = (
                    self._problem(message, refusal) if refusal else await self._outcome(message, hops)
                )
            await self._reply(message, kind, text, hops + 1)
            self._client.acknowledge(message)
        except ClawError as error:  # Unacknowledged, so it comes again when the agent is next started.
            self._problem(message, f"The message was not answered. {error}")
        finally:
            if self._latest_turn.get(message.sender) is asyncio.current_task():
                del self._latest_turn[message.sender]

    async def _outcome(self, message: Message, hops: int) -> tuple[str, str]:
        """A message comes again after a crash. It is run again only if it had led to no write and no answer."""
        store, key = self._participant.supervisor.store, digest(self._client.id, message.sender, message.id)
        if earlier := store.get("relay-turns", key):
            return earlier[0], earlier[1]
        cut_off = [
            "error",
            "The agent was stopped, and may have done part of this. Check before you ask again.",
        ]
        before_write = partial(store.add, "relay-turns", key, cut_off, _OUTCOME_KEPT, synced=True)
        try:
            outcome = "answer", redact(await self._respond(message, hops, before_write))
        except Exception as error:
            logger.exception("The agent failed on a message from %r.", message.sender)
            self._problem(message, f"The agent failed with {type(error).__name__}: {error}")
            outcome = (
                "error",
                cut_off[1] if store.get("relay-turns", key) else "The agent failed, or ran out of time.",
            )
        store.put("relay-turns", key, outcome, _OUTCOME_KEPT)
        return outcome

    async def _respond(self, message: Message, hops: int, before_write: Callable[[], object]) -> str:
        sender = message.sender
        overheard = self._news_for(sender)
        lines = [
            status.from_peer(other.sender, other.text[:_CONTEXT_CHARS], overheard=True) for other in overheard
        ]
        peer = Peer(
            sender,
            [*self._allowed.get(sender, ()), *self._allowed.get(EVERYONE, ())],
            request=message.text,
            context="\n".join(lines),
            prompt="\n".join([status.from_peer(sender, message.text), *lines]),
            tell_owner=partial(self._tell_owner, sender),
            before_write=before_write,
            hops=hops + 1,
        )
        with serving(peer), acting_as(self._user_id) if self._user_id else nullcontext():
            async with asyncio.timeout(self._turn_seconds):
                return await self._participant.respond(peer.prompt, f"arc:{self._client.id}:{sender}")

    def _news_for(self, peer: str) -> list[Message]:
        """What was overheard since the peer's last turn. Another's direct message is none of its business."""
        since = self._told_up_to.get(peer, 0)
        remember(self._told_up_to, peer, self._heard, _PEERS_KEPT)
        return [m for number, m in self._overheard if number > since and (m.is_broadcast or m.sender == peer)]

    async def _reply(self, message: Message, kind: str, text: str, hops: int) -> None:
        while True:
            try:
                await self._client.send(
                    text, message.sender, kind, message.id, key=digest("re", message.id), hops=hops
                )
            except RelayError as error:
                if error.code in ("rate_limited", "timeout"):
                    await asyncio.sleep(error.retry_after or 1)
                    continue
                if error.code == "closed":
                    raise
                self._problem(message, f"The answer was not delivered. {error}")
                if error.code == "invalid_message" and kind == "answer":
                    await self._reply(message, "error", "The agent's answer could not be sent.", hops)
            else:
                self._tell(Notice("sent", message.sender, text))
            return

    def _problem(self, message: Message, text: str) -> tuple[str, str]:
        self._tell(Notice("problem", message.sender, redact(text)))
        return "error", text

    def _tell_owner(self, peer: str, call: ToolCall, outcome: Held | NeedsConsent) -> None:
        name = call.provider_name or call.name
        if isinstance(outcome, Held):
            text = f"{name} is held. See `claw approvals list`, and run `claw approvals approve {outcome.approval_id}`."
            self._tell(Notice("approval", peer, text, outcome))
        else:
            text = f"{name} needs your consent. {' or '.join(link.url for link in outcome.links)}"
            self._tell(Notice("consent", peer, text, outcome))

    def _tell(self, notice: Notice) -> None:
        if not (self._background and notice.kind in ("received", "sent")):
            try:
                self._notify(notice)
            except Exception:
                logger.exception("notify failed.")
