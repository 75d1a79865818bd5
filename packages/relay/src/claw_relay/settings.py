"""What the operator chooses, the limits, and the error for a bad set-up. See docs/guides/relay-server.md."""

import math
from dataclasses import dataclass, field

KIB = 1024
MIB = 1024 * KIB

MESSAGE_BYTES = 256 * KIB
# Up to this size a frame is still read, so that its refusal can name its client_id.
FRAME_BYTES = MIB
# Common WebSocket clients refuse frames over 1 MiB.
ANSWER_BYTES = 900 * KIB
NESTING = 64
RECIPIENTS = 256
LIST_ITEMS = 10_000
SUBSCRIPTIONS = 1000
WINDOW_MESSAGES = 256
WINDOW_BYTES = 2 * MIB
# While senders take turns, this many windows may be unacknowledged. They must fit in `unread_bytes`.
FAIR_WINDOWS = 3
HISTORY_MESSAGES = 1000

TOPICS = 32
TOPIC_CHARACTERS = 200
BROADCAST_KEYWORDS = 50
MATCHED_CHARACTERS = 16_000
EMBEDDING_DIMENSIONS = 4096
# Of all the topics on one process. A broadcast with an embedding is compared with each.
TOPIC_VECTOR_BYTES = 64 * MIB
AGENTS_FOUND = 100

PAIRINGS = 100
# A paired relay may send as fast as this many agents.
PAIRING_RATE = 10
# The most messages that a paired relay sends at once, and so the most that it may have to send again.
BATCH_MESSAGES = 256


class RelayError(Exception):
    """The operator has to act. The text is one line that says how."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    host: str = "127.0.0.1"
    rate_limit: int = 6000
    invitation: str | None = field(default=None, repr=False)
    open_registration: bool = False
    registrations_per_minute: int = 120
    connections: int = 10_000
    connections_per_agent: int = 64
    unread_bytes: int = 8 * MIB
    heartbeat_seconds: float = 30
    mailbox_messages: int = 100_000
    mailbox_bytes: int = 256 * MIB
    retention_seconds: int = 7 * 24 * 3600

    def mailbox_limits(self, *, is_from_relay: bool) -> tuple[int, int]:
        """The most messages and bytes in a mailbox.

        The relay's own messages get a tenth more. They have no sender who could be refused and try again.
        """
        messages, size = self.mailbox_messages, self.mailbox_bytes
        if is_from_relay:
            return messages + math.ceil(messages / 10), size + math.ceil(size / 10)
        return messages, size
