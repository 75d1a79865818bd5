"""Putting the question to the intent model: once for each tool in a turn, whichever worker or call gets there."""

import logging
import time
from dataclasses import dataclass
from uuid import uuid4

from claw_core.redaction import redact, redact_whole
from claw_core.sans_io import Operation, Sleep
from claw_core.supervision.intent import model as models
from claw_core.supervision.intent.model import IntentModel, ModelReply
from claw_core.supervision.intent.prompt import question_about
from claw_core.supervision.intent.reply import LONGEST_REPLY, UnreadableReply, read_reply
from claw_core.supervision.state.dialogue import question_key
from claw_core.supervision.state.events import IntentAnswered, IntentAsked
from claw_core.supervision.state.log import SessionLog
from claw_core.tool import Tier, ToolCall

logger = logging.getLogger("claw")

#: Past this many in a turn, the rules answer.
MOST_QUESTIONS = 6
_POLL_SECONDS = 0.05
#: How long after its time limit a worker that has not stored an answer is taken for dead.
_GRACE_SECONDS = 2
_LONGEST_QUOTE = 300


@dataclass(frozen=True, slots=True)
class IntentReader:
    model: IntentModel
    seconds: float
    log: SessionLog

    def read(self, call: ToolCall, tier: Tier) -> Operation[None]:
        """Leave the model's answer about a call's tool in the session, where the review finds it."""
        log = self.log
        with log.state() as state:
            dialogue, turn = state.dialogue, state.tip
            key = question_key(turn, call.provider_name or call.name, tier)
            asked = dialogue.asked.get(turn, {})
            is_over_limit = key not in asked and len(asked) >= MOST_QUESTIONS
            if state.provenance.tainted_by is None or key in dialogue.replies or is_over_limit:
                return
            question, is_claimed = question_about(call, tier, dialogue.messages), key in asked
        if not question["conversation"]:
            return
        mine = IntentAsked(turn=turn, question=key, asker=uuid4().hex, until=time.time() + self.seconds)
        if not is_claimed:
            with log.store.unbatched():  # The next read must see who else has asked.
                log.append(mine)
        with log.state() as state:
            asked = state.dialogue.asked.get(turn, {})
            if key not in list(asked)[:MOST_QUESTIONS]:
                return
            first = asked[key]
        started = time.time_ns()
        if first == mine:
            reply = yield from models.ask_model(self.model, question, self.seconds)
            self._keep(key, call, reply, started)
        elif not (yield from self._wait_for(first)):
            self._keep(key, call, ModelReply(problem="was asked by a worker that stored no answer"), started)

    def _wait_for(self, claim: IntentAsked) -> Operation[bool]:
        # The other worker's clock may be ahead of this one's.
        deadline = min(claim.until, time.time() + self.seconds) + _GRACE_SECONDS
        while True:
            with self.log.state() as state:
                if claim.question in state.dialogue.replies:
                    return True
            if time.time() > deadline:
                return False
            yield Sleep(_POLL_SECONDS)

    def _keep(self, key: str, call: ToolCall, reply: ModelReply, started_ns: int) -> None:
        """A failure is kept too, so that a replay of the call neither waits again nor gets another verdict."""
        text, problem = redact_whole(reply.text[-LONGEST_REPLY:]), reply.problem
        fields: dict[str, object] = {"tool": call.name, "answer": "none", "quote": "", "reasons": []}
        if not problem:
            try:
                with self.log.state() as state:
                    intent = read_reply(text, state.dialogue.messages).intent
                fields |= {"answer": intent.finding, "quote": redact(intent.quote[:_LONGEST_QUOTE])}
            except UnreadableReply as error:
                text, problem = "", str(error)
        if problem:
            reason = f"The intent model {problem}, so the English rules decide about {call.name}."
            logger.warning("%s", reason)
            fields["reasons"] = [reason]
        self.log.trace("intent", fields, started_ns, call.user_id)
        self.log.append(IntentAnswered(question=key, reply=text))
