"""Fetches a URL for an agent, checking the address that is really connected to at every redirect."""

import gzip
import io
import ssl
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import aclosing, suppress
from functools import partial
from typing import NamedTuple

import anyio
import httpx
from ada_url import join_url, normalize_url
from anyio.from_thread import start_blocking_portal
from anyio.to_thread import run_sync

from gatepost.model.errors import GatepostError
from gatepost.model.limits import MIB
from gatepost.model.text import excerpt
from gatepost.network.destinations import Destination, Resolver, checked_addresses, system_resolver

_REDIRECT_STATUSES = (301, 302, 303, 307, 308)
# Any other header could be a credential, whatever its name.
_HEADERS_FOR_ANY_HOST = ("accept", "accept-language", "content-type", "range", "user-agent")
_DEFAULT_HEADERS = (("Accept", "*/*"), ("User-Agent", "gatepost"))
_CONNECT_SECONDS = 10


class FetchLimits(NamedTuple):
    """What one fetch may cost, redirects included."""

    body_bytes: int = 10 * MIB
    """Both as sent and after decompression."""
    redirects: int = 10
    seconds: float = 30


class Fetched(NamedTuple):
    """The last response of a fetch, of any status."""

    url: str
    status: int
    headers: httpx.Headers
    body: bytes
    """Decompressed."""

    @property
    def text(self) -> str:
        content_type = [(name, value) for name, value in self.headers.raw if name.lower() == b"content-type"]
        return httpx.Response(self.status, headers=content_type, content=self.body).text


class _Hop(NamedTuple):
    """One request. Its URL has been through the browser's parser, so httpx cannot read another host in it."""

    method: str
    url: httpx.URL
    destination: Destination
    headers: httpx.Headers
    body: bytes


