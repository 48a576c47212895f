import ipaddress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatepost.model.addresses import is_listed, reach_of
from gatepost.model.effects import Reach

HOSTS = {
    Reach.PUBLIC: "example.com localhost.example.com 10.example.com 8.8.8.8 172.32.0.1 2606:4700::1 ::ffff:808:808",
    Reach.LOOPBACK: "localhost app.localhost 127.0.0.1 127.9.9.9 0.0.0.0 ::1 :: ::ffff:7f00:1",
    Reach.PRIVATE: "intranet nas.local db.internal 10.0.0.1 172.31.0.1 192.168.0.1 100.64.0.1 0.1.2.3 224.0.0.1 "
    "240.0.0.1 198.18.0.1 192.0.0.100 fc00::1 fec0::1 ff0e::1 64:ff9b:1::a00:1 ::ffff:0:a00:1 2001::1 999.1.1.1 1.2.3",
    Reach.METADATA: "169.254.169.254 169.254.170.2 fe80::1%eth0 fd00:ec2::254 fd00:ec2:0::254 fd00:ec2::23 "
    "100.100.100.200 168.63.129.16 metadata.google.internal metadata",
}


@pytest.mark.parametrize(("host", "reach"), [(host, reach) for reach in HOSTS for host in HOSTS[reach].split()])
def test_where_a_host_leads(host, reach):
    assert reach_of(host) is reach


@given(st.ip_addresses(v=4) | st.ip_addresses(network="10.0.0.0/8") | st.ip_addresses(network="169.254.0.0/16"))
def test_ipv4_inside_ipv6_leads_to_the_same_place(address):
    six_to_four = ipaddress.IPv6Address(b"\x20\x02" + address.packed + bytes(10))
    for carrier in (f"::ffff:{address}", f"64:ff9b::{address}", str(six_to_four)):
        assert reach_of(carrier) is reach_of(str(address))


@pytest.mark.parametrize(
    ("entry", "covered", "not_covered"),
    [
        ("corp.example", "corp.example wiki.corp.example", "notcorp.example corp.example.com"),
        (" *.Corp.Example. ", "corp.example wiki.corp.example", "example"),
        ("=corp.example", "corp.example", "wiki.corp.example"),
        ("10.0.0.7", "10.0.0.7 ::ffff:a00:7", "10.0.0.70 a.10.0.0.7 64:ff9b::a00:7"),
        ("10.1.2.3/16", "10.1.0.0 10.1.255.255", "10.2.0.0 10.example"),
        ("[FD12::1]", "fd12:0::1", "fd12::2"),
        ("fd00::/8", "fd12::1", "fd00:ec2::254 10.0.0.1"),
        ("localhost", "localhost app.localhost 127.0.0.1 ::1", "127.0.0.2 10.0.0.1"),
        ("127.0.0.1", "localhost ::1", "0.0.0.0"),
        ("0.0.0.0/0", "10.0.0.1", "169.254.169.254 100.100.100.200 db.internal"),
        ("169.254.169.254", "169.254.169.254", "169.254.170.2"),
        ("*.internal", "db.internal", "metadata.google.internal"),
        ("0.7", "", "10.0.0.7"),
        ("", "", "localhost 10.0.0.1"),
        ("*", "", "localhost 10.0.0.1"),
    ],
)
def test_what_an_entry_of_private_hosts_covers(entry, covered, not_covered):
    assert [host for host in f"{covered} {not_covered}".split() if is_listed(host, [entry])] == covered.split()
