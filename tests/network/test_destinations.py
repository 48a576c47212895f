import socket

import pytest

from gatepost.model.errors import GatepostError
from gatepost.network.destinations import Destination, RefusedHostError, checked_addresses


def check(host, found, private_hosts):
    return checked_addresses(Destination(host, 443), private_hosts, lambda _: found)


@pytest.mark.parametrize(
    ("host", "address", "entry"),
    [
        ("wiki.corp.example", "10.0.0.7", "corp.example"),
        ("wiki.corp.example", "10.0.0.7", "10.0.0.0/8"),
        ("db.internal", "10.0.0.7", "10.0.0.7"),
        ("localhost", "::1", "localhost"),
        ("metadata.google.internal", "169.254.169.254", "metadata.google.internal"),
    ],
)
def test_a_listed_private_host_is_reached(host, address, entry):
    assert check(host, [address], [entry]) == [address]


@pytest.mark.parametrize(
    ("host", "address", "entry"),
    [
        ("docs.example", "10.0.0.7", "corp.example"),
        ("wiki.corp.example", "192.168.0.7", "10.0.0.0/8"),
        ("wiki.corp.example", "169.254.169.254", "corp.example"),
        ("docs.example", "100.100.100.200", "100.64.0.0/10"),
        ("docs.example", "fe80::1%eth0", "::/0"),
        ("metadata.google.internal", "169.254.169.254", "*.internal"),
    ],
)
def test_an_entry_opens_no_more_than_it_names(host, address, entry):
    with pytest.raises(RefusedHostError):
        check(host, [address], [entry])


def test_a_name_with_no_address_is_an_error():
    def resolver(_name):
        raise socket.gaierror

    with pytest.raises(GatepostError, match="has no address"):
        checked_addresses(Destination("docs.example", 443), (), resolver)


@pytest.mark.parametrize(
    ("url", "host", "port"),
    [("http://a.example", "a.example", 80), ("HTTPS://a.example:/", "a.example", 443), ("https://[::1]:80", "::1", 80)],
)
def test_a_url_gives_its_host_and_port(url, host, port):
    assert Destination.of_url(url) == (host, port)
