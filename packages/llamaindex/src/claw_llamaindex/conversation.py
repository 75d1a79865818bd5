"""Reading a conversation out of a run's Context, and keeping claw's place in it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from llama_index.core.agent.workflow.prompts import DEFAULT_HANDOFF_OUTPUT_PROMPT
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import ChatSummaryMemoryBuffer
from workflows import Context

from claw_core import Verdict
from claw_core.adapter import History, HistoryMessage, Run, Turn, digest
from claw_llamaindex._compat import workflow_of
from claw_llamaindex.messages import is_handoff, translate, translate_results

#: In the Context: the turn's `position`, the `message` that began it, and its finished `steps`.
_TURN_KEY = "claw_turn"
_ANY_STATE = "\0"


async def catch_up(
    context: Context, run: Run, *, prompt: Sequence[ChatMessage] | None = None, is_guarded: bool = True
) -> tuple[Turn, Verdict | None]:
    """The run's turn, up to date with the Context's history, and the verdict on a message that starts it now.

    `prompt` is given before a model step. It holds what the memory adds to the history, such as its blocks.
    """
    memory = await context.store.get("memory", default=None)
    text = await context.store.get("user_msg_str", default=None)
    if memory is None or text is None:
        return Turn(run), None
    saved: dict[str, Any] = await context.store.get(_TURN_KEY, default=None) or {}
    messages = list(translate(await memory.aget_all()))
    is_runs_message = await _matcher(context, text)
    positions = [at for at, message in enumerate(messages) if is_runs_message(message)]
    name = digest(len(positions), text)
    if is_guarded and await context.store.get("num_iterations", default=0):
        # A memory may be trimmed in mid-run. A run that is restored without a turn is from claw 0.1.
        starts_turn = prompt is not None and saved.get("text") != digest(text)
    else:
        starts_turn = saved.get("message") != name or (prompt is not None and bool(saved["steps"]))

    new_message, position = None, saved.get("position")
    if starts_turn:
        is_summarised = isinstance(memory, ChatSummaryMemoryBuffer)
        has_summary = is_summarised and bool(messages) and messages[0].role == "system"
        messages = _with_authors(messages, is_new_context=not saved, has_summary=has_summary)
        at = positions[-1] if positions else len(messages)
        # The earlier messages show where the turn belongs, unless the memory has summarised them away.
        if not is_summarised or (at > 0 and not has_summary):
            position = None
        # Without guards each call looks for the message, and parallel ones must agree on its id.
        stored_as = messages[at].text if positions else None
        has_document = any(
            message.has_document for message in messages[at : at + 1] or translate(prompt or ())
        )
        new_message = HistoryMessage(
            role="user",
            text=text,
            stored_as=stored_as,
            id=None if is_guarded else name,
            has_document=has_document,
        )
        messages[at : at + 1] = [new_message]
    messages += translate_results(await context.store.get("current_tool_calls", default=[]))
    past_ends = 0 if saved else len(messages)
    messages += translate(await context.store.get("scratchpad", default=[]))
    for message in translate(prompt or ()):
        if message.role in ("user", "system") and not is_runs_message(message):
            messages.append(replace(message, role="context"))
    if not is_guarded:  # Nothing has watched the model, so its words cannot be told from others'.
        messages[past_ends:] = map(_as_models_own, messages[past_ends:])
    if not starts_turn:
        messages += (HistoryMessage(role="assistant", text="", id=step) for step in saved.get("steps", []))
    template = await context.store.get("handoff_output_prompt", default=DEFAULT_HANDOFF_OUTPUT_PROMPT)
    messages = [message for message in messages if not is_handoff(message, template)]

    turn = Turn(run, position=position)
    # A restored Context looks like any other, so each later step counts as resumed.
    history = History(
        messages, new_message, has_past=bool(saved) or not starts_turn, is_resumed=not starts_turn
    )
    verdict = await turn.acatch_up(history)
    if starts_turn or saved.get("position") != turn.position:
        began = {"message": name, "text": digest(text), "steps": []} if starts_turn or not saved else saved
        await context.store.set(_TURN_KEY, began | {"position": turn.position})
    return turn, verdict


async def note_finished_step(context: Context, step: str) -> None:
    """A Context that lacks one of its turn's steps was saved before it, and is being run a second time."""
    if saved := await context.store.get(_TURN_KEY, default=None):
        await context.store.set(_TURN_KEY, saved | {"steps": [*saved["steps"], step]})


async def _matcher(context: Context, text: str) -> Callable[[HistoryMessage], bool]:
    """Recognises the run's message, into which LlamaIndex may have written the agent's state."""
    start, end = text, None
    template = getattr(workflow_of(context), "state_prompt", None)
    if template and await context.store.get("state", default=None):
        start, _, end = template.format(state=_ANY_STATE, msg=text).partition(_ANY_STATE)

    def is_runs_message(message: HistoryMessage) -> bool:
        has_state = end is not None and message.text.startswith(start) and message.text.endswith(end)
        return message.role == "user" and (message.text == text or has_state)

    return is_runs_message


def _with_authors(
    messages: list[HistoryMessage], *, is_new_context: bool, has_summary: bool
) -> list[HistoryMessage]:
    """The application gave whatever a new Context starts with, and a system message at the head of any history."""
    marked = [replace(message, is_passed_in=is_new_context) for message in messages]
    if marked and marked[0].role == "system":
        marked[0] = replace(marked[0], is_passed_in=not has_summary)
    return marked


def _as_models_own(message: HistoryMessage) -> HistoryMessage:
    return replace(message, is_models_own=message.role == "assistant" and not message.results)
