"""Making one of the SDK's models into the function that the core asks whether the user wanted a call."""

from agents import ItemHelpers, Model, ModelProvider, ModelSettings, ModelTracing

from claw_core.adapter import IntentModel


def intent_function(given: Model | str | IntentModel | None, provider: ModelProvider) -> IntentModel | None:
    if not isinstance(given, Model | str):
        return given

    async def ask(prompt: str) -> str:
        model = provider.get_model(given) if isinstance(given, str) else given
        response = await model.get_response(
            system_instructions=None,
            input=prompt,
            model_settings=model.get_default_model_settings() or ModelSettings(),
            tools=[],
            output_schema=None,
            handoffs=[],
            tracing=ModelTracing.DISABLED,
            previous_response_id=None,
            conversation_id=None,
            prompt=None,
        )
        return "".join(ItemHelpers.extract_text(item) or "" for item in response.output)

    return ask
