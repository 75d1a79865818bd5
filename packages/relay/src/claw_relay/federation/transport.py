"""Sends one request to a paired relay."""

import asyncio
import ssl
from collections.abc import Sequence
from functools import lru_cache

import aiohttp
import msgspec

from claw_relay import wire
from claw_relay.federation.protocol import Forward, Greeting, Result
from claw_relay.settings import KIB, PAIRINGS
from claw_relay.store.pairings import Pairing

_ANSWER_BYTES = 64 * KIB
_TIMEOUT = aiohttp.ClientTimeout(total=60, sock_connect=10, sock_read=15)
_REFUSALS = {
    401: "It is not paired with this relay, or has other names or another secret.",
    403: "It was reached without TLS. A proxy before it must send X-Forwarded-Proto.",
}


class LinkError(Exception):
    """The other relay did not answer as it should. It may or may not have the messages."""


def new_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(timeout=_TIMEOUT, cookie_jar=aiohttp.DummyCookieJar())


@lru_cache(PAIRINGS)
def trusting(authorities: str) -> ssl.SSLContext:
    return ssl.create_default_context(cadata=authorities or None)


async def exchange(
    http: aiohttp.ClientSession, pairing: Pairing, forwards: Sequence[Forward]
) -> list[Result]:
    """The results of the first messages. There may be fewer results than messages."""
    is_tls = pairing.url.startswith("https:")
    try:
        async with http.post(
            pairing.url,
            data=wire.encode([Greeting(pairing.own_name), *forwards]),
            headers={"Authorization": f"Bearer {pairing.sending_key}", "Content-Type": "application/json"},
            ssl=await asyncio.to_thread(trusting, pairing.authorities) if is_tls else True,
            allow_redirects=False,  # The key is for this address alone.
        ) as response:
            if response.status != 200:
                raise LinkError(_REFUSALS.get(response.status, f"It answered HTTP {response.status}."))
            answer = msgspec.json.decode(await _body_of(response), type=Greeting)
    except aiohttp.ClientConnectorCertificateError as error:
        raise LinkError(f"Its certificate is not trusted: {error.certificate_error}") from None
    except aiohttp.ClientConnectorError as error:
        raise LinkError(f"It cannot be reached: {error.os_error}") from None
    except (aiohttp.ClientError, OSError) as error:  # Their texts may quote what the other side sent.
        raise LinkError(f"It did not answer ({type(error).__name__}).") from None
    except (ValueError, RecursionError):
        raise LinkError("Its answer is not a relay's.") from None
    if answer.relay_id != pairing.name or len(answer.results) > len(forwards):
        raise LinkError("Its answer is not for this request.")
    return answer.results


async def _body_of(response: aiohttp.ClientResponse) -> bytes:
    body = b""
    while len(body) <= _ANSWER_BYTES and (chunk := await response.content.read(_ANSWER_BYTES)):
        body += chunk
    return body
