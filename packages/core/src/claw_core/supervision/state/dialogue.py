"""What the user wrote, what they had been shown, and what was done about it. No result is part of it."""

from dataclasses import dataclass, field

from claw_core.serialization import digest
from claw_core.supervision.state import events
from claw_core.tool import Tier


@dataclass(slots=True)
class UserMessage:
    """A message that has the user's authority, and what happened until the next one."""

    text: str
    #: The visible text of the assistant's answer to which it replies, if it replies to one.
    shown: str = ""
    #: Whether another agent wrote it, within what the owner lets that agent ask.
    is_peers: bool = False
    #: The tool and the tier of each write that was carried out, or may have been.
    writes: list[tuple[str, Tier]] = field(default_factory=list)
    #: The writes that have been let through and have not ended, in order.
    running: list[events.WriteStarted] = field(default_factory=list)
    #: Whether an answer in a history says that the whole task was done.
    is_finished: bool = False


@dataclass(eq=False)
class Dialogue:
    """The user's messages on one line of a session, and what the intent model has said of them."""

    messages: list[UserMessage] = field(default_factory=list)
    #: The turn's answer, once there is one.
    last_answer: str = ""
    _is_peers_turn: bool = False
    #: For each turn, the first claim on each of its questions.
    asked: dict[str, dict[str, events.IntentAsked]] = field(default_factory=dict)
    #: The first reply to each question, by its `question_key`. It is empty if the model gave none.
    replies: dict[str, str] = field(default_factory=dict)

    def start_turn(self, message: events.MessageHeard, text: str) -> None:
        # The answer to another agent went to that agent.
        shown = message.shown if text and not self._is_peers_turn else ""
        self.last_answer, self._is_peers_turn = "", message.source == "agent"
        if message.speaks_for_user:
            self.messages.append(UserMessage(text, shown, self._is_peers_turn))

    def apply(self, event: events.SessionEvent) -> None:
        latest = self.messages[-1] if self.messages else UserMessage("")
        match event:
            case events.AnswerShown():
                self.last_answer = event.text
            case events.IntentAsked():
                self.asked.setdefault(event.turn, {}).setdefault(event.question, event)
            case events.IntentAnswered():
                self.replies.setdefault(event.question, event.reply)
            case events.WriteStarted() if event not in latest.running:
                latest.running.append(event)
            case events.CallEnded():
                ended = [write for write in latest.running if write.call in event.known_as]
                if ended:
                    latest.running.remove(ended[0])
                if event.state in ("done", "unconfirmed") and Tier(event.tier) > Tier.READ_ONLY:
                    latest.writes.append((event.tool, Tier(event.tier)))
            case events.WorkReported():
                latest.writes += [(name, Tier.WRITE) for name in event.done]
                latest.is_finished = latest.is_finished or event.is_whole


def question_key(turn: str, tool: str, tier: Tier) -> str:
    return digest(turn, tool, tier)
