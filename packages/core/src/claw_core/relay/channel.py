"""Keeping an agent online: which messages reach it, with what authority, and where its answers go."""

import asyncio
import logging
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from claw_core.errors import ClawError
from claw_core.lru import LruCache
from claw_core.providers.base import names
from claw_core.redaction import redact
from claw_core.relay.client import RelayClient
from claw_core.relay.connection import retry_when_busy
from claw_core.relay.limits import Admission, Limits
from claw_core.relay.message import (
    EVERYONE,
    RELAY,
    Message,
    RelayError,
    checked_address,
    checked_relay_name,
    is_local,
)
from claw_core.relay.participant import (
    Notice,
    Participant,
    notify_of_call,
    print_notice,
    run_turn,
    send_notice,
)
from claw_core.relay.proposals import PROPOSAL_TYPES, KnownDocument, summary_of
from claw_core.relay.team_peer import TeamPeer, is_from_team, with_fields_from_text, with_team_fields
from claw_core.relay.turns import Reply, TurnRecord
from claw_core.relay.voting_turns import KnownContext, allows_voting, proposal_to_vote_on, proposer_of
from claw_core.serialization import digest
from claw_core.supervision import markers
from claw_core.supervision.policy.builtin_hooks import mentions
from claw_core.supervision.policy.rules import Rule
from claw_core.supervision.supervisor import supervisor_or_default
from claw_core.threads import in_thread

_MAX_CONCURRENT_TURNS = 8
_MAX_PENDING_TURNS = 1_000

logger = logging.getLogger("claw")

_CONTEXT_MESSAGES = 20
_CONTEXT_CHARACTERS = 1_000
_PEERS_KEPT = 1_000


