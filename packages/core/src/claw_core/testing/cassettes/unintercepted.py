"""Keeping claw's own requests away from vcrpy."""

import inspect
from types import MethodType

import httpx

from claw_core.providers.http import Connections


class Unintercepted(Connections):
    """Connections that no vcrpy cassette sees. Another's would keep the key in clear."""

    def client(self) -> httpx.Client:
        _restore(client := super().client(), "handle_request")
        return client

    async def async_client(self) -> httpx.AsyncClient:
        _restore(client := await super().async_client(), "handle_async_request")
        return client


def _restore(client: httpx.Client | httpx.AsyncClient, method: str) -> None:
    for transport in filter(None, [client._transport, *client._mounts.values()]):
        setattr(transport, method, MethodType(inspect.unwrap(getattr(type(transport), method)), transport))
