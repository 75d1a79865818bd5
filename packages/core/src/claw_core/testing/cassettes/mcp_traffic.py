"""What a cassette keeps of a request to an MCP server, and of its answer."""

from copy import deepcopy
from typing import cast

from claw_core.providers.problem import Fate, Problem
from claw_core.testing.cassettes.bodies import Json


def request_of(server: str, tool: str | None, arguments: Json) -> Json:
    route = "LIST tools" if tool is None else f"CALL {tool}"
    return {"to": server, "route": route, "json": deepcopy(arguments)}


def response_of(answer: Json | Problem) -> Json:
    if not isinstance(answer, Problem):
        return {"status": 200, "json": deepcopy(answer)}
    return {
        "no_reply": answer.message,
        "sent": answer.fate is not Fate.NOT_RUN,
        "fate": answer.fate.name,
        "transient": answer.transient,
    }


def answer_of(response: Json) -> Json | Problem:
    if "no_reply" in response:
        return Problem(response["no_reply"], Fate[response["fate"]], response["transient"])
    return cast(Json, response["json"])
