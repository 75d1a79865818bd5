"""Making a LlamaIndex model into the function that the core asks whether the user wanted a call."""

from llama_index.core.llms import LLM, ChatMessage
from llama_index.core.llms.structured_llm import StructuredLLM

from claw_core import ClawError
from claw_core.adapter import IntentModel
from claw_llamaindex._compat import copy_for_intent


def intent_function(given: LLM | IntentModel | None) -> IntentModel | None:
    if given is None or (callable(given) and not isinstance(given, LLM | type)):
        return given
    if not isinstance(given, LLM) or isinstance(given, StructuredLLM):
        raise ClawError(
            "intent_model must be an LLM that answers in text, or a function from a prompt's text to the "
            f"answer's text, not {type(given).__name__}."
        )
    model = copy_for_intent(given)

    async def ask(prompt: str) -> str:
        # An agent calls its model in this way too, so this is the client that is known to be set up.
        response = await model.achat([ChatMessage(prompt)])
        return response.message.content or ""  # It leaves out thinking blocks.

    return ask
