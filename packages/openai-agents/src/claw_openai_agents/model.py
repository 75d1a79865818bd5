"""A supervised agent's step with its model: the message, the status line, and the audit of the answer."""

import json
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing
from inspect import signature
from typing import Any, cast
from uuid import uuid4

from agents import AgentOutputSchemaBase, ItemHelpers, Model, ModelProvider, ModelResponse, Usage
from openai.types.responses import ResponseTextDeltaEvent

from claw_core import Action
from claw_core.adapter import Ruling, in_thread, is_refusal
from claw_openai_agents import _compat
from claw_openai_agents.answers import audit, final_text
from claw_openai_agents.guard import UNREADABLE_KEY
from claw_openai_agents.messages import arguments_in, escaped, text_of, without_stopped
from claw_openai_agents.runs import SupervisedRun, current_run, note_sub_agent, outer_call

_REQUEST_NAMES = list(signature(Model.get_response).parameters)[1:]


def supervised_model(model: Any) -> Any:
    """Takes an agent's or a run's `model`. A name stays as it is, for `SupervisedProvider` to look up."""
    is_bare = isinstance(model, Model) and not isinstance(model, SupervisedModel)
    return SupervisedModel(model) if is_bare else model


class SupervisedProvider(ModelProvider):
    def __init__(self, provider: ModelProvider) -> None:
        self._provider = provider

    def get_model(self, model_name: str | None) -> Model:
        return cast(Model, supervised_model(self._provider.get_model(model_name)))

    async def aclose(self) -> None:
        await self._provider.aclose()


class SupervisedModel(Model):
    """Stands round a model, as no hook of the SDK can change an answer. Outside a supervised run it does nothing."""

    def __init__(self, model: Model) -> None:
        self._model = model
        _compat.pass_on_model_methods(self, model)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_model"), name)

    async def get_response(self, *values: Any, **named: Any) -> ModelResponse:
        run, request = current_run.get(), _request(values, named)
        if run is None:
            return await self._model.get_response(**request)
        step, spent = ModelStep(run, request), Usage()
        model = await step.begin() or self._model
        while True:
            response = await model.get_response(**await in_thread(step.instructed))
            # A failed answer could not be taken out of a history that OpenAI keeps.
            ruling = await in_thread(step.end, response.output, response.end_turn, not run.saved.is_on_server)
            if not (ruling and ruling.feedback):
                response.usage.add(spent)
                return response
            spent.add(response.usage)
            step.failures += [*response.to_input_items(), {"role": "user", "content": ruling.feedback}]

    async def stream_response(self, *values: Any, **named: Any) -> AsyncIterator[Any]:
        run, request = current_run.get(), _request(values, named)
        step, model = run and ModelStep(run, request), self._model
        if step:
            model = await step.begin() or model
            request = await in_thread(step.instructed)
        items = []
        async with aclosing(cast(Any, model.stream_response(**request))) as events:
            async for event in events:
                if event.type == "response.output_item.done":
                    items.append(event.item)
                elif step and event.type == "response.completed":
                    # Some servers send the items only once.
                    event.response.output = event.response.output or items
                    # The answer's text is out by now, so it is marked and not tried again.
                    ruling = await in_thread(step.end, event.response.output, None, False)
                    if ruling and ruling.warning and step.output_schema is None:
                        yield _delta(event, ruling.warning)
                yield event


def _request(values: Sequence[Any], named: dict[str, Any]) -> dict[str, Any]:
    return dict(zip(_REQUEST_NAMES, values, strict=False)) | named


def _delta(completed: Any, text: str) -> ResponseTextDeltaEvent:
    output = completed.response.output
    return ResponseTextDeltaEvent(
        type="response.output_text.delta",
        delta=text,
        item_id=output[-1].id,
        output_index=len(output) - 1,
        content_index=len(output[-1].content) - 1,
        logprobs=[],
        sequence_number=completed.sequence_number,
    )


class ModelStep:
    def __init__(self, run: SupervisedRun, request: dict[str, Any]) -> None:
        self._run, self._request = run, request
        self._items = without_stopped(ItemHelpers.input_to_new_input_list(request["input"]))
        self._is_sub_agents = outer_call.get() is not None
        self._is_stopped = False
        self.output_schema: AgentOutputSchemaBase | None = request["output_schema"]
        #: The failed answers and claw's feedback. The model is shown them, and no history keeps them.
        self.failures: list[Any] = []

    async def begin(self) -> Model | None:
        """Gives the model that answers in the agent's place, if the message is stopped."""
        self._run.handoff_results.update(
            json.dumps({"assistant": handoff.agent_name}) for handoff in self._request["handoffs"]
        )
        if self._is_sub_agents:
            note_sub_agent()
            is_on_server = any(map(self._request.get, ("conversation_id", "previous_response_id")))
            await in_thread(self._run.begin_sub_agents_step, self._items, has_hidden_past=is_on_server)
            return None
        return await in_thread(self._judge_message)

    def _judge_message(self) -> Model | None:
        verdict = self._run.begin_step(self._items)
        if not (verdict and verdict.action is Action.DENY):
            return None
        from agents import testing  # Its model also makes the events of a stream.

        self._is_stopped = True
        refusal = testing.assistant_message(self._run.turn.refusal(verdict), item_id=f"msg_{uuid4().hex}")
        return testing.ScriptedModel([testing.ModelStep([refusal], response_id=None)])

    def instructed(self) -> dict[str, Any]:
        turn = self._run.turn
        request = self._request | {"input": [*(escaped(item, turn) for item in self._items), *self.failures]}
        if instructions := turn.instructions():
            own = request["system_instructions"]
            request["system_instructions"] = f"{own}\n\n{instructions}" if own else instructions
        return request

    def end(self, output: list[Any], end_turn: bool | None, can_retry: bool) -> Ruling | None:
        """Note what the model wrote. If that is the run's answer, audit it, and mark it if it fails."""
        turn, answer = self._run.turn, None if end_turn is False else final_text(output)
        self._note_calls([item for item in output if item.type == "function_call"])
        if self._is_stopped or self._is_sub_agents:
            return None
        messages = [item for item in output if item.type == "message"]
        for part in (part for message in messages for part in message.content if part.type == "output_text"):
            if is_refusal(part.text):  # Left as it is, it would take the user's message out of later prompts.
                part.text = turn.escape(part.text)
        ruling = audit(turn, answer, self.output_schema, can_retry=can_retry) if answer else None
        if not (ruling and ruling.feedback):
            for message in messages:
                turn.note_output(text_of(message.model_dump()["content"]))
        return ruling

    def _note_calls(self, calls: list[Any]) -> None:
        run = self._run
        used = {item.get("call_id") for item in self._items}
        made = {}
        for call in calls:
            # The SDK would drop a call that has an earlier one's id, and some models number each step's from 0.
            if not run.saved.is_on_server and (call.call_id in used or call.call_id in run.call_ids):
                call.call_id = f"call_{uuid4().hex[:24]}"
            run.call_ids.add(call.call_id)
            arguments = arguments_in(call.arguments)
            if arguments is None or not call.arguments.strip():
                call.arguments = json.dumps({UNREADABLE_KEY: call.arguments} if arguments is None else {})
            made[call.call_id] = call.name, arguments or {}
        run.calls.setdefault(run.step(), {}).update(made)
