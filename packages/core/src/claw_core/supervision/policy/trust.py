"""What the application vouches for: each user's own addresses, and the tools whose results are its own."""

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping

from claw_core.errors import ClawError
from claw_core.sans_io import Invoke
from claw_core.supervision.policy.patterns import matches_tool
from claw_core.tool import ToolCall

UserAddresses = Mapping[str, Iterable[str]] | Callable[[str], Iterable[str] | Awaitable[Iterable[str]] | None]


class Trust:
    def __init__(self, tools: Iterable[str], user_addresses: UserAddresses | None) -> None:
        self._tools = _as_list(tools)
        for pattern in self._tools:
            if not isinstance(pattern, str) or not re.fullmatch(r"[\w*?. -]*\w[\w*?. -]*", pattern):
                raise ClawError(
                    f"trusted_tools takes one tool's name in each entry, with * and ? as wildcards, not {pattern!r}. "
                    'To trust every result, use disabled_hooks=["flow"].'
                )
        if not (user_addresses is None or isinstance(user_addresses, Mapping) or callable(user_addresses)):
            raise ClawError(
                'user_addresses takes the addresses by user id, as in {"ada": ["ada@example.com"]}, '
                f"or a function of a user id, not {type(user_addresses).__name__}."
            )
        self._addresses = user_addresses

    def trusts(self, call: ToolCall) -> bool:
        return any(matches_tool(pattern.strip(), call) for pattern in self._tools)

    def addresses_of(self, user_id: str | None) -> list[str]:
        if user_id is None or self._addresses is None:
            return []
        if isinstance(self._addresses, Mapping):
            return _as_list(self._addresses.get(user_id))
        return _as_list(Invoke(self._addresses, user_id).run())


def _as_list(texts: Iterable[str] | None) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts or ())