class Channel:
    """Keeps an agent online at a relay, and has it answer the messages that it gets.

    The agent answers direct messages, and broadcasts that @mention it. Other messages are context for a later
    turn. Up to eight peers are answered at once, each in the order of its own messages. The agent is asked to
    vote on the proposals of the peers that are allowed the tool `relay_vote`.

    Args:
        participant: The agent that answers.
        client: The connection to use. By default, one is made from the configuration.
        skills: What the agent can do, as other agents see it in `RelayClient.who`.
        topics: If any are given, only the broadcasts that match one reach the agent, as in `RelayClient.follow`.
        peers: For each peer's id, or "*" for all, the patterns of the tools that it may make the agent use.
            By default, a peer can use no tool. An agent of a paired relay gets only what is given to `id@relay` or
            to `*@relay`.
        known: Whether to give the agent the relay's KNOWN.md, as untrusted context, in this relay's peers' turns.
        user_id: The user as whom the agent calls tools. By default, it is the agent's own.
        background: Whether to leave out the notices of messages that were received and sent.
        notify: The function that gets each `Notice`. By default, notices are printed to standard error.
        answer_questions: Whether to answer broadcasts of the type "question" too.
        max_hops: The most messages in a chain of agents that answer each other.
        per_minute: The most messages from one peer that are answered in a minute.
        per_day: The most messages from one peer that are answered in a day. All peers together get ten times
            as many.
        turn_seconds: The most seconds that one answer may take.
    """

    def __init__(
        self,
        participant: Participant,
        client: RelayClient | None = None,
        *,
        skills: Iterable[str] = (),
        topics: Iterable[str] = (),
        peers: Mapping[str, Iterable[str]] | None = None,
        known: bool = False,
        user_id: str | None = None,
        background: bool = False,
        notify: Callable[[Notice], object] = print_notice,
        answer_questions: bool = False,
        max_hops: int = 8,
        per_minute: int = 60,
        per_day: int = 500,
        turn_seconds: float = 300,
    ) -> None:
        self._participant = participant
        self._supervisor = supervisor_or_default(getattr(participant, "supervisor", None))
        self._client = client or RelayClient()
        self._skills = names(skills, "skills")
        self._topics = names(topics, "topics")
        self._allowed = {
            _checked_peer(name): [Rule("allow", tool).tool for tool in names(tools, "peers")]
            for name, tools in (peers or {}).items()
        }
        self._user_id = user_id
        self._background, self._notify = background, notify
        self._answers_questions = answer_questions
        self._limits = Limits(max_hops, per_minute, per_day)
        self._turn_seconds = turn_seconds
        self._context = ContextBuffer()
        self._wants_known = known
        self._known = KnownContext()
        self._open_turns: dict[tuple[str, str | None], tuple[Message, asyncio.Task[None]]] = {}
        self._sender_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._turn_slots = asyncio.Semaphore(_MAX_CONCURRENT_TURNS)

    async def run(self) -> None:
        """Answer messages until this is cancelled or the client is closed.

        Raises:
            RelayError: The relay cannot be reached at the start, or refuses the token.
        """
        turns: set[asyncio.Task[None]] = set()
        async with AsyncExitStack() as stack:
            if self._client.loop is None:
                await stack.enter_async_context(self._client)
            self._client.on_early_cancel = self._withdraw
            self._client.takes_turns = True
            try:
                await self._read_known()  # A relay that has none is refused now, and not in each turn.
                if self._topics:
                    await self._client.follow(*self._topics)
                if self._skills:
                    await self._client.announce(self._skills)
                while True:
                    while len(turns) >= _MAX_PENDING_TURNS:
                        await asyncio.wait(turns, return_when=asyncio.FIRST_COMPLETED)
                    if turn := self._route(with_fields_from_text(await self._client.receive())):
                        turns.add(turn)
                        turn.add_done_callback(turns.discard)
            except RelayError as error:
                if error.code != "closed":
                    raise
            finally:
                self._client.on_early_cancel = None
                self._client.takes_turns = False
                for turn in turns:
                    turn.cancel()
                await asyncio.gather(*turns, return_exceptions=True)

    def _route(self, message: Message) -> asyncio.Task[None] | None:
        if message.sender == RELAY:
            return asyncio.create_task(self._take_voting_notice(message))
        self._report(Notice("received", message.sender, message.text))
        if message.type == "cancel":
            self._withdraw(message)
            self._client.acknowledge(message)
            return None
        if not self._wants_answer(message):
            self._context.add(message)
            self._client.acknowledge(message)
            return None
        # A team waits for each answer, and does not reply to a refusal.
        is_awaited = is_from_team(message) and not message.ref
        # What waited for a paired relay arrives all at once, however slowly it was sent.
        admission = self._limits.admit(message, can_wait=is_awaited or not is_local(message.sender))
        if admission.refusal and not self._limits.should_report_refusal(message.sender) and not is_awaited:
            self._client.acknowledge(message)
            return None
        turn = asyncio.create_task(self._turn(message, admission, time.monotonic() + admission.delay))
        self._open_turns[message.sender, message.client_id] = message, turn
        turn.add_done_callback(lambda _: self._open_turns.pop((message.sender, message.client_id), None))
        return turn

    def _withdraw(self, cancel: Message) -> None:
        """Stop the turn for a message that its sender cancels, by the key that it was sent with."""
        key = cancel.payload.get("key") if isinstance(cancel.payload, dict) else None
        if isinstance(key, str) and (found := self._open_turns.get((cancel.sender, key))):
            message, turn = found
            turn.cancel()
            self._client.acknowledge(message)

    def _wants_answer(self, message: Message) -> bool:
        is_reply = message.type == "error" or (message.type == "answer" and message.ref)
        if is_reply or message.sender == self._client.id:
            return False
        is_open_question = self._answers_questions and message.type == "question"
        return not message.is_broadcast or is_open_question or mentions(message.text, self._client.id)

    async def _turn(self, message: Message, admission: Admission, not_before: float) -> None:
        hops = admission.hops + 1
        try:
            # A lock serves in order of arrival.
            async with self._sender_locks.setdefault(message.sender, asyncio.Lock()):
                if admission.refusal:
                    self._report_problem(message, admission.refusal)
                    await self._send(message, Reply("error", admission.refusal, is_untouched=True), hops)
                else:
                    await asyncio.sleep(not_before - time.monotonic())
                    await self._serve(message, hops)
            self._client.acknowledge(message)
        except ClawError as error:  # Unacknowledged, so it comes again when the agent is next started.
            self._report_problem(message, f"The message was not answered. {error}")

    async def _serve(self, message: Message, hops: int) -> None:
        if is_from_team(message) and message.client_id:
            # The task may have been cancelled while it waited in the mailbox. This turn is then cancelled too.
            await retry_when_busy(partial(self._client.look_for_cancel, message.client_id), "timeout")
        key = digest(self._client.id, message.sender, message.id)
        can_come_again = "mailbox" in self._client.extensions and not message.is_broadcast
        sent_at = message.ts / 1000 if can_come_again else time.time()
        record = TurnRecord(
            self._supervisor.store, key, sent_at, self._user_id, self._session_with(message.sender)
        )
        async with self._turn_slots:
            if can_come_again and self._tools_of(message.sender):
                await self._check_for_lost_record(key, record)
            reply = await self._reply_once(message, hops, record)
        await self._send(message, reply, hops)
        await in_thread(record.sent, reply)

    async def _check_for_lost_record(self, key: str, record: TurnRecord) -> None:
        """The relay remembers that a turn has started, even if the agent comes back with another store."""
        start = await in_thread(record.start)
        if await retry_when_busy(partial(self._client.mark, key, start), "timeout") != start:
            await in_thread(record.note_lost)

    def _session_with(self, sender: str) -> str:
        return f"arc:{self._client.id}:{sender}"

    def _tools_of(self, sender: str) -> list[str]:
        # "*" means this relay's agents. Its operator can pair it with strangers without asking this owner.
        _, at, relay = sender.partition("@")
        return [*self._allowed.get(sender, ()), *self._allowed.get(EVERYONE + at + relay, ())]

    async def _reply_once(self, message: Message, hops: int, record: TurnRecord) -> Reply:
        if earlier := await in_thread(record.reply):
            return earlier
        try:
            with record.running():
                reply = Reply("answer", await self._answer(message, hops, record.before_write))
        except Exception as error:
            self._report_failure(message, error)
            reply = await in_thread(record.failure)
        return await in_thread(record.keep, reply)

    async def _answer(self, message: Message, hops: int, before_write: Callable[[], object]) -> str:
        sender = message.sender
        session = self._session_with(sender)
        document = await self._read_known() if is_local(sender) else None
        with self._known.for_turn(session, document) as known:
            context = [*self._context.unread_by(sender), *known]
            peer = TeamPeer(
                sender,
                self._tools_of(sender),
                request=message.text,
                context="\n".join(context),
                prompt="\n".join([markers.from_peer(sender, message.text), *context]),
                tell_owner=partial(notify_of_call, self._notify, sender),
                before_write=before_write,
                hops=hops,
                key=message.id,
                supervisor=self._supervisor,
            )
            peer = with_team_fields(peer, message)
            async with asyncio.timeout(self._turn_seconds):
                return await run_turn(peer, self._participant, session, self._user_id)

    async def _read_known(self) -> KnownDocument | None:
        return await retry_when_busy(self._client.read_known, "timeout") if self._wants_known else None

    async def _take_voting_notice(self, notice: Message) -> None:
        self._report(Notice("received", RELAY, summary_of(notice)))
        proposer = notice.payload["proposer"]
        try:
            if notice.type in PROPOSAL_TYPES and allows_voting(self._tools_of(proposer)):
                session = f"{self._session_with(proposer)}:votes"
                async with self._sender_locks.setdefault(session, asyncio.Lock()):
                    await self._consider(replace(notice, sender=proposer, ref=None), session)
        except Exception as error:
            if isinstance(error, RelayError) and error.code == "closed":
                return  # Unacknowledged, so it comes again when the agent is next started.
            self._report_failure(replace(notice, sender=proposer), error)
        self._client.acknowledge(notice)

    async def _consider(self, message: Message, session: str) -> None:
        """Run a turn for a proposal, unless it has closed or has this agent's vote already."""
        proposal = await proposal_to_vote_on(self._client, message.payload["proposal_id"])
        if proposal is None:
            return
        admission = self._limits.admit(message, can_wait=True)
        if admission.refusal:
            self._report_problem(
                message, f"The agent was not asked to vote on {proposal.id}. {admission.refusal}"
            )
            return
        await asyncio.sleep(admission.delay)
        tell_owner = partial(notify_of_call, self._notify, message.sender)
        async with self._turn_slots, asyncio.timeout(self._turn_seconds):
            with self._known.for_turn(session, await self._read_known()) as known:
                peer = proposer_of(proposal, self._tools_of(message.sender), known, tell_owner)
                await run_turn(peer, self._participant, session, self._user_id)

    async def _send(self, message: Message, reply: Reply, hops: int) -> None:
        fields: dict[str, Any] = {"key": digest("re", message.id), "hops": hops}
        if reply.is_untouched:
            fields["untouched"] = True
        send = partial(self._client.send, reply.text, message.sender, reply.type, message.id, **fields)
        try:
            await retry_when_busy(send, "timeout")
        except RelayError as error:
            if error.code in ("closed", "mailbox_full"):
                raise
            self._report_problem(message, f"The answer was not delivered. {error}")
            if error.code == "invalid_message" and reply.type == "answer":
                await self._send(message, Reply("error", "The agent's answer could not be sent."), hops)
        else:
            self._report(Notice("sent", message.sender, reply.text))

    def _report_failure(self, message: Message, error: Exception) -> None:
        details = redact("".join(traceback.format_exception(error)))
        logger.error("The agent failed on a message from %r.\n%s", message.sender, details)
        self._report_problem(message, f"The agent failed with {type(error).__name__}: {error}")

    def _report_problem(self, message: Message, text: str) -> None:
        self._report(Notice("problem", message.sender, redact(text)))

    def _report(self, notice: Notice) -> None:
        if not (self._background and notice.kind in ("received", "sent")):
            send_notice(self._notify, notice)


def _checked_peer(name: str) -> str:
    if isinstance(name, str) and name.strip().startswith("*@"):
        return f"*@{checked_relay_name(name.partition('@')[2])}"
    return name if name == EVERYONE else checked_address(name)


class ContextBuffer:
    """Holds the latest messages that got no answer, as context for later turns."""

    def __init__(self) -> None:
        self._messages: deque[tuple[int, Message]] = deque(maxlen=_CONTEXT_MESSAGES)
        self._count = 0
        self._read_up_to: LruCache[str, int] = LruCache(_PEERS_KEPT)

    def add(self, message: Message) -> None:
        self._count += 1
        self._messages.append((self._count, message))

    def unread_by(self, peer: str) -> list[str]:
        """Give a line for each message since the peer's last turn, except those that it may not read.

        Those are other peers' direct messages, and for an agent of a paired relay also this relay's broadcasts.
        """
        since = self._read_up_to.get(peer, 0)
        self._read_up_to[peer] = self._count
        return [
            markers.from_peer(message.sender, message.text[:_CONTEXT_CHARACTERS], is_context=True)
            for number, message in self._messages
            if number > since and ((message.is_broadcast and is_local(peer)) or message.sender == peer)
        ]
