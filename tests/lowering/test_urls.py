import pytest

from gatepost.lowering.urls import command_connection, fetch_connection
from gatepost.model.effects import NO_SPAN, Reach
from gatepost.model.errors import GatepostError

CLEAR = [
    ("https://example.com", "example.com", Reach.PUBLIC),
    ("HTTP://Docs.Example.COM.:8080/a?b#c", "docs.example.com", Reach.PUBLIC),
    ("https://good.example@other.example/", "other.example", Reach.PUBLIC),
    ("https://good.example#@other.example/", "good.example", Reach.PUBLIC),
    ("https://bücher.example/", "xn--bcher-kva.example", Reach.PUBLIC),
    ("http://0x7f.1/", "127.0.0.1", Reach.LOOPBACK),
    ("http://2130706433/", "127.0.0.1", Reach.LOOPBACK),
    ("http://012.0.0.1/", "10.0.0.1", Reach.PRIVATE),
    ("http://\uff11\uff12\uff17\u30020\u30020\u30021/", "127.0.0.1", Reach.LOOPBACK),
    ("http://%6cocalhost/", "localhost", Reach.LOOPBACK),
    ("http://[::FFFF:169.254.169.254]:80/", "::ffff:a9fe:a9fe", Reach.METADATA),
]
UNCLEAR = [
    "http://good.example\\@other.example/",
    "http://a@good.example@other.example/",
    "http://good.example\t.other.example/",
    "http://{good,other}.example/",
    "http:///example.com",
    "http://example.com:port/",
    "http://[::1/",
    "http://./",
    "http://",
]


@pytest.mark.parametrize(("url", "host", "reach"), CLEAR)
def test_every_spelling_gives_the_real_host(url, host, reach):
    for connection in (fetch_connection(url), command_connection(url, NO_SPAN, None)):
        assert (connection.host, connection.reach) == (host, reach)


@pytest.mark.parametrize("url", UNCLEAR)
def test_a_url_that_parsers_could_differ_on_has_no_host(url):
    assert command_connection(url, NO_SPAN, None).host is None
    with pytest.raises(GatepostError, match="one clear host"):
        fetch_connection(url)


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("example.com/a", "example.com"),
        ("localhost:3000", "localhost"),
        ("git+ssh://git@example.com/a", "example.com"),
        ("127.1/?next=http://example.com/", "127.0.0.1"),
        ("me@other.example/?next=http://example.com/", "other.example"),
    ],
)
def test_commands_take_any_scheme_or_none_but_a_fetch_does_not(url, host):
    assert command_connection(url, NO_SPAN, None).host == host
    with pytest.raises(GatepostError, match="not an http or https URL"):
        fetch_connection(url)
