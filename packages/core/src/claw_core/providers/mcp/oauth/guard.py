"""Which addresses a server may name for discovery, registration, sign-in and tokens.

The server chooses them, and claw runs inside the application's network. So they must be public, unless the
application wrote them down itself. What the server's own name resolves to earns it nothing, as it controls that.
"""

import socket
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

import httpx

from claw_core.providers.http import is_loopback, is_private_channel

_NAT64 = IPv6Network("64:ff9b::/96")


@dataclass(frozen=True, slots=True)
class AddressGuard:
    server: httpx.URL
    #: The authorization server that the application named, if any.
    issuer: httpx.URL | None = None

    def is_expected(self, url: httpx.URL) -> bool:
        """Whether the application chose this place, so that it need not be public."""
        named = [_origin(own) for own in (self.server, self.issuer) if own is not None]
        return _origin(url) in named or (is_loopback(self.server) and is_loopback(url))

    def refusal_by_form(self, url: httpx.URL) -> str | None:
        """What speaks against an address before its name is looked up."""
        if url.userinfo:
            return "it holds a password"
        if not is_private_channel(url):
            return "it does not use https"
        if is_loopback(url) and not self.is_expected(url):
            return "it is on this machine"
        return None

    def refusal(self, url: httpx.URL, addresses: Sequence[str]) -> str | None:
        """Why claw must not use an address whose host resolves to these IP addresses, or None if it may."""
        if reason := self.refusal_by_form(url):
            return reason
        if self.is_expected(url) or all(map(is_public, addresses)):
            return None
        return "it is not on the public internet"


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        if address.is_site_local:
            return False
        # These forms only carry an IPv4 address, which is where the packets end up.
        carried = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or carried or address
    return address.is_global and not (address.is_multicast or address.is_reserved)


def resolve(url: httpx.URL) -> list[str]:
    """The IP addresses of the host, or none if its name is unknown. This blocks."""
    try:
        found = socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return list(dict.fromkeys(str(address[0]) for *_, address in found))