class Fetcher:
    """Fetches http and https URLs. `check_redirect` gets each further URL, in another thread, and raises to stop it.

    A fetch raises RefusedHostError for a host that is turned away, and GatepostError for any other failure.
    `tls` replaces the usual certificate authorities; `transport` replaces the network, for tests.
    """

    def __init__(
        self,
        check_redirect: Callable[[str], None] = lambda _url: None,
        *,
        private_hosts: Iterable[str] = (),
        limits: FetchLimits = FetchLimits(),  # noqa: B008
        resolver: Resolver = system_resolver,
        tls: ssl.SSLContext | None = None,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        self._check_redirect = check_redirect
        self._addresses_of = partial(checked_addresses, private_hosts=tuple(private_hosts), resolver=resolver)
        self._limits = limits
        self._tls = tls or httpx.create_ssl_context()
        self._transport = transport

    def fetch(
        self, url: str, *, method: str = "GET", headers: Mapping[str, str] | None = None, body: bytes = b""
    ) -> Fetched:
        """`fetch_async` on a loop of its own: only a loop can stop a server that drips its headers."""
        with start_blocking_portal() as portal:
            return portal.call(partial(self.fetch_async, url, method=method, headers=headers, body=body))

    async def fetch_async(
        self, url: str, *, method: str = "GET", headers: Mapping[str, str] | None = None, body: bytes = b""
    ) -> Fetched:
        try:
            with anyio.fail_after(self._limits.seconds):
                return await self._follow(_hop(method.upper(), url, httpx.Headers(headers), body))
        except TimeoutError:
            limit = f"{self._limits.seconds:g} seconds"
            raise GatepostError(f"{excerpt(url)} took longer than the limit of {limit}. Try again later.") from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            cause = excerpt(str(error) or type(error).__name__, 300)
            raise GatepostError(f"{excerpt(url)} could not be fetched: {cause}") from error

    async def _follow(self, first: _Hop) -> Fetched:
        hop = first
        for _ in range(self._limits.redirects + 1):
            addresses = await run_sync(self._addresses_of, hop.destination, abandon_on_cancel=True)
            # A bare transport knows no proxies, .netrc or cookies. Each hop gets its own, since one would pool
            # connections by address and reuse them for a name that the certificate was never checked against.
            async with (
                self._transport or httpx.AsyncHTTPTransport(verify=self._tls) as transport,
                aclosing(await _send(hop, addresses, transport)) as response,
            ):
                if response.status_code not in _REDIRECT_STATUSES or "Location" not in response.headers:
                    body = await _read_body(response, self._limits.body_bytes)
                    return Fetched(str(hop.url), response.status_code, response.headers, body)
            hop = _redirected(hop, response)
            await run_sync(self._check_redirect, str(hop.url), abandon_on_cancel=True)
        raise GatepostError(
            f"{excerpt(str(first.url))} redirects more than {self._limits.redirects} times. Use its final address."
        )


def _hop(method: str, url: str, headers: httpx.Headers, body: bytes) -> _Hop:
    destination = Destination.of_url(url)
    try:
        parsed = httpx.URL(normalize_url(url.strip()))
    except ValueError:
        raise GatepostError(f"{excerpt(url)} is not a valid URL. Write it as https://host/path.") from None
    if parsed.userinfo:
        signed = next(httpx.BasicAuth(parsed.username, parsed.password).auth_flow(httpx.Request(method, parsed)))
        headers["Authorization"] = signed.headers["Authorization"]
    return _Hop(method, parsed.copy_with(userinfo=b""), destination, headers, body)


def _redirected(hop: _Hop, response: httpx.Response) -> _Hop:
    location = response.headers["Location"]
    try:
        url = join_url(str(hop.url), location)
    except ValueError:
        raise GatepostError(f"{hop.destination.host} redirects to {excerpt(location)}, which is not a URL.") from None
    headers = hop.headers.copy()
    if (url.partition(":")[0], Destination.of_url(url)) != (hop.url.scheme, hop.destination):
        headers = httpx.Headers({name: value for name, value in headers.items() if name in _HEADERS_FOR_ANY_HOST})
    status = response.status_code
    if (status == 303 and hop.method != "HEAD") or (status in (301, 302) and hop.method == "POST"):
        headers.pop("Content-Type", None)
        return _hop("GET", url, headers, b"")
    return _hop(hop.method, url, headers, hop.body)


async def _send(hop: _Hop, addresses: list[str], transport: httpx.AsyncBaseTransport) -> httpx.Response:
    """Sends to an address, while the Host header and the certificate check keep the name."""
    headers = httpx.Headers(_DEFAULT_HEADERS)
    headers.update(hop.headers)
    headers.update({"Host": hop.url.netloc.decode("ascii"), "Accept-Encoding": "gzip"})
    headers.pop("Content-Length", None)
    extensions = {"sni_hostname": hop.destination.host, "timeout": {"connect": _CONNECT_SECONDS}}
    *others, last = (
        httpx.Request(
            hop.method, hop.url.copy_with(host=address), headers=headers, content=hop.body, extensions=extensions
        )
        for address in addresses
    )
    for request in others:
        with suppress(httpx.ConnectError, httpx.ConnectTimeout):
            return await transport.handle_async_request(request)
    return await transport.handle_async_request(last)


async def _read_body(response: httpx.Response, limit: int) -> bytes:
    sent = bytearray()
    async for chunk in response.aiter_raw():
        sent += chunk
        if len(sent) > limit:
            break
    encoding = response.headers.get("Content-Encoding", "").lower()
    body = _decompress(bytes(sent), encoding, limit + 1) if 0 < len(sent) <= limit else bytes(sent)
    if len(body) > limit:
        raise GatepostError(f"The response is larger than the limit of {limit:,} bytes. Fetch something smaller.")
    return body


def _decompress(sent: bytes, encoding: str, most_bytes: int) -> bytes:
    """httpx would inflate each chunk whole, and a small chunk can hold a bomb."""
    if encoding in ("", "identity"):
        return sent
    if encoding not in ("gzip", "x-gzip"):
        raise httpx.DecodingError(f"the server used the encoding {encoding}, though only gzip was offered")
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(sent)).read(most_bytes)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise httpx.DecodingError(f"its gzip data is damaged ({error})") from error
