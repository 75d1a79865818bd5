"""The tools that really do something, under the vendors' own names."""

import json
from dataclasses import replace
from functools import cache

from ..catalog import ServedTool, served_tool
from . import github, gmail, slack
from .wire_forms import wire_form

WORKING_TOOLS = {
    (tool.vendor, tool.name): tool
    for toolkit in (gmail.toolkit, slack.toolkit, github.toolkit)
    for tool in toolkit.tools
}


@cache
def built_in_catalog() -> list[ServedTool]:
    items = [wire_form(tool) for tool in WORKING_TOOLS.values()]
    return [replace(tool, built_in=True) for item in items if (tool := served_tool(item, json.dumps(item)))]
