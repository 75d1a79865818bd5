"""Making a Pydantic AI model into the function that the core asks whether the user wanted a call."""

from typing import Any, cast

from pydantic_ai import ModelRequest, ModelSettings
from pydantic_ai.direct import model_request
from pydantic_ai.models import Model, infer_model

from claw_core import ClawError
from claw_core.adapter import IntentModel, settings_for_intent


def intent_function(given: Model | str | IntentModel | None) -> IntentModel | None:
    if given is None or (callable(given) and not isinstance(given, Model | type)):
        return given
    if not isinstance(given, Model | str):
        raise ClawError(
            "intent_model must be a model, a model's name, or a function from a prompt's text to the "
            f"answer's text, not {type(given).__name__}."
        )
    model, overrides = infer_model(given), dict[str, Any]()
    for name, value in (model.settings or {}).items():
        # A vendor's own setting has its name in front, as in openai_previous_response_id.
        for changed in settings_for_intent({name: value, name.partition("_")[2]: value}).values():
            overrides[name] = changed

    async def ask(prompt: str) -> str:
        request = ModelRequest.user_text_prompt(prompt)
        response = await model_request(model, [request], model_settings=cast(ModelSettings, overrides))
        return response.text or ""  # It leaves out thinking parts.

    return ask
