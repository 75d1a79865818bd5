"""The tier that a tool has by its developer's word, or by what it is."""

from inspect import getattr_static

from llama_index.core.tools import BaseTool, QueryEngineTool, RetrieverTool

from claw_core import ClawError, Tier
from claw_core.adapter import checked_tier
from claw_llamaindex._compat import parts_of
from claw_llamaindex.tool import HostedTool

#: An attribute of the tool, and not of its metadata, which an MCP server supplies and several tools may share.
_DECLARED = "claw_tier"
_WAYS_IN = ("__call__", "call", "acall")
#: The engines and retrievers in these run SQL, Cypher or Python that a model writes, and that may delete.
_RUNNING_MODULES = (
    "llama_index.core.indices.struct_store.sql",
    "llama_index.core.indices.property_graph.sub_retrievers.text_to_cypher",
    "llama_index.core.indices.property_graph.sub_retrievers.cypher_template",
    "llama_index.core.indices.knowledge_graph",
    "llama_index.core.query_engine.knowledge_graph",
    "llama_index.core.utilities.sql_wrapper",
    "llama_index.experimental",
)


def declare_tier(tool: BaseTool, tier: Tier | str) -> None:
    name = tool.metadata.get_name()
    if isinstance(tool, HostedTool):
        raise ClawError(f"{name} is one of claw's tools. Set its tier with Supervisor(tiers=...).")
    setattr(tool, _DECLARED, checked_tier(tier, name))


def declared_tier(tool: BaseTool) -> Tier | None:
    declared: Tier | None = getattr(tool, "__dict__", {}).get(_DECLARED)
    return declared or (Tier.READ_ONLY if _only_looks_up(tool) else None)


def _only_looks_up(tool: BaseTool) -> bool:
    """Such a tool is named after its documents, as `refund_policy` is, so its name says nothing of what it does."""
    is_lookup = any(
        isinstance(tool, kind)
        and all(getattr_static(tool, way) is getattr_static(kind, way) for way in _WAYS_IN)
        for kind in (QueryEngineTool, RetrieverTool)
    )
    return is_lookup and not any(map(_may_act, parts_of(tool)))


def _may_act(part: object) -> bool:
    if isinstance(part, BaseTool):
        return not isinstance(part, QueryEngineTool | RetrieverTool)
    return any(kind.__module__.startswith(_RUNNING_MODULES) for kind in type(part).__mro__)
