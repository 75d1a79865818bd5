"""Three tools that open a large catalog to an agent for a few hundred tokens."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from claw_core.catalog.results import fits
from claw_core.errors import ClawError
from claw_core.outcome import Denied, Done, Failed, Outcome
from claw_core.sans_io import Operation
from claw_core.tool import ToolSpec
from claw_core.toolbox.run import Run, Tool, own_spec, own_tool
from claw_core.toolbox.toolbox import Toolbox

_SEARCH = own_spec(
    "claw_list_tools",
    "Search for tools, and get their names and parameters. Use it before claw_execute.",
    {"query": "What you want to do, in plain English, or a tool's name."},
    toolkit="Only this app's tools.",
    limit={"type": "integer", "minimum": 1, "maximum": 20, "description": "Default: 5."},
)
_AUTHORIZE = own_spec(
    "claw_authorize",
    "Get the link with which the user lets you use a tool or a whole app. Show it to the user unchanged.",
    {"name": "A tool's name, or an app's."},
)
_EXECUTE = own_spec(
    "claw_execute",
    "Call a tool that claw_list_tools found.",
    {"name": "The tool's name."},
    arguments={"type": "object", "description": "Its arguments, as its parameters describe them."},
)


def discovery_tools(toolbox: Toolbox) -> list[Tool]:
    """Give claw_list_tools, claw_authorize and claw_execute, which stand in for a toolbox's own tools.

    Args:
        toolbox: The toolbox whose tools they find and call.
    """
    # The inner call is judged on the one path, under its own name. The wrapper has no tier to speak of.
    handlers: dict[ToolSpec, Callable[..., Operation[Outcome]]] = {
        _SEARCH: _search,
        _AUTHORIZE: _authorize,
        _EXECUTE: _execute,
    }
    return [
        own_tool(spec, partial(work, toolbox), lambda: toolbox._budget, is_gated=spec is _EXECUTE)
        for spec, work in handlers.items()
    ]


def _search(
    toolbox: Toolbox, run: Run, call_id: str | None, query: str, toolkit: str = "", limit: int = 5
) -> Operation[Outcome]:
    specs = yield from toolbox._find(query, int(limit), toolkit or None, toolbox._user_of(run))
    tools = [
        {"name": s.name, "description": s.description, "tier": s.tier.value, "parameters": s.parameters}
        for s in specs
    ]
    # Fewer tools, and not half a schema.
    while len(tools) > 1 and not fits({"tools": tools}, toolbox.max_result_chars):
        tools.pop()
    return Done({"tools": tools})


def _authorize(toolbox: Toolbox, run: Run, call_id: str | None, name: str) -> Operation[Outcome]:
    if run._peer:  # Whoever opens a link attaches their account to the owner.
        return Denied("Only the owner can give access. A call that lacks it asks them.")
    user_id = toolbox._user_of(run)
    store = toolbox._gate_of(run).log.store
    toolbox.users.check(user_id)
    is_tool = not isinstance((yield from toolbox.catalog()).resolve(name), Failed | Denied)
    try:
        if is_tool:
            login = yield from toolbox.auth.login_to_tool(name, user_id, store)
        else:
            login = yield from toolbox.auth.login_to_toolkit(name, user_id, store=store)
    except ClawError as error:
        return Failed(str(error))
    if login.link is None:
        return Done({"authorized": True})
    return Done({"authorized": False, "link": login.link.url, "covers": login.link.covers})


def _execute(
    toolbox: Toolbox, run: Run, call_id: str | None, name: str, arguments: Any = None
) -> Operation[Outcome]:
    siblings = {
        id: sent.get("arguments") or {} for id, sent in run.siblings.items() if sent.get("name") == name
    }
    return toolbox._call_in(replace(run, siblings=siblings), name, arguments, call_id)
