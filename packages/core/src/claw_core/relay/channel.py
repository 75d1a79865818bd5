"""Keeping an agent online: which messages reach it, with what authority, and where its answers go."""

import asyncio
import logging
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import AsyncExitStack, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, Protocol
from weakref import WeakValueDictionary

from claw_core.auth.identity import acting_as
from claw_core.errors import ClawError, StoreError
from claw_core.providers.base import names
from claw_core.recent import remember
from claw_core.redaction import redact
from claw_core.relay.client import RelayClient
from claw_core.relay.limits import Limits
from claw_core.relay.message import EVERYONE, Message, RelayError, checked_agent_id
from claw_core.relay.notices import Notice, print_notice, tell, tell_of_call
from claw_core.store import DAY
from claw_core.supervision import status
from claw_core.supervision.builtin_hooks import mentions
from claw_core.supervision.peers import Peer, serving
from claw_core.supervision.rules import Rule
from claw_core.supervision.supervisor import given_or_default
from claw_core.tool import digest

_SIDE_BY_SIDE, _MOST_WAITING = 8, 1_000
_CONTEXT_MESSAGES, _CONTEXT_CHARS = 20, 1_000
_PEERS_KEPT = 1_000
_OUTCOME_KEPT = 30 * DAY
_FAILED_UNTOUCHED = "The agent failed, or ran out of time."

logger = logging.getLogger("claw")


