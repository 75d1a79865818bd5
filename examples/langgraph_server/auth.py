"""Who is calling, and what they may reach. claw takes its user from here."""

from langgraph_sdk import Auth

# For the demonstration only. Verify your identity provider's token in their place.
USERS = {"Bearer alice-token": "alice@example.com", "Bearer bob-token": "bob@example.com"}
CONFIG_KEYS = {"configurable", "metadata", "recursion_limit", "run_name", "tags"}

auth = Auth()


@auth.authenticate
async def authenticate(authorization):
    if authorization not in USERS:
        raise Auth.exceptions.HTTPException(status_code=401, detail="Sign in first.")
    return {"identity": USERS[authorization]}


@auth.on
async def refuse_the_rest(ctx, value):
    return False


@auth.on(resources="assistants", actions=["read", "search"])
async def read_assistants(ctx, value):
    return True


@auth.on.threads
async def own_threads(ctx, value):
    """A thread holds its user's mail, so nobody else may read or resume it."""
    owner = {"owner": ctx.user.identity}
    if value.get("metadata") is not None:
        value["metadata"].update(owner)
    return owner


@auth.on.threads.create_run
async def own_runs(ctx, value):
    # LangGraph copies any other key over `configurable`, after the server has checked the thread's owner.
    if others := value["kwargs"]["config"].keys() - CONFIG_KEYS:
        raise Auth.exceptions.HTTPException(status_code=403, detail=f"A config may not set {sorted(others)}.")
    return await own_threads(ctx, value)
