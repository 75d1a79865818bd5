"""`Supervisor`, which puts the policy, the hooks and the store together."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from claw_core.auth.identity import agreed_user, checked_user
from claw_core.config import places, schema
from claw_core.config.files import read_toml
from claw_core.config.settings import Settings
from claw_core.errors import ClawError
from claw_core.serialization import digest
from claw_core.store import open_store, store_file
from claw_core.store.index import IndexQuery
from claw_core.supervision.gate.approval import Approval
from claw_core.supervision.gate.approvals import Approvals, check_answer
from claw_core.supervision.gate.gate import Approver, Gate, GroupApprover, Guardrails
from claw_core.supervision.gate.grants import Grant, Grants
from claw_core.supervision.gate.idempotency import AttemptsHook
from claw_core.supervision.gate.jobs import JobsHook
from claw_core.supervision.gate.meter import Meter
from claw_core.supervision.intent import EnglishRules, IntentModel
from claw_core.supervision.notices import NoticeTarget, Notifier
from claw_core.supervision.notices.configured import configured_targets
from claw_core.supervision.policy.builtin_hooks import HealthCheck, Reviewer, built_in_hooks
from claw_core.supervision.policy.configured import configured_policy
from claw_core.supervision.policy.hooks import Hook, Pipeline
from claw_core.supervision.policy.limits import Limit
from claw_core.supervision.policy.own_files import OwnFiles
from claw_core.supervision.policy.peers import Peer, current_peer
from claw_core.supervision.policy.rules import Policy, Rule, policy_from
from claw_core.supervision.policy.tally import LimitUsage
from claw_core.supervision.policy.trust import Trust, UserAddresses
from claw_core.supervision.provenance import Provenance
from claw_core.supervision.session.erasure import erase_user
from claw_core.supervision.session.session import Session
from claw_core.supervision.state.batching import BatchingStore
from claw_core.supervision.state.journal import Journal
from claw_core.supervision.state.log import SessionLog
from claw_core.supervision.state.session_state import SessionState
from claw_core.supervision.state.trace import Trace, TracedSession
from claw_core.supervision.verdict import Decision
from claw_core.tool import Tier


class Supervisor:
    """Judges calls and answers. It holds only policy: what it learns and decides lives in its store.

    Args:
        mode: "enforce" blocks and retries, "advise" tells the model, "log" only records, and "off" does nothing.
        store: The path of a SQLite file, a Postgres or Redis URL, or "memory". The default is the configured one.
        approver: Gets each call that asks and its verdict, and gives True, False or a `Decision`. It may be async.
        group_approver: Takes the place of `approver`. It gets the like calls of one step together, as a list of
            `Approval`s, and gives one answer for all.
        rules: The rules that allow, ask about or deny certain calls.
        tiers: The tiers that replace claw's own, by a tool's name or pattern.
        limits: The caps on what each user's calls may add up to in a period.
        notify: Is told when a call waits, when it is answered, and when a user's events stop. It is a function,
            a `Webhook`, a `SlackWebhook` or a list of them.
        console_url: The console's address, for the link in each notice.
        intent_model: Reads whether the user asked for a call. It gets a prompt's text and gives the answer's text,
            and may be async. Without it, English rules do that, and more calls ask.
        intent_seconds: How long to wait for `intent_model`, before the rules decide.
        user_addresses: Each user's own addresses and handles, by user id, or a function that gives them for an id.
            It may be async. A call may reach these, though the user has not typed them.
        trusted_tools: The names or patterns of the tools whose results no stranger can write to.
        policy: The path of a TOML file with further rules, tiers and limits.
        hooks: Your own extensions, as instances of `Hook`'s subclasses.
        disabled_hooks: The names of claw's hooks to switch off.
        reviewer: Gets each call that changes something, and can tighten its verdict. It may be async.
        health_check: Says whether your system is well, after a high-impact or destructive call. It may be async.
        health_seconds: How long to wait for `health_check` to pass.
        approval_seconds: How long an approval can be answered and used.
        idle_seconds: How long a session lasts without use.
        trace_days: How long the trace is kept.
        trace_content: Whether the trace keeps messages, results and answers, in place of their digests.

    Raises:
        ClawError: An option or the policy file is not valid.
    """

    def __init__(
        self,
        mode: str = schema.DEFAULT_MODE,
        store: str | os.PathLike[str] | None = None,
        approver: Approver | None = None,
        *,
        group_approver: GroupApprover | None = None,
        rules: Iterable[Rule] = (),
        tiers: Mapping[str, Tier | str] | None = None,
        limits: Iterable[Limit] = (),
        notify: NoticeTarget | Iterable[NoticeTarget] | None = None,
        console_url: str | None = None,
        intent_model: IntentModel | None = None,
        intent_seconds: float = schema.DEFAULT_INTENT_SECONDS,
        user_addresses: UserAddresses | None = None,
        trusted_tools: Iterable[str] = (),
        policy: str | os.PathLike[str] | None = None,
        hooks: Iterable[Hook] = (),
        disabled_hooks: Iterable[str] = (),
        reviewer: Reviewer | None = None,
        health_check: HealthCheck | None = None,
        health_seconds: float = 30,
        approval_seconds: float = schema.DEFAULT_APPROVAL_SECONDS,
        idle_seconds: float = schema.DEFAULT_IDLE_SECONDS,
        trace_days: float = schema.DEFAULT_TRACE_DAYS,
        trace_content: bool = schema.DEFAULT_TRACE_CONTENT,
    ) -> None:
        self.mode = str(mode).strip().lower()
        if self.mode not in schema.MODES:
            raise ClawError(f"mode must be one of {', '.join(schema.MODES)}, not {mode!r}.")
        functions = {
            "approver": approver,
            "group_approver": group_approver,
            "reviewer": reviewer,
            "health_check": health_check,
            "intent_model": intent_model,
        }
        for name, function in functions.items():
            if function is not None and not callable(function):
                raise ClawError(f"{name} must be a function, not {type(function).__name__}.")
        if approver and group_approver:
            raise ClawError("Give an approver or a group_approver, not both.")
        if min(approval_seconds, idle_seconds, intent_seconds, trace_days) <= 0:
            raise ClawError("approval_seconds, idle_seconds, intent_seconds and trace_days must be above 0.")
        saved = policy_from(read_toml(Path(policy)), os.fspath(policy)) if policy else Policy()
        hooks = list(hooks)
        location = Settings().get("store") if store is None else store
        self.store = open_store(location)
        self.policy = Policy(
            [*saved.rules, *rules], {**saved.tiers, **(tiers or {})}, [*saved.limits, *limits]
        )
        self._batching = BatchingStore(self.store)
        self.trace = Trace(self._batching, trace_days, keep_content=trace_content)
        self._grants, self._meter = Grants(self._batching), Meter(self._batching, self.policy)
        self._notifier = Notifier(self.store, notify, console_url)
        self.approvals = Approvals(
            self._batching, self.trace, self._grants, approval_seconds, self._notifier.announce
        )
        own_files = OwnFiles(store_file(location))
        trust = Trust(trusted_tools, user_addresses)
        built_in = [
            *built_in_hooks(own_files, self.policy, trust, reviewer, health_check, health_seconds),
            AttemptsHook(),
            JobsHook(),
        ]
        pipeline = Pipeline(built_in, hooks, disabled_hooks)
        self._guardrails = Guardrails(
            self.mode,
            self.policy,
            pipeline,
            self.approvals,
            self._grants,
            self._meter,
            approver,
            group_approver,
            intent_model=intent_model,
            intent_seconds=intent_seconds,
            trust=trust,
            idle_seconds=idle_seconds,
            has_applications_code=bool(hooks or reviewer or health_check or callable(user_addresses)),
            checks_provenance="flow" in pipeline.built_in_names,
        )
        self._journal = Journal(
            self._batching, idle_seconds, lambda: SessionState(Provenance(), EnglishRules())
        )

    @classmethod
    def from_config(
        cls, path: str | os.PathLike[str] | None = None, *, profile: str | None = None, **options: Any
    ) -> Self:
        """Make the supervisor that claw.toml describes.

        Args:
            path: The file to read, in place of the one that claw would find.
            profile: The profile to use, in place of the one in force.
            **options: Options of `Supervisor`. They win over the file, but rules, tiers, limits and the
                targets of notices are added to it.
        """
        settings: Settings = options.pop("settings", None) or Settings(path, profile)
        configured = {name: settings.get(f"supervision.{name}") for name in schema.SECTIONS["supervision"]}
        configured |= {"store": settings.get("store"), "console_url": settings.get("notices.console_url")}
        policy = configured_policy(settings)
        options["rules"] = [*policy.rules, *options.get("rules", ())]
        options["tiers"] = policy.tiers | dict(options.get("tiers") or {})
        options["limits"] = [*policy.limits, *options.get("limits", ())]
        options["notify"] = configured_targets(settings, options.get("notify"))
        return cls(**(configured | options))

    def __repr__(self) -> str:
        return f"Supervisor(mode={self.mode!r})"

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Frameworks copy their configuration, and a copy would be another supervisor.

    def session(self, id: str, user_id: str | None = None) -> Session:
        """Give a session, with which you can supervise a loop of your own. Two users' sessions share nothing.

        Args:
            id: Names the conversation.
            user_id: The session's user, unless `acting_as` names one.
        """
        return Session(open_gate(self, str(id), agreed_user(user_id), current_peer()))

    def pending(
        self, user_id: str | None = None, *, limit: int | None = None, after: str | None = None
    ) -> list[Approval]:
        """Give the calls that wait for an answer, the oldest first.

        Args:
            user_id: The user whose calls to give. By default, every user's are given.
            limit: The most to give. Fewer means that there are no more.
            after: The `cursor` of the last approval of the previous page.
        """
        return self.list_approvals(user_id, state="pending", limit=limit, after=after)

    def list_approvals(
        self,
        user_id: str | None = None,
        *,
        state: str | None = None,
        limit: int | None = None,
        after: str | None = None,
    ) -> list[Approval]:
        """Give the approvals that the store still keeps, answered or not, the oldest first.

        Args:
            user_id: The user whose approvals to give. By default, every user's are given.
            state: One of the values of `Approval.state`. By default, any.
            limit: The most to give. Fewer means that there are no more.
            after: The `cursor` of the last approval of the previous page.
        """
        return self.approvals.page(IndexQuery(user_id, state, after, limit))

    def sessions(
        self,
        user_id: str | None = None,
        *,
        since: float = 0,
        limit: int | None = None,
        after: str | None = None,
    ) -> list[TracedSession]:
        """Give the sessions that have a trace, the one that was last active first.

        Args:
            user_id: The user whose sessions to give. By default, every user's are given.
            since: Leave out those that were last active before this time, in seconds since 1970.
            limit: The most to give. Fewer means that there are no more.
            after: The `cursor` of the last session of the previous page.
        """
        return self.trace.sessions(user_id, since=since, limit=limit, after=after)

    def approval(self, approval_id: str, user_id: str | None = None) -> Approval:
        """Give one approval as it is now.

        Args:
            approval_id: The approval's id.
            user_id: The user who asks for it. Another user's approval is then not found.

        Raises:
            NotFound: There is no such approval.
        """
        return self.approvals.required(approval_id, user_id)

    def like_calls(self, approval: Approval) -> list[Approval]:
        """Give the calls that wait for the same kind of reason in the same step, for a person to answer together.

        Args:
            approval: One of them. It is in the list too, unless it has been answered.
        """
        return self.approvals.like(approval)

    def approve(
        self,
        approval_id: str | Iterable[str],
        *,
        arguments: Mapping[str, Any] | None = None,
        by: str | None = None,
        remember: str | float | None = None,
    ) -> None:
        """Let a held call run once, when its run resumes or its user makes it again.

        Args:
            approval_id: The approval's id, from `pending` or from `Held`, or the ids of several.
            arguments: The arguments to run it with, in place of the model's.
            by: Who approves, for the record.
            remember: Makes a grant, which lasts for the "conversation", "always" or a number of seconds.

        Raises:
            NotFound: There is no such approval.
            AlreadyAnswered: It has closed, or another person has answered it.
            ClawError: It cannot be remembered in this way.
        """
        self._answer(
            approval_id, Decision(True, arguments=arguments, remember=remember, by=by), may_replace=True
        )

    def reject(self, approval_id: str | Iterable[str], message: str = "", *, by: str | None = None) -> None:
        """Refuse a held call. People can take their own approval back in this way, until its call runs.

        Args:
            approval_id: The approval's id, from `pending` or from `Held`, or the ids of several.
            message: What the model is told.
            by: Who rejects, for the record.

        Raises:
            NotFound: There is no such approval.
            AlreadyAnswered: It has closed, or another person has answered it.
        """
        self._answer(approval_id, Decision(False, message, by=by), may_replace=True)

    def answer(
        self, approval_ids: str | Iterable[str], decision: Decision, *, user_id: str | None = None
    ) -> list[Approval]:
        """Answer calls from a screen, which may be out of date. Only a call that still waits takes the answer.

        Args:
            approval_ids: The ids of the approvals that the person was shown.
            decision: The answer to all of them.
            user_id: The user who answers. Another user's approval is then not found.

        Raises:
            NotFound: There is no such approval.
            AlreadyAnswered: One of them no longer waits.
            ClawError: One of them cannot be edited or remembered in this way.
        """
        return self._answer(approval_ids, decision, may_replace=False, user_id=user_id)

    def _answer(
        self, ids: str | Iterable[str], decision: Decision, *, may_replace: bool, user_id: str | None = None
    ) -> list[Approval]:
        wanted = dict.fromkeys(ids) if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
        approvals = [self.approvals.required(approval_id, user_id) for approval_id in wanted]
        if len(approvals) > 1 and decision.arguments is not None:
            raise ClawError("Arguments are edited for one call at a time. Give one approval's id.")
        for approval in approvals:
            check_answer(approval, decision, may_replace=may_replace)
        # In one order, so that of two people who answer a group at once, the one who loses the first answers none.
        approvals.sort(key=lambda approval: approval.cursor)
        return [
            self.approvals.decide(approval.id, decision, may_replace=may_replace) for approval in approvals
        ]

    def grants(
        self, user_id: str | None = None, *, limit: int | None = None, after: str | None = None
    ) -> list[Grant]:
        """Give the approvals that are remembered, the newest first.

        Args:
            user_id: The user whose grants to give. By default, every user's are given.
            limit: The most to give. Fewer means that there are no more.
            after: The `cursor` of the last grant of the previous page.
        """
        return self._grants.page(IndexQuery(user_id, after=after, limit=limit, latest_first=True))

    def revoke_grant(self, grant_id: str, *, user_id: str | None = None) -> None:
        """End a grant, on every worker, so that its calls ask again.

        Args:
            grant_id: The grant's id.
            user_id: The user who revokes it. Another user's grant is then not found.

        Raises:
            NotFound: There is no such grant.
        """
        self._grants.revoke(str(grant_id), user_id)

    @property
    def limits(self) -> list[Limit]:
        """The limits in force, from code and from files."""
        return list(self.policy.limits)

    def usage(self, user_id: str | None) -> list[LimitUsage]:
        """Give how much a user has used of each limit that applies to them.

        Args:
            user_id: The user. None stands for the runs that name no user, which share one count.
        """
        return self._meter.usage(user_id)

    def forget(self, user_id: str) -> None:
        """Erase all that the store holds on a user. Other users' traces can still be verified.

        Stop the user's runs first, since the record of which writes were sent goes too. The accounts that they
        have connected stay connected at the vendors.

        Args:
            user_id: The user.

        Raises:
            ClawError: The id is empty, or the store has failed. Call it again to finish.
        """
        erase_user(self._batching, self._journal, self.trace, self._guardrails, checked_user(user_id))


def open_gate(
    supervisor: Supervisor,
    session_id: str,
    user_id: str | None,
    peer: Peer | None = None,
    *,
    branch: str = "",
    is_stateless: bool = False,
    intent_model: IntentModel | None = None,
) -> Gate:
    """The gate for one run of a session. Nothing is read until it is used."""
    is_stateless = is_stateless or supervisor.mode == "off"
    log = SessionLog(
        supervisor._batching, supervisor._journal, supervisor.trace, session_id, user_id, branch, is_stateless
    )
    return Gate(supervisor._guardrails, log, peer, intent_model)


def notifier_of(supervisor: Supervisor) -> Notifier:
    return supervisor._notifier


def supervisor_or_default(supervisor: Supervisor | None) -> Supervisor:
    """Give the supervisor, or else the configured one, which is the same for every caller.

    Args:
        supervisor: What the application passed, if anything.
    """
    if not isinstance(supervisor, Supervisor | None):
        raise ClawError(f"supervisor must be a Supervisor, not {type(supervisor).__name__}.")
    return supervisor or configured_supervisor(Settings())


def configured_supervisor(settings: Settings) -> Supervisor:
    """The same one for the same settings, so that a run's handler and its toolbox agree."""
    key = digest(
        str(places.config_folder()),
        [
            settings.get(name)
            for name in schema.KEYS
            if name.startswith(("store", "supervision.", "notices."))
        ],
    )
    if key not in _configured:
        _configured.setdefault(key, Supervisor.from_config(settings=settings))
    return _configured[key]


_configured: dict[str, Supervisor] = {}
