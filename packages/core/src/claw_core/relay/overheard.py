"""Messages that get no answer, and are context for a later turn."""

from collections import deque

from claw_core.lru import LruCache
from claw_core.relay.message import Message
from claw_core.supervision import markers

_MESSAGES_KEPT, _CHARACTERS_SHOWN = 20, 1_000
_PEERS_KEPT = 1_000


class Overheard:
    def __init__(self) -> None:
        self._messages: deque[tuple[int, Message]] = deque(maxlen=_MESSAGES_KEPT)
        self._count = 0
        self._told_up_to: LruCache[str, int] = LruCache(_PEERS_KEPT)

    def add(self, message: Message) -> None:
        self._count += 1
        self._messages.append((self._count, message))

    def news_for(self, peer: str) -> list[str]:
        """A line for each since the peer's last turn. Another's direct message is none of its business."""
        since = self._told_up_to.get(peer, 0)
        self._told_up_to[peer] = self._count
        return [
            markers.from_peer(message.sender, message.text[:_CHARACTERS_SHOWN], is_context=True)
            for number, message in self._messages
            if number > since and (message.is_broadcast or message.sender == peer)
        ]
