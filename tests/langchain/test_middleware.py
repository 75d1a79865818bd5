from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.types import Command

from claw_langchain import SupervisionMiddleware
from claw_langchain.testing import ScriptedModel
from support.harness import call
from support.langchain_agents import REQUEST, agent_of


def test_the_middleware_judges_a_reviewer_s_edit_wherever_it_is_listed(invoke, tools, done):
    review = HumanInTheLoopMiddleware({"add_note": True})
    agent = agent_of(tools, call("add_note", text="hello"), middleware=[SupervisionMiddleware(), review])
    invoke(agent, REQUEST)

    edit = {"type": "edit", "edited_action": {"name": "delete_page", "args": {"page": 1}}}
    state = invoke(agent, Command(resume={"decisions": [edit]}))

    assert (state["__interrupt__"][0].value["name"], done) == ("delete_page", [])


def test_the_status_line_does_not_pile_up_in_the_system_prompt(invoke, tools):
    model = ScriptedModel([call("add_note", text="a"), "Over."])
    agent = create_agent(model, tools, system_prompt="Be brief.", middleware=[SupervisionMiddleware()])

    state = invoke(agent, {"messages": "Add a note."})

    assert [prompt[0].text for prompt in model.prompts] == [
        "Be brief.\n\n[ARC] source=user | risk=write | enforcement=enforce"
    ] * 2
    assert set(state) == {"messages"}
