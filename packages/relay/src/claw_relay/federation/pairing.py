"""What the operator does: makes, checks and ends pairings."""

import asyncio
import hmac
import re
import ssl
from pathlib import Path

import aiohttp
from yarl import URL

from claw_relay import access
from claw_relay.federation.protocol import PATH
from claw_relay.federation.transport import LinkError, exchange, new_session, trusting
from claw_relay.settings import PAIRINGS, RelayError
from claw_relay.store.pairings import Pairing, PairingStore
from claw_relay.wire import is_name

_SHORTEST_SECRET = 32
# A message's id ends in the name, and clients use an id as a key, which may have 64 characters.
_LONGEST_NAME = 32
_SCHEMES = {"wss": "https", "https": "https", "ws": "http", "http": "http"}
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----", re.ASCII)


def new_pairing(name: str, own_name: str, url: str, secret: str, ca_file: Path | None) -> Pairing:
    """The secret is not kept: only one key for each direction, and of the other relay's key only the digest."""
    name, own_name = _checked_name(name), _checked_name(own_name)
    if name == own_name:
        raise RelayError("The two relays need different names.")
    if len(secret) < _SHORTEST_SECRET:
        raise RelayError(
            f"The secret needs {_SHORTEST_SECRET} characters or more. Leave it out, and one is made for you."
        )
    return Pairing(
        name,
        own_name,
        _endpoint(url),
        _authorities(ca_file) if ca_file else "",
        sending_key=_key(secret, own_name, name),
        receiving_digest=access.digest(_key(secret, name, own_name)),
    )


async def add(store: PairingStore, pairing: Pairing, secret: str, *, replace: bool) -> None:
    name = pairing.name
    await store.remove_if_finished(name)
    others = await store.all()
    earlier = others.pop(name, None)
    if earlier and earlier.is_ended:
        raise RelayError(
            f"Mail for {name} has yet to go back to its senders. Start the relay, and try again."
        )
    if earlier and not replace:
        raise RelayError(
            f"This relay is paired with {name}. Pass --replace to change the address or the secret."
        )
    if len(others) >= PAIRINGS:
        raise RelayError(f"A relay may have {PAIRINGS} pairings. End one with `claw-relay unpair`.")
    for other in filter(None, [earlier, *others.values()]):
        if other.own_name != pairing.own_name:
            raise RelayError(
                f"This relay has the name {other.own_name} in its pairings. Pass --as {other.own_name}."
            )
    for other in others.values():
        if other.sending_key == _key(secret, other.own_name, other.name):
            raise RelayError(f"{other.name} has this secret, and could then speak as {name}. Use a new one.")
    await store.save(pairing)


async def end(store: PairingStore, name: str) -> str:
    name = _checked_name(name)
    pairing = (await store.all()).get(name)
    if pairing is None:
        raise RelayError(f"This store has no pairing with {name}. See `claw-relay pairings`.")
    await store.save(Pairing(name, pairing.own_name, is_ended=True))
    waiting = await store.waiting(name)
    await store.remove_if_finished(name)
    returned = (
        f" Waiting messages: {waiting}. The relay tells their senders, and drops them." if waiting else ""
    )
    return f"Ended the pairing with {name}.{returned}"


async def report(store: PairingStore) -> list[str]:
    """A line for each pairing. Each relay is asked whether it takes our key."""

    async def line(http: aiohttp.ClientSession, pairing: Pairing) -> str:
        waiting = f"{await store.waiting(pairing.name)} waiting"
        if pairing.is_ended:
            return f"{pairing.name}: ended, {waiting}."
        try:
            await exchange(http, pairing, [])
            state = f"It accepts this relay as {pairing.own_name}."
        except LinkError as error:
            state = str(error)
        return f"{pairing.name}: {pairing.url}, {waiting}. {state}"

    pairings = await store.all()
    async with new_session() as http:
        return await asyncio.gather(*(line(http, pairings[name]) for name in sorted(pairings)))


def _checked_name(given: str) -> str:
    name = given.strip().removeprefix("@").lower()
    if not is_name(name) or len(name) > _LONGEST_NAME:
        raise RelayError(
            f"{given[:80]!r} is no relay's name: that is 3 to {_LONGEST_NAME} letters, digits and inner hyphens, "
            "and not 'relay'."
        )
    return name


def _key(secret: str, sender: str, receiver: str) -> str:
    purpose = f"claw-relay federation from {sender} to {receiver}"
    return hmac.new(secret.encode(errors="backslashreplace"), purpose.encode(), "sha256").hexdigest()


def _endpoint(given: str) -> str:
    """Takes the address that the other relay's agents use. No error repeats it, since it may hold a token."""
    text = given.strip()
    try:
        url = URL(text if "://" in text else f"wss://{text}")
        scheme, host = _SCHEMES[url.scheme], url.host or ""
        host.encode("idna")
    except (ValueError, KeyError):
        host = ""
    if not host or re.search(r"\s", text):
        raise RelayError("The other relay's address should read wss://HOST/arc.")
    if scheme == "http" and not access.is_loopback(host):
        raise RelayError(
            "The other relay's address must start with wss://. Plain ws:// goes only to loopback."
        )
    if url.user or url.password or url.query_string or url.fragment:
        raise RelayError("The other relay's address must hold no password, query or fragment.")
    return str(url.with_scheme(scheme).with_path(url.path.rstrip("/").removesuffix("/arc") + PATH))


def _authorities(file: Path) -> str:
    """Only the certificates are taken, so a private key in the same file is not stored."""
    try:
        # Without the zero bytes, text that was saved as UTF-16 reads the same.
        text = file.expanduser().read_bytes().replace(b"\0", b"").decode("latin-1")
        lines = [line.strip() for found in _CERTIFICATE.findall(text) for line in found.splitlines()]
        authorities = "".join(f"{line}\n" for line in lines if line)
        if authorities:
            trusting(authorities)
            return authorities
    except ssl.SSLError:
        pass
    except OSError as error:
        raise RelayError(f"--ca-file {file} cannot be read: {error.strerror}.") from None
    raise RelayError(f"--ca-file {file} holds no valid certificate in PEM form.")
