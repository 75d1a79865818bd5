"""Running a supervisor's hooks in order."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any

from claw_core.errors import ClawError, StoreError
from claw_core.redaction import redacted_traceback
from claw_core.sans_io import Invoke
from claw_core.supervision.policy.hooks import Hook

_POINTS = ("before_message", "before_call", "after_call", "after_answer", "at_end")

logger = logging.getLogger("claw")


class Pipeline:
    def __init__(self, built_in: Iterable[Hook], added: Iterable[Hook], disabled: Iterable[str]) -> None:
        built_in, added = list(built_in), list(added)
        off = {str(name).strip().lower() for name in ([disabled] if isinstance(disabled, str) else disabled)}
        if unknown := off - {hook.name for hook in built_in}:
            known = ", ".join(hook.name for hook in built_in)
            raise ClawError(
                f"There is no built-in hook {sorted(unknown)[0]!r} to disable. They are: {known}."
            )
        if strays := [hook for hook in added if not isinstance(hook, Hook)]:
            raise ClawError(f"hooks takes instances of Hook's subclasses, not {strays[0]!r}.")
        hooks = sorted(
            [*(hook for hook in built_in if hook.name not in off), *added], key=lambda hook: hook.order
        )
        self._at = {
            point: [hook for hook in hooks if getattr(type(hook), point) is not getattr(Hook, point)]
            for point in _POINTS
        }

    def has_hooks_at(self, point: str) -> bool:
        return bool(self._at[point])

    def run(self, point: str, subject: Any) -> list[str]:
        """Run every hook at a point. Gives a sentence for each that failed."""
        return list(self._failures(point, subject))

    def _failures(self, point: str, subject: Any) -> Iterator[str]:
        for hook in self._at[point]:
            try:
                Invoke(getattr(hook, point), subject).run()
            except StoreError:
                raise
            except Exception as error:
                name = hook.name or type(hook).__name__
                logger.error("The hook %s failed.\n%s", name, redacted_traceback())
                yield f"The supervision hook {name} failed with {type(error).__name__}."
