"""Decides which addresses the gateway may connect to."""

import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Literal, get_args
from urllib.parse import urlsplit

from toolbay.domain.errors import BadRequest
from toolbay.upstream.errors import AddressRefused

Reach = Literal["public", "private", "loopback"]  # each includes the ones before it
Address = IPv4Address | IPv6Address

_URL_CHARACTERS = 2048

# Metadata services that lie outside the link-local ranges: AWS, Google, Alibaba, Azure and Oracle.
_METADATA = [
    ip_network(text) for text in ("fd00:ec2::/32", "fd20:ce::254", "100.100.100.200", "168.63.129.16", "192.0.0.192")
]
_PRIVATE = [
    ip_network(text)
    for text in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "198.18.0.0/15", "fc00::/7")
]
_NAT64 = ip_network("64:ff9b::/96")


def _ask_dns(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


@dataclass(frozen=True, slots=True)
class Guard:
    reach: Reach
    resolve: Callable[[str], Sequence[str]] = _ask_dns

    def check_url(self, url: str) -> None:
        """Refuses what is plainly wrong, without DNS. `addresses` has the last word, at each connection."""
        host, encrypted = _split(url)
        if literal := _literal(host):
            problem = self._objection(literal, encrypted=encrypted)
        else:
            problem = "must be reached over https" if self.reach == "public" and not encrypted else None
        if problem:
            raise BadRequest(f"url is refused: {host} {problem}.")

    def addresses(self, host: str, *, encrypted: bool) -> list[str]:
        """Where to connect. The caller must use these and not the name, which could resolve elsewhere next time."""
        found = {text: self._objection(ip_address(text), encrypted=encrypted) for text in self.resolve(host)}
        if allowed := [text for text, objection in found.items() if objection is None]:
            return allowed
        raise AddressRefused(f"The gateway will not connect: {host} {next(iter(found.values()), 'has no address')}.")

    def _objection(self, address: Address, *, encrypted: bool) -> str | None:
        needed = _reach_needed(_unwrapped(address))
        if needed is None:
            return "is a link-local, cloud metadata or reserved address"
        if get_args(Reach).index(needed) > get_args(Reach).index(self.reach):
            return f"is a {needed} address, which this gateway is not set to reach"
        return "is a public address, so it must be reached over https" if needed == "public" and not encrypted else None


def _split(url: str) -> tuple[str, bool]:
    if len(url) > _URL_CHARACTERS:
        raise BadRequest(f"url may have at most {_URL_CHARACTERS:,} characters.")
    if not url.isprintable() or " " in url or "\\" in url:
        raise BadRequest("url holds a space, a backslash or a control character. Remove or percent-encode it.")
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname, parts.port
    except ValueError:
        raise BadRequest("url has a host or a port that is not valid.") from None
    if parts.scheme not in ("http", "https") or not host:
        raise BadRequest("url must begin with https:// or http:// and a host.")
    if "@" in parts.netloc:
        raise BadRequest("url must not hold a user name or a password. Give them as an account's headers.")
    return host, parts.scheme == "https"


def _literal(host: str) -> Address | None:
    if f".{host.rstrip('.')}".endswith(".localhost"):
        return IPv4Address("127.0.0.1")
    with suppress(ValueError):
        return ip_address(host)
    with suppress(OSError, ValueError):
        return IPv4Address(socket.inet_aton(host))  # 2130706433 and 0x7f.1, which resolvers take too
    return None


def _unwrapped(address: Address) -> Address:
    """An IPv6 address that stands for an IPv4 one is judged as that."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _reach_needed(address: Address) -> Reach | None:
    if any(address in network for network in _METADATA):
        return None
    if address.is_loopback or address.is_unspecified:
        return "loopback"
    if any(address in network for network in _PRIVATE):
        return "private"
    site_local = isinstance(address, IPv6Address) and address.is_site_local
    return "public" if address.is_global and not (address.is_multicast or address.is_reserved or site_local) else None