class Participant(Protocol):
    """An agent of any framework, under supervision. If it has a `supervisor`, a channel uses that one's store."""

    async def respond(self, text: str, conversation: str) -> str:
        """Its answer. Messages with the same `conversation` share a history."""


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
        notify: Callable[[Notice], object] = print_notice,
        answer_questions: bool = False,
        max_hops: int = 8,
        per_minute: int = 60,
        per_day: int = 500,
        turn_seconds: float = 300,
    ) -> None:
        """`peers` gives the tools that each peer, or "*", may make the agent use. By default, none."""
        self._participant = participant
        self._store = given_or_default(getattr(participant, "supervisor", None)).store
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
        self._limits = Limits(max_hops, per_minute, per_day)
        self._turn_seconds = turn_seconds
        self._overheard: deque[tuple[int, Message]] = deque(maxlen=_CONTEXT_MESSAGES)
        self._heard = 0
        self._told_up_to: OrderedDict[str, int] = OrderedDict()
        self._open: dict[tuple[str, str | None], tuple[Message, asyncio.Task[None]]] = {}
        self._in_turn: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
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
                    while len(turns) >= _MOST_WAITING:
                        await asyncio.wait(turns, return_when=asyncio.FIRST_COMPLETED)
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
        if message.type == "cancel":
            self._withdraw(message)
            return None
        if not self._wants_answer(message):
            self._heard += 1
            self._overheard.append((self._heard, message))
            self._client.acknowledge(message)
            return None
        hops, refusal = self._limits.admit(message)
        # A team waits for each answer, and does not reply to a refusal.
        is_awaited = "tool_limits" in message.fields and not message.ref
        if refusal and not self._limits.should_tell(message.sender) and not is_awaited:
            self._client.acknowledge(message)
            return None
        turn = asyncio.create_task(self._turn(message, hops, refusal))
        self._open[message.sender, message.client_id] = message, turn
        turn.add_done_callback(lambda _: self._open.pop((message.sender, message.client_id), None))
        return turn

    def _withdraw(self, notice: Message) -> None:
        """A sender cancels a message of its own, by the key that it was sent with."""
        key = notice.payload.get("key") if isinstance(notice.payload, dict) else None
        if isinstance(key, str) and (found := self._open.get((notice.sender, key))):
            found[1].cancel()
            self._client.acknowledge(found[0])
        self._client.acknowledge(notice)

    def _wants_answer(self, message: Message) -> bool:
        if (
            message.sender == self._client.id
            or message.type == "error"
            or (message.type == "answer" and message.ref)
        ):
            return False
        is_open_question = self._answers_questions and message.type == "question"
        return not message.is_broadcast or is_open_question or mentions(message.text, self._client.id)

    async def _turn(self, message: Message, hops: int, refusal: str | None) -> None:
        try:
            # A lock serves in order of arrival.
            async with self._in_turn.setdefault(message.sender, asyncio.Lock()):
                async with self._room:
                    kind, text = (
                        self._problem(message, refusal) if refusal else await self._outcome(message, hops)
                    )
                # It tells the sender that asking again repeats no write.
                is_untouched = kind == "error" and text in (refusal, _FAILED_UNTOUCHED)
                await self._reply(
                    message, kind, text, hops + 1, **({"untouched": True} if is_untouched else {})
                )
            self._client.acknowledge(message)
        except ClawError as error:  # Unacknowledged, so it comes again when the agent is next started.
            self._problem(message, f"The message was not answered. {error}")

    async def _outcome(self, message: Message, hops: int) -> tuple[str, str]:
        """A message comes again after a crash. It is run again only if it had led to no write and no answer."""
        store, key = self._store, digest(self._client.id, message.sender, message.id)
        if earlier := store.get("relay-turns", key):
            return earlier[0], earlier[1]
        cut_off = [
            "error",
            "The agent was stopped, and may have done part of this. Check before you ask again.",
        ]
        is_over = False

        def before_write() -> None:
            store.add("relay-turns", key, cut_off, _OUTCOME_KEPT, synced=True)
            if is_over:  # A thread goes on after its turn was cancelled or ran out of time.
                raise StoreError("The turn is over.")

        try:
            outcome = "answer", redact(await self._respond(message, hops, before_write))
        except asyncio.CancelledError:
            is_over = True
            raise
        except Exception as error:
            is_over = True
            logger.exception("The agent failed on a message from %r.", message.sender)
            self._problem(message, f"The agent failed with {type(error).__name__}: {error}")
            outcome = (
                "error",
                cut_off[1] if store.get("relay-turns", key) else _FAILED_UNTOUCHED,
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
            tell_owner=partial(tell_of_call, self._notify, sender),
            before_write=before_write,
            hops=hops + 1,
            depth=depth if isinstance(depth := message.fields.get("depth"), int) and depth > 0 else 0,
            rules=_rules_of(message),
            tool_limits=_tool_limits_of(message),
            roundtable=_roundtable_of(message),
        )
        with serving(peer), acting_as(self._user_id) if self._user_id else nullcontext():
            async with asyncio.timeout(self._turn_seconds):
                return await self._participant.respond(peer.prompt, f"arc:{self._client.id}:{sender}")

    def _news_for(self, peer: str) -> list[Message]:
        """What was overheard since the peer's last turn. Another's direct message is none of its business."""
        since = self._told_up_to.get(peer, 0)
        remember(self._told_up_to, peer, self._heard, _PEERS_KEPT)
        return [m for number, m in self._overheard if number > since and (m.is_broadcast or m.sender == peer)]

    async def _reply(self, message: Message, kind: str, text: str, hops: int, **fields: Any) -> None:
        while True:
            try:
                await self._client.send(
                    text, message.sender, kind, message.id, key=digest("re", message.id), hops=hops, **fields
                )
            except RelayError as error:
                if error.code in ("rate_limited", "timeout"):
                    await asyncio.sleep(error.retry_after or 1)
                    continue
                if error.code in ("closed", "mailbox_full"):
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

    def _tell(self, notice: Notice) -> None:
        if not (self._background and notice.kind in ("received", "sent")):
            tell(self._notify, notice)


def _rules_of(message: Message) -> list[Rule]:
    """The sender's `ask` and `deny` rules. They can only take away, and one that cannot be read fails the turn."""
    rules = [Rule(action, tool, arguments) for action, tool, arguments in _if_from_team(message, "rules")]
    return [
        replace(rule, reason="A rule of the agent that delegated says to ask.")
        for rule in rules
        if rule.action != "allow"
    ]


def _tool_limits_of(message: Message) -> list[list[str]]:
    return [[Rule("allow", tool).tool for tool in tools] for tools in _if_from_team(message, "tool_limits")]


def _if_from_team(message: Message, field: str) -> Any:
    return message.fields.get(field, ()) if "tool_limits" in message.fields else ()


def _roundtable_of(message: Message) -> dict[str, Any] | None:
    match message.fields.get("roundtable"):
        case {"topic": str(topic), "speaker": str(speaker), "round": int(number), "rounds": int(rounds)}:
            return {"topic": topic, "speaker": speaker[:64], "round": number % 100, "rounds": rounds % 100}
    return None
