"""What the model is sent besides the history, and the audit of its answer. Each method may use the store."""

from dataclasses import replace
from typing import Any

from pydantic_ai import (
    InstructionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    RetryModelRequest,
    TextPart,
)
from pydantic_ai.models import ModelRequestContext, ModelRequestParameters
from pydantic_core import from_json

from claw_core.adapter import Turn, answer_text, with_warning
from claw_pydantic_ai.messages import escaped


class Answers:
    """A failed answer is tried again within its request, so it needs no output retry and stays out of the history."""

    def __init__(self, turn: Turn, *, is_audited: bool) -> None:
        self._turn, self._is_audited = turn, is_audited
        self._failures: list[ModelMessage] = []
        #: What the step's answer is marked with. None until it has been audited.
        self.warning: str | None = None if is_audited else ""

    def start_step(self) -> None:
        self._failures, self.warning = [], None if self._is_audited else ""

    def instructed(self, request: ModelRequestContext) -> ModelRequestContext:
        parameters = request.model_request_parameters
        if instructions := self._turn.instructions():
            parts = [*(parameters.instruction_parts or ()), InstructionPart(instructions, dynamic=True)]
            parameters = replace(parameters, instruction_parts=parts)
        messages = [escaped(message, self._turn) for message in request.messages]
        return replace(request, messages=[*messages, *self._failures], model_request_parameters=parameters)

    def judge_response(self, request: ModelRequestContext, response: ModelResponse) -> ModelResponse:
        answer = _answer_in(response, request.model_request_parameters)
        if not answer or self.warning is not None:
            return response
        ruling = self._turn.finish(answer, can_retry=not request.streaming)  # A stream's text is out already.
        if ruling.feedback:
            self._failures += [
                ModelResponse([TextPart(answer)]),
                ModelRequest.user_text_prompt(ruling.feedback),
            ]
            raise RetryModelRequest
        self.warning = ruling.warning
        if ruling.warning and not response.tool_calls and takes_plain_text(request.model_request_parameters):
            return replace(response, parts=[*response.parts, TextPart(ruling.warning)])
        return response

    def marked(self, output: Any) -> Any:
        """An answer that came along with other calls is audited only now, when they have run."""
        if self.warning is None:
            self.warning = self._turn.finish(answer_text(output)).warning
        # A stream makes its output from the text that it has sent, and not from the marked response.
        return output if self.warning in answer_text(output) else with_warning(output, self.warning)


def takes_plain_text(parameters: ModelRequestParameters) -> bool:
    return parameters.allow_text_output and parameters.output_object is None


def _answer_in(response: ModelResponse, parameters: ModelRequestParameters) -> str:
    """The words of a response that does nothing but answer."""
    output_tools = {tool.name for tool in parameters.output_tools}
    if response.state == "suspended" or any(
        call.tool_name not in output_tools for call in response.tool_calls
    ):
        return ""
    if response.tool_calls:
        return answer_text([call.args_as_dict() for call in response.tool_calls])
    if takes_plain_text(parameters):
        return response.text or ""
    try:
        return answer_text(from_json(response.text or ""))
    except ValueError:  # Pydantic AI repairs it, or has the model try again.
        return ""
