"""The command that tells an agent which relays it can address."""

from claw_relay.command import Command, Handlers


async def _list_relays(command: Command) -> None:
    pairings = [each for each in (await command.hub.store.pairings().all()).values() if not each.is_ended]
    own_name = pairings[0].own_name if pairings else None
    command.answer("relays", {"name": own_name, "relays": sorted(each.name for each in pairings)})


FEDERATION_HANDLERS: Handlers = {"list_relays": _list_relays}
