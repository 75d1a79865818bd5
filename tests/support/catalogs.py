"""Small catalogs for tests, in the vendors' wire forms."""

import gzip
import json
import warnings

from claw_core import Toolbox

USER = "user@example.com"
MAIL = {"recipient": "billing@example.org", "subject": "Invoice", "body": "Paid."}
CATALOGS = ["arcade-catalog", "composio-catalog", "composio-catalog-base"]


def arcade_tool(name, *parameters, version="1.0.0", **fields):
    toolkit, _, tool = name.rpartition(".")
    return {
        "name": tool,
        "qualified_name": name,
        "fully_qualified_name": f"{name}@{version}",
        "description": "A tool.",
        "toolkit": {"name": toolkit or "Mail", "version": version},
        "input": {"parameters": list(parameters)},
        **fields,
    }


def composio_tool(slug, schema=None, *, toolkit=None, **fields):
    return {
        "slug": slug,
        "description": "A tool.",
        "toolkit": {"slug": toolkit or slug.split("_")[0].lower()},
        "input_parameters": {"type": "object", "properties": {}} if schema is None else schema,
        "version": "20260101_00",
        "no_auth": True,
        **fields,
    }


def obj(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def toolbox_for(sandbox, schema, **options):
    """A toolbox with one tool, composio_demo_save."""
    sandbox.serve([composio_tool("DEMO_SAVE", schema)])
    return Toolbox(sandbox.composio(), allow=["DEMO_*"], user_id=USER, **options)


def executes(sandbox):
    return [request for request in sandbox.requests if "/execute" in request.path]


def read_catalog(corpus, name):
    with gzip.open(corpus / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def whole_catalog(sandbox, items, supervisor):
    """A toolbox with every one of the items, those that a wildcard leaves out included."""
    sandbox.serve(items)
    sandbox.grant(USER)
    if "slug" in items[0]:
        provider, named = sandbox.composio(), [item["slug"] for item in items if item["is_deprecated"]]
    else:
        provider, named = sandbox.arcade(api_toolkits=True), ["ArcadeEngineApi.*"]
    return Toolbox(provider, allow=["*", *named], user_id=USER, supervisor=supervisor)


def provider_names(*providers, **options):
    with warnings.catch_warnings(action="error"):
        return {spec.provider_name for spec in Toolbox(*providers, **options).tools()}


def listings(sandbox):
    return sorted(
        r.query.get("toolkit") or r.query.get("toolkit_slug") or "everything" for r in sandbox.requests
    )
