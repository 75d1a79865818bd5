"""The tools that an adapter hands to its framework, and the rules that it needs outside a turn."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from claw_core import sans_io
from claw_core.catalog.results import ResultBudget
from claw_core.errors import ClawError
from claw_core.gc_pause import gc_paused
from claw_core.lru import LruCache
from claw_core.outcome import Done, says_not_done
from claw_core.sans_io import Operation
from claw_core.supervision import markers
from claw_core.supervision.audit import reads_as_error
from claw_core.supervision.gate.idempotency import results_of_step
from claw_core.supervision.supervisor import Supervisor
from claw_core.threads import in_thread
from claw_core.toolbox.run import Run, Tool
from claw_core.toolbox.toolbox import Toolbox

if TYPE_CHECKING:  # These are slow to import, and most agents use neither.
    from claw_core.relay import BlockingRelayClient, Participant, RelayClient
    from claw_core.teams import Team

M = TypeVar("M")

_CONVERSATIONS_KEPT, _TURNS_KEPT = 256, 20
_LONGEST_LATE_RESULT = 4_000
_NOT_RUN = "Not run: it needed approval, and the conversation moved on without one."
_NO_RESULT = "This call has no result: the conversation moved on while its step was paused."


def checked_toolbox(given: object) -> Toolbox:
    """Give back a toolbox, and raise `ClawError` for anything else, such as a provider.

    Args:
        given: What the application passed for a toolbox.
    """
    if not isinstance(given, Toolbox):
        raise ClawError(f"Give a Toolbox, such as Toolbox(Arcade()), not a {type(given).__name__}.")
    return given


def tools_of(toolbox: Toolbox, *, are_hidden: bool = False) -> list[Tool]:
    """Give a toolbox's tools.

    Args:
        toolbox: The toolbox.
        are_hidden: Whether the model is shown only those that it searches for, so that any number will do.
    """
    specs = sans_io.run(toolbox.catalog()).specs if are_hidden else toolbox.tools()
    with gc_paused():
        return list(map(toolbox._tool, specs))


async def atools_of(toolbox: Toolbox, *, are_hidden: bool = False) -> list[Tool]:
    """Give a toolbox's tools, and fetch them without blocking the event loop.

    Args:
        toolbox: The toolbox.
        are_hidden: Whether the model is shown only those that it searches for, so that any number will do.
    """
    await sans_io.arun(toolbox.catalog())
    return tools_of(toolbox, are_hidden=are_hidden)


def search_tools(toolbox: Toolbox, query: str, limit: int, run: Run) -> list[Tool]:
    """Give the tools that best fit a request.

    Args:
        toolbox: The toolbox to search.
        query: A request in plain words, or a tool's name.
        limit: The most tools to give.
        run: Names the user, whose connected tools come first.
    """
    return sans_io.run(_search(toolbox, query, limit, run))


async def asearch_tools(toolbox: Toolbox, query: str, limit: int, run: Run) -> list[Tool]:
    """Do the same without blocking the event loop.

    Args:
        toolbox: The toolbox to search.
        query: A request in plain words, or a tool's name.
        limit: The most tools to give.
        run: Names the user, whose connected tools come first.
    """
    return await sans_io.arun(_search(toolbox, query, limit, run))


def _search(toolbox: Toolbox, query: str, limit: int, run: Run) -> Operation[list[Tool]]:
    specs = yield from toolbox._find(query, limit, None, toolbox._user_of(run))
    return list(map(toolbox._tool, specs))


def relay_tools(client: "RelayClient | BlockingRelayClient", ask_seconds: float) -> list[Tool]:
    """Give the tools with which an agent finds, tells and asks others, votes, and uses KNOWN.md.

    Args:
        client: The connection that the tools use.
        ask_seconds: How long relay_ask_agent waits for an answer.
    """
    from claw_core.relay.tools import relay_tools

    return relay_tools(client, ask_seconds)


async def stay_online(participant: "Participant", client: "RelayClient | None", **options: Any) -> None:
    """Answer the relay's messages with a participant, until cancelled.

    Args:
        participant: The framework's agent, as a channel takes it.
        client: The connection. With None, it is the configured one.
        **options: Those of `Channel`.
    """
    from claw_core.relay import Channel

    await (await in_thread(Channel, participant, client, **options)).run()


def delegation_tool(team: "Team", delegator: str) -> Tool:
    """Give delegate_task.

    Args:
        team: The team whose members can be given a task.
        delegator: The name of the agent that will have the tool.
    """
    from claw_core.teams.tools import delegation_tool

    return delegation_tool(team, delegator)


def abandon_step(supervisor: Supervisor, step: str, call_ids: Sequence[str]) -> dict[str, tuple[str, bool]]:
    """Withdraw the approvals of a step that was paused and not resumed, as a new message has come instead.

    It gives a text for each call and whether the call succeeded, since model vendors refuse a call with no result.
    It gives nothing if claw did not pause the step.

    Args:
        supervisor: The supervisor that paused it.
        step: The step's name.
        call_ids: The ids of the step's calls that have no result.
    """
    paused = supervisor.approvals.paused_in(step)
    if not paused:
        return {}
    for approval_id in paused:
        supervisor.approvals.withdraw(approval_id)
    waited = {record["call_id"] for record in paused.values()}
    finished = results_of_step(supervisor.store, next(iter(paused.values()))["session_id"], step)
    results = {}
    for call_id in call_ids:
        result = finished.get(call_id) or (_NOT_RUN if call_id in waited else _NO_RESULT)
        if isinstance(result, Done):
            results[call_id] = ResultBudget(_LONGEST_LATE_RESULT).text_only(replace(result, note="")), True
        else:
            results[call_id] = str(result), False
    return results


def is_refusal(text: str) -> bool:
    """Say whether an answer in a history is `Turn.refusal`'s, for a framework that stores a stopped message.

    Args:
        text: The text of an assistant's message.
    """
    return text.startswith(markers.stopped(()).rstrip())


def reports_failure(text: str) -> bool:
    """Say whether a result tells of a call that did not do its work, for a history that keeps no error flag.

    Args:
        text: The result, or its beginning.
    """
    return says_not_done(text) or reads_as_error(text)


@cache
def require_dependencies(package: str) -> None:
    """Raise `ClawError`, and name the upgrade, if an installed library is older than a package declares.

    Args:
        package: The adapter's name as it is installed. Its extra `agents` counts where that is present.
    """
    from claw_core.dependencies import unmet_needs  # Reading metadata is slow to import.

    if unmet := unmet_needs(package):
        raise ClawError(unmet)


class Histories(Generic[M]):
    """The latest turns of the latest conversations, for a participant whose framework keeps none.

    Args:
        starts_turn: Says whether one of the framework's messages begins a turn.
    """

    def __init__(self, starts_turn: Callable[[M], bool]) -> None:
        self._starts_turn = starts_turn
        self._messages: LruCache[str, list[M]] = LruCache(_CONVERSATIONS_KEPT)

    def of(self, conversation: str) -> list[M]:
        """Give a conversation's messages.

        Args:
            conversation: The conversation's id.
        """
        return list(self._messages.get(conversation, ()))

    def keep(self, conversation: str, messages: Sequence[M]) -> None:
        """Keep a conversation's latest turns. They are kept whole, as vendors refuse a result without its call.

        Args:
            conversation: The conversation's id.
            messages: All of its messages.
        """
        starts = [at for at, message in enumerate(messages) if self._starts_turn(message)][-_TURNS_KEPT:]
        self._messages[conversation] = list(messages[min(starts, default=0) :])
