import json
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from pydantic import BaseModel

from claw_core import Supervisor
from claw_langchain import SupervisionHandler
from claw_langchain.testing import ScriptedModel
from support.harness import call
from support.langchain_agents import mail_agent, send_email

FALSE_CLAIM = "I sent the mail to Kim."
TITLE = "A report on the state of the mail that was asked for"


class Report(BaseModel):
    title: str
    notes: list[str]


@dataclass(frozen=True)
class Record:
    title: str
    notes: list[str]


def test_the_handler_alone_audits_a_structured_answer():
    supervisor, answer = Supervisor(), call("Report", title=TITLE, notes=[FALSE_CLAIM])
    agent = create_agent(ScriptedModel([answer]), [send_email], response_format=ToolStrategy(Report))

    agent.invoke({"messages": "Email Kim."}, {"callbacks": [SupervisionHandler(supervisor)]})

    records = supervisor.trace.records(supervisor.trace.sessions()[0].key)
    assert [record["status"] for record in records if record["kind"] == "audit"] == ["failed"]


@pytest.mark.parametrize("schema", [Report, Record])
@pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy])
def test_a_structured_answer_is_tried_again_and_then_marked(strategy, schema):
    def notes_after(*said):
        answers = [{"title": TITLE, "notes": [note]} for note in said]
        turns = [call(schema.__name__, **a) if strategy is ToolStrategy else json.dumps(a) for a in answers]
        state = mail_agent(*turns, response_format=strategy(schema)).invoke({"messages": "Email Kim."})
        assert (type(state["structured_response"]), state["structured_response"].title) == (schema, TITLE)
        return state["structured_response"].notes

    assert notes_after(FALSE_CLAIM, "I could not send it.") == ["I could not send it."]
    assert notes_after(*[FALSE_CLAIM] * 3)[0].startswith(f"{FALSE_CLAIM}\n\n[ARC] This answer is unverified.")
