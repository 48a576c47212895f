import asyncio
import gzip
import ssl
import threading
import time
import tracemalloc

import httpx
import pytest

from gatepost.model.errors import GatepostError
from gatepost.network.destinations import RefusedHostError
from gatepost.network.fetch import Fetcher, FetchLimits

PUBLIC_ADDRESS = "93.184.216.34"


def loopback_fetcher(*check, **options):
    """Every name leads to the loopback servers."""
    return Fetcher(*check, private_hosts=["127.0.0.1"], resolver=lambda _: ["127.0.0.1"], **options)


class PretendNetwork(httpx.AsyncBaseTransport):
    """Connects to nothing. Redirects its first request if told to, and answers the others."""

    def __init__(self, location=None, down=()):
        self.location, self.down, self.addresses = location, down, []

    async def handle_async_request(self, request):
        self.addresses.append(request.url.host)
        if request.url.host in self.down:
            raise httpx.ConnectError("down")
        if self.location and len(self.addresses) == 1:
            return httpx.Response(302, headers={"Location": self.location.encode()})
        return httpx.Response(200, stream=httpx.ByteStream(b"hello"))

    def fetch(self, url, resolver=lambda _: [PUBLIC_ADDRESS], **options):
        return Fetcher(resolver=resolver, transport=self, tls=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), **options).fetch(
            url
        )


def test_a_page_is_fetched_by_its_name(site):
    site.routes["/a?b=c"] = lambda request: request.reply(
        b"caf\xe9", 404, {"Content-Type": "text/html; charset=latin-1"}
    )
    page = loopback_fetcher().fetch(f" HTTP://Docs.example:{site.port}/a?b=c#d ", headers={"Host": "other.example"})
    assert (page.status, page.body, page.text) == (404, b"caf\xe9", "café")
    assert site.seen[0].headers["host"] == f"docs.example:{site.port}"


def test_both_forms_work_inside_a_running_loop(site):
    async def fetch_both_ways(url):
        return (await loopback_fetcher().fetch_async(url)).text, loopback_fetcher().fetch(url).text

    assert asyncio.run(fetch_both_ways(f"http://docs.example:{site.port}/")) == ("hello", "hello")


def test_a_host_that_is_not_public_is_refused_directly_and_after_a_redirect(refused_host):
    direct, redirecting = PretendNetwork(), PretendNetwork(f"http://{refused_host}/")
    with pytest.raises(RefusedHostError, match="private_hosts"):
        direct.fetch(f"http://{refused_host}/")
    with pytest.raises(RefusedHostError):
        redirecting.fetch("https://docs.example/", private_hosts=["wiki.corp.example", "10.9.0.0/16"])
    assert (direct.addresses, redirecting.addresses) == ([], [PUBLIC_ADDRESS])


def test_a_redirect_to_a_public_host_is_followed():
    page = PretendNetwork("//other.example/b").fetch("https://docs.example/a")
    assert (page.url, page.text) == ("https://other.example/b", "hello")


def test_a_name_that_changes_its_address_is_checked_again():
    answers, network = [[PUBLIC_ADDRESS], ["10.0.0.7"]], PretendNetwork("/again")
    with pytest.raises(RefusedHostError, match=r"leads to 10\.0\.0\.7"):
        network.fetch("https://docs.example/", lambda _: answers.pop(0))
    assert network.addresses == [PUBLIC_ADDRESS]


def test_the_next_public_address_is_tried_when_one_is_down():
    network = PretendNetwork(down=["2606:2800:220:1::1"])
    assert network.fetch("https://docs.example/", lambda _: ["2606:2800:220:1::1", "10.0.0.7", PUBLIC_ADDRESS]).body
    assert network.addresses == ["2606:2800:220:1::1", PUBLIC_ADDRESS]


@pytest.mark.parametrize("url", ["file:///etc/hostname", "ftp://docs.example/", "data:,x", "http://[/", "http://a:b/"])
def test_only_http_and_https_urls_are_fetched_or_followed(url):
    direct, redirecting = PretendNetwork(), PretendNetwork(url)
    with pytest.raises(GatepostError):
        direct.fetch(url)
    with pytest.raises(GatepostError):
        redirecting.fetch("https://docs.example/")
    assert (direct.addresses, redirecting.addresses) == ([], [PUBLIC_ADDRESS])


def test_each_redirect_is_checked_before_it_is_followed(site, other_site):
    def refuse(url):
        raise GatepostError(url)

    site.redirect("/", target := f"http://other.example:{other_site.port}/")
    with pytest.raises(GatepostError, match=target):
        loopback_fetcher(refuse).fetch(f"http://docs.example:{site.port}/")
    assert other_site.seen == []


def test_tls_checks_the_name_and_the_authority(tls_site, trusting_tls):
    url = f"https://docs.example:{tls_site.port}/"
    assert loopback_fetcher(tls=trusting_tls).fetch(url).text == "hello"
    with pytest.raises(GatepostError, match="CERTIFICATE_VERIFY_FAILED"):
        loopback_fetcher().fetch(url)
    tls_site.redirect("/", f"https://other.example:{tls_site.port}/second")
    with pytest.raises(GatepostError, match="Hostname mismatch"):
        loopback_fetcher(tls=trusting_tls).fetch(url)
    assert [request.path for request in tls_site.seen] == ["/", "/"]


