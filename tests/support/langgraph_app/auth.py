"""Signs in whoever the header names and guards nothing, so that each refusal is claw's own."""

from langgraph_sdk import Auth

auth = Auth()


@auth.authenticate
async def authenticate(authorization):
    return {"identity": authorization.removeprefix("Bearer ")}
