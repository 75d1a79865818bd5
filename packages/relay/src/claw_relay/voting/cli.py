"""What the operator's command `claw-relay known-voters` does."""

from claw_relay.settings import RelayError
from claw_relay.store.votes import VoteStore
from claw_relay.voting.document import NAME
from claw_relay.voting.limits import VOTERS
from claw_relay.wire import is_name


async def set_known_voters(store: VoteStore, typed: list[str], clear: bool) -> str:
    """Change the fixed voters if asked to, and say who they are."""
    names = (name.removeprefix("@").lower() for name in " ".join(typed).replace(",", " ").split())
    voters = sorted(set(names))
    if typed and clear:
        raise RelayError("Name the voters or pass --clear, but not both.")
    if typed and not 0 < len(voters) <= VOTERS:
        raise RelayError(f"Name 1 to {VOTERS} voters.")
    # An id that is still free could be registered by anyone.
    for voter in voters:
        if not (is_name(voter) and await store.active([voter])):
            raise RelayError(f"No agent has the id {voter!r} in this store. Register it, or check --store.")
    if voters or clear:
        await store.fix_voters(voters)
    if fixed := (await store.head()).voters:
        return f"The voters on {NAME} are {', '.join(fixed)}."
    return f"No voters are fixed, so each edit of {NAME} names its own."