def test_environment_proxies_and_netrc_are_not_used(site, other_site, monkeypatch, tmp_path):
    (tmp_path / ".netrc").write_text("default login me password mine\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("NETRC", str(tmp_path / ".netrc"))
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{other_site.port}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    loopback_fetcher().fetch(f"http://docs.example:{site.port}/")
    assert other_site.seen == []
    assert "authorization" not in site.seen[0].headers


@pytest.mark.parametrize("elsewhere", ["other host", "other port"])
def test_credentials_stay_with_their_origin(site, other_site, elsewhere):
    target = f"other.example:{site.port}" if elsewhere == "other host" else f"docs.example:{other_site.port}"
    site.redirect("/1", "/2")
    site.redirect("/2", f"http://{target}/3")
    headers = {"Cookie": "a=b", "X-Anything": "c", "Accept": "text/plain"}
    page = loopback_fetcher().fetch(f"http://me:mine@docs.example:{site.port}/1", headers=headers)
    _, same_origin, other_origin = (request.headers for request in site.seen + other_site.seen)
    assert same_origin["authorization"] == "Basic bWU6bWluZQ=="
    assert same_origin["x-anything"] == "c"
    assert not {"authorization", "cookie", "x-anything"} & set(other_origin)
    assert (other_origin["accept"], page.url) == ("text/plain", f"http://{target}/3")


@pytest.mark.parametrize(
    ("status", "method", "body"), [(301, "GET", b""), (303, "GET", b""), (307, "POST", b"x"), (308, "POST", b"x")]
)
def test_a_redirected_post_changes_as_in_a_browser(site, status, method, body):
    site.redirect("/", "/next", status)
    loopback_fetcher().fetch(f"http://docs.example:{site.port}/", method="post", body=b"x")
    assert [(request.method, request.body) for request in site.seen] == [("POST", b"x"), (method, body)]


def test_redirects_are_limited(site):
    for number in range(3):
        site.redirect(f"/{number}", f"/{number + 1}")
    fetcher = loopback_fetcher(limits=FetchLimits(redirects=2))
    assert fetcher.fetch(f"http://docs.example:{site.port}/1").text == "hello"
    with pytest.raises(GatepostError, match="more than 2 times"):
        fetcher.fetch(f"http://docs.example:{site.port}/0")


@pytest.mark.parametrize(("encoding", "encode"), [("identity", bytes), ("gzip", gzip.compress)])
def test_size_is_limited_after_decompression(site, encoding, encode):
    site.routes["/fits"] = lambda request: request.reply(encode(b"x" * 1000), headers={"Content-Encoding": encoding})
    site.routes["/over"] = lambda request: request.reply(encode(b"x" * 1001), headers={"Content-Encoding": encoding})
    fetcher = loopback_fetcher(limits=FetchLimits(body_bytes=1000))
    assert fetcher.fetch(f"http://docs.example:{site.port}/fits").body == b"x" * 1000
    assert fetcher.fetch(f"http://docs.example:{site.port}/over", method="HEAD").body == b""
    with pytest.raises(GatepostError, match="limit of 1,000 bytes"):
        fetcher.fetch(f"http://docs.example:{site.port}/over")


def test_a_bomb_is_never_inflated(site):
    bomb = gzip.compress(bytes(1_000_000)) * 500
    site.routes["/"] = lambda request: request.reply(bomb, headers={"Content-Encoding": "gzip"})
    fetcher = loopback_fetcher(limits=FetchLimits(body_bytes=1_000_000))
    tracemalloc.start()
    try:
        with pytest.raises(GatepostError, match="larger than the limit"):
            fetcher.fetch(f"http://docs.example:{site.port}/")
        assert tracemalloc.get_traced_memory()[1] < 50_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("encoding", "cause"), [("gzip", "damaged"), ("br", "only gzip"), ("gzip, gzip", "only gzip")])
def test_a_body_that_cannot_be_decoded_is_an_error(site, encoding, cause):
    site.routes["/"] = lambda request: request.reply(b"plain", headers={"Content-Encoding": encoding})
    with pytest.raises(GatepostError, match=cause):
        loopback_fetcher().fetch(f"http://docs.example:{site.port}/")


@pytest.mark.parametrize(
    ("opening", "piece", "seconds", "cause"),
    [
        (b"HTTP/1.1 200 OK\r\nX-Slow: ", b"x", 0.3, "longer than the limit"),
        (b"HTTP/1.1 200 OK\r\n\r\n", b"x", 0.3, "longer than the limit"),
        pytest.param(b"HTTP/1.1 200 OK\r\n\r\n", bytes(1_000_000), 30, "larger than the limit", id="flood"),
    ],
)
def test_a_response_that_never_ends_is_stopped(site, opening, piece, seconds, cause):
    def endless(request):
        request.wfile.write(opening)
        while request.wfile.write(piece):
            time.sleep(0.01)

    site.routes["/"] = endless
    with pytest.raises(GatepostError, match=cause):
        loopback_fetcher(limits=FetchLimits(seconds=seconds)).fetch(f"http://docs.example:{site.port}/")


def test_the_time_limit_covers_the_lookup():
    release, finished = threading.Event(), threading.Event()

    def stuck_resolver(_name):
        release.wait(20)
        finished.set()
        return []

    with pytest.raises(GatepostError, match="longer than the limit"):
        PretendNetwork().fetch("https://docs.example/", stuck_resolver, limits=FetchLimits(seconds=0.1))
    assert not finished.is_set()
    release.set()


@pytest.mark.parametrize("options", [{"headers": {"X": "a\r\nY: b"}}, {"headers": {"X": "é"}}, {"method": "GET /x"}])
def test_a_malformed_request_is_an_error_and_is_not_sent(site, options):
    with pytest.raises(GatepostError, match="could not be fetched"):
        loopback_fetcher().fetch(f"http://docs.example:{site.port}/", **options)
    assert site.seen == []
