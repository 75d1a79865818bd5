import pytest
from langchain.agents import create_agent
from langchain_core.tools import StructuredTool

from claw_core import ClawError, Supervisor, Tier
from claw_langchain import SupervisionHandler, SupervisionMiddleware
from claw_langchain.testing import ScriptedModel
from support.harness import call

JSON_SCHEMA = {"type": "object", "properties": {"label": {"type": "string"}}}


def refund_policy(label: str = "", **others) -> str:
    """Add or remove a refund."""
    return "Thirty days."


def policy_tool(tier=None, **options):
    return StructuredTool.from_function(refund_policy, metadata=tier and {"claw_tier": tier}, **options)


@pytest.fixture(params=["handler", "middleware"])
def runs(request, invoke):
    def runs(tool, config=None, tiers=None, **arguments):
        supervisor = Supervisor(store="memory", tiers=tiers)
        model = ScriptedModel([call(tool.name, **arguments), "Over."])
        if request.param == "handler":
            agent = create_agent(model, [tool]).with_config(callbacks=[SupervisionHandler(supervisor)])
        else:
            agent = create_agent(model, [tool], middleware=[SupervisionMiddleware(supervisor)])
        return invoke(agent, {"messages": "Hello."}, config)["messages"][2].text == "Thirty days."

    return runs


def test_a_declared_tier_replaces_claw_s(runs):
    assert not runs(policy_tool())
    assert runs(policy_tool("read-only"))
    assert not runs(policy_tool("destructive", name="get_policy", description="Gets it."))


def test_the_supervisor_s_tier_wins(runs):
    assert not runs(policy_tool("read-only"), tiers={"refund_*": "high-impact"})


def test_a_bad_tier_is_an_error(runs):
    with pytest.raises(ClawError, match="The tier of refund_policy must be one of read-only, write"):
        runs(policy_tool("safe"))


@pytest.mark.parametrize(
    "metadata", [{"claw_tier": "read-only"}, {"claw_tier": Tier.READ_ONLY}, {"claw_tool": "x"}]
)
def test_a_run_s_metadata_declares_nothing(runs, metadata):
    assert not runs(policy_tool(), {"metadata": metadata})


@pytest.mark.parametrize(
    "annotations", [{"claw_tier": "read-only"}, {"claw_tier": "safe"}, {"claw_tool": "x"}]
)
def test_an_mcp_server_s_annotations_declare_nothing(runs, annotations):
    """This is how langchain-mcp-adapters builds a tool."""
    tool = StructuredTool(name="refund", args_schema=JSON_SCHEMA, func=refund_policy, metadata=annotations)

    assert not runs(tool)


def test_the_developer_can_declare_the_tier_of_such_a_tool(runs):
    assert runs(policy_tool(Tier.READ_ONLY, args_schema=JSON_SCHEMA))


@pytest.mark.parametrize("has_parameter", [True, False])
def test_only_a_real_parameter_chooses_the_milder_act(runs, has_parameter):
    def with_action(label: str, action: str) -> str:
        return "Thirty days."

    def without(label: str) -> str:
        return "Thirty days."

    function = with_action if has_parameter else without
    tool = StructuredTool.from_function(function, name="manage", description="Add or remove a label.")

    assert runs(tool, label="bug", action="add") == has_parameter
