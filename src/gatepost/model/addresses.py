"""Tells where a host name or address leads, without looking anything up."""

from gatepost.model.effects import Reach

_METADATA_HOSTS = frozenset(
    {"metadata", "metadata.google.internal", "metadata.goog", "instance-data"}
    | {"100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::254"}
)
_PRIVATE_ENDINGS = (".internal", ".local", ".localdomain", ".lan", ".home.arpa")


def reach_of(host: str) -> Reach:
    """`host` is a name or an address as a URL parser gives it: lower case, with IPv4 in dotted decimal."""
    if host in _METADATA_HOSTS:
        return Reach.METADATA
    if ":" in host or host.replace(".", "").isdigit():
        return _reach_of_address(host)
    if host in ("localhost", "localhost.localdomain", "ip6-localhost", "ip6-loopback") or host.endswith(".localhost"):
        return Reach.LOOPBACK
    return Reach.PRIVATE if "." not in host or host.endswith(_PRIVATE_ENDINGS) else Reach.PUBLIC


def _reach_of_address(text: str) -> Reach:
    import ipaddress

    try:
        address = ipaddress.ip_address(text.partition("%")[0])
    except ValueError:
        return Reach.PRIVATE
    if address.version == 6 and int(address) > 1:
        # IPv4 rides inside IPv6 in several ways: mapped, compatible, translated (NAT64) and 6to4.
        carries_ipv4 = address.packed[:12].hex() in ("0" * 20 + "ffff", "0" * 24, "0064ff9b" + "0" * 16)
        if carried := (ipaddress.IPv4Address(address.packed[12:]) if carries_ipv4 else address.sixtofour):
            return reach_of(str(carried))
    if address.is_link_local or str(address) in _METADATA_HOSTS:
        return Reach.METADATA
    if address.is_loopback or address.is_unspecified:
        return Reach.LOOPBACK
    site_local = address.version == 6 and address.is_site_local
    return Reach.PUBLIC if address.is_global and not (address.is_multicast or site_local) else Reach.PRIVATE
