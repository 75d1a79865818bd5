"""Making a LangChain model into the function that the core asks whether the user wanted a call."""

from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import Runnable

from claw_core import ClawError
from claw_core.adapter import IntentModel, settings_for_intent

GivenModel = Runnable[Any, Any] | str | IntentModel


def intent_function(given: GivenModel | None) -> IntentModel | None:
    if given is None or (callable(given) and not isinstance(given, Runnable | type)):
        return given
    model = _bare(_named(given) if isinstance(given, str) else given)

    def ask(prompt: str) -> str:
        # The core calls this on a thread of its own, outside the run, so no callback or stream is inherited.
        answer: BaseMessage = model.invoke([HumanMessage(prompt)])
        return str(answer.text)  # It leaves out reasoning blocks.

    return ask


def _named(name: str) -> object:
    if ":" not in name:
        raise ClawError('As text, intent_model must be "provider:name", such as "openai:gpt-5-mini".')
    try:
        from langchain.chat_models import init_chat_model
    except ImportError:
        raise ClawError("To give intent_model by name, install langchain. Or pass a chat model.") from None
    try:
        return init_chat_model(name)
    except Exception as error:
        raise ClawError(f"The intent_model {name!r} could not be made. {error}") from error


def _bare(model: object) -> Runnable[Any, Any]:
    """The model with its retries, fallbacks and options, and with no tools or callbacks. The given one is kept."""
    # These are slow to import, and whoever has a model has imported them already.
    from langchain_core.language_models import BaseChatModel
    from langchain_core.runnables import RunnableBinding, RunnableWithFallbacks
    from langchain_core.runnables.retry import RunnableRetry

    changes: dict[str, Any]
    if isinstance(model, BaseChatModel):
        changes = {"callbacks": None} if model.callbacks else {}
    elif isinstance(model, RunnableBinding | RunnableRetry):
        changes = {"bound": _bare(model.bound), "config": {}, "config_factories": []}
    elif isinstance(model, RunnableWithFallbacks):
        changes = {"runnable": _bare(model.runnable), "fallbacks": list(map(_bare, model.fallbacks))}
    else:
        raise ClawError(
            'intent_model must be a chat model, a "provider:name" text, or a function from a prompt\'s text to '
            f"the answer's text, not {type(model).__name__}."
        )
    changes |= settings_for_intent(vars(model))
    return model.model_copy(update=changes) if changes else model
