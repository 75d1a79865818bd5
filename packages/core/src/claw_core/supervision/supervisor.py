"""The policy under which calls run."""

import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

from claw_core.auth.identity import agreed_user
from claw_core.config import places
from claw_core.config.files import read_toml
from claw_core.config.schema import KEYS, MODES, SECTIONS
from claw_core.config.settings import Settings
from claw_core.errors import ClawError
from claw_core.sans_io import Invoke, Operation
from claw_core.serialization import digest
from claw_core.store import DAY, open_store, store_file
from claw_core.supervision.conversation.journal import Journal
from claw_core.supervision.conversation.session import Session
from claw_core.supervision.gate.approvals import Approval, Approvals
from claw_core.supervision.policy.builtin_hooks import HealthCheck, Reviewer, built_in_hooks
from claw_core.supervision.policy.hooks import Hook
from claw_core.supervision.policy.own_files import OwnFiles
from claw_core.supervision.policy.pipeline import Pipeline
from claw_core.supervision.policy.policy_file import policy_from
from claw_core.supervision.policy.rules import Policy, Rule
from claw_core.supervision.trace.chain import Trace
from claw_core.supervision.verdict import Decision, Verdict
from claw_core.tool import Tier, ToolCall

Approver = Callable[[ToolCall, Verdict], bool | Decision | Awaitable[bool | Decision]]

T = TypeVar("T")


class Supervisor:
    """Judges calls and answers. It holds policy only: what it learns and decides lives in its store."""

    def __init__(
        self,
        mode: str = "enforce",
        store: str | os.PathLike[str] | None = None,
        approver: Approver | None = None,
        *,
        rules: Iterable[Rule] = (),
        tiers: Mapping[str, Tier | str] | None = None,
        policy: str | os.PathLike[str] | None = None,
        hooks: Iterable[Hook] = (),
        disabled_hooks: Iterable[str] = (),
        reviewer: Reviewer | None = None,
        health_check: HealthCheck | None = None,
        health_seconds: float = 30,
        approval_seconds: float = DAY,
        idle_seconds: float = 7 * DAY,
        trace_days: float = 30,
        trace_content: bool = False,
    ) -> None:
        self.mode = str(mode).strip().lower()
        if self.mode not in MODES:
            raise ClawError(f"mode must be one of {', '.join(MODES)}, not {mode!r}.")
        #: Whether claw adds its own lines to what the model reads.
        self.speaks = self.mode in ("advise", "enforce")
        for name, function in {
            "approver": approver,
            "reviewer": reviewer,
            "health_check": health_check,
        }.items():
            if function is not None and not callable(function):
                raise ClawError(f"{name} must be a function, not {type(function).__name__}.")
        if min(approval_seconds, idle_seconds, trace_days) <= 0:
            raise ClawError("approval_seconds, idle_seconds and trace_days must be above 0.")
        saved = policy_from(read_toml(Path(policy)), os.fspath(policy)) if policy else Policy()
        hooks = list(hooks)
        location = Settings().get("store") if store is None else store
        self.store = open_store(location)
        self.approver = approver
        self.policy = Policy([*saved.rules, *rules], {**saved.tiers, **(tiers or {})})
        self.pipeline = Pipeline(
            built_in_hooks(
                OwnFiles(store_file(location)), self.policy, reviewer, health_check, health_seconds
            ),
            hooks,
            disabled_hooks,
        )
        self._may_block = bool(hooks or reviewer or health_check)
        self.journal = Journal(self.store, idle_seconds)
        self.trace = Trace(self.store, trace_days, keep_content=trace_content)
        self.approvals = Approvals(self.store, self.trace, approval_seconds)

    @classmethod
    def from_config(
        cls, path: str | os.PathLike[str] | None = None, *, profile: str | None = None, **options: Any
    ) -> Self:
        """The configured supervisor. `options` are those of `Supervisor`, and win; rules and tiers are added."""
        settings: Settings = options.pop("settings", None) or Settings(path, profile)
        configured = {name: settings.get(f"supervision.{name}") for name in SECTIONS["supervision"]}
        rules = policy_from(
            {"rules": configured.pop("rules")}, settings.find("supervision.rules").source
        ).rules
        tiers = policy_from(
            {"tiers": configured.pop("tiers")}, settings.find("supervision.tiers").source
        ).tiers
        policy = {
            "rules": [*rules, *options.pop("rules", ())],
            "tiers": tiers | dict(options.pop("tiers", None) or {}),
        }
        return cls(**{"store": settings.get("store"), **configured, **policy, **options})

    def consult(self, judge: Callable[[], T]) -> Operation[T]:
        """Run something that runs hooks. The user's own may block, so they are kept off an event loop."""
        result: T = (yield Invoke(judge)) if self._may_block else judge()
        return result

    def __repr__(self) -> str:
        return f"Supervisor(mode={self.mode!r})"

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Frameworks copy their configuration, and a copy would be another supervisor.

    def session(self, id: str, user_id: str | None = None) -> Session:
        """A session of the user named here or by `acting_as`. Two users' sessions share nothing."""
        return Session(self, str(id), agreed_user(user_id))

    def pending(self, user_id: str | None = None) -> list[Approval]:
        """The calls that wait for an answer, oldest first."""
        return [approval for approval in self.approvals.pending() if user_id in (None, approval.user_id)]

    def approve(self, approval_id: str, *, arguments: Mapping[str, Any] | None = None) -> None:
        """Let a held call run once, when its user makes it again. `arguments` replace the model's."""
        self.approvals.decide(approval_id, Decision(True, arguments=arguments))

    def reject(self, approval_id: str, message: str = "") -> None:
        self.approvals.decide(approval_id, Decision.reject(message))


def given_or_default(supervisor: Supervisor | None) -> Supervisor:
    if not isinstance(supervisor, Supervisor | None):
        raise ClawError(f"supervisor must be a Supervisor, not {type(supervisor).__name__}.")
    return supervisor or configured_supervisor(Settings())


def configured_supervisor(settings: Settings) -> Supervisor:
    """The same one for the same settings, so that a run's handler and its toolbox agree."""
    key = digest(
        str(places.config_folder()),
        [settings.get(name) for name in KEYS if name.startswith(("store", "supervision."))],
    )
    if key not in _configured:
        _configured.setdefault(key, Supervisor.from_config(settings=settings))
    return _configured[key]


_configured: dict[str, Supervisor] = {}
