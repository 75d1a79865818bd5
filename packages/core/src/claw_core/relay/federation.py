"""The clients' methods for paired relays."""

from claw_core.relay.extension import BlockingExtension, ClientExtension


class FederationMethods(ClientExtension):
    async def relays(self) -> list[str]:
        """Return the names of the relays that this one is paired with. Their agents are addressed as `id@name`."""
        await self._require_extension("federation")
        return list((await self._command("list_relays", {}, "relays"))["relays"])


class BlockingFederationMethods(BlockingExtension):
    client: FederationMethods

    def relays(self) -> list[str]:
        """Return the names of the relays that this one is paired with. Their agents are addressed as `id@name`."""
        return self._wait(self.client.relays)
