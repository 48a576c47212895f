"""Listens, announces the server to this user's hooks, and stops without leaving anyone waiting."""

import socket
from collections.abc import Callable

import uvicorn

from gatepost.model.errors import GatepostError
from gatepost.model.text import excerpt
from gatepost.server.app import Setup, build_app, routes_of
from gatepost.server.approvals import Approvals
from gatepost.store import served

# Longer than clients keep an idle connection, so that none sends a call down one that is just being closed.
_IDLE_SECONDS = 900
_STOPPING_SECONDS = 10
_LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, on_start: Callable[[], None], on_stop: Callable[[], None]) -> None:
        super().__init__(config)
        self._on_start, self._on_stop = on_start, on_stop

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_start()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._on_stop()
        await super().shutdown(sockets)


def listen(host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address[:2], family=family)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise GatepostError(
            f"Cannot listen on {excerpt(host)}, port {port}: {cause}. "
            "If a server is running already, `gatepost serve --link` shows its page; else choose a --port or --host."
        ) from error
    # Connections inherit this. Without it, each reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(setup: Setup, listener: socket.socket, ready: Callable[[str], None]) -> None:
    """Serves until a signal ends it. `ready` is given the server's address."""
    bound, port = listener.getsockname()[:2]
    host = _LOOPBACK_OF.get(bound, bound)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    folders, approvals, announcement = setup.served.folders, Approvals(), served.Announcement(url, served.new_secret())
    setup = setup._replace(host_names=(*setup.host_names, host))

    def on_start() -> None:
        served.announce(folders, announcement)
        ready(url)

    def on_stop() -> None:
        approvals.close()
        served.withdraw(folders, announcement)

    config = uvicorn.Config(
        build_app(setup, routes_of(setup, approvals, announcement.key), port),
        lifespan="off",
        ws="none",
        log_level="warning",
        access_log=False,  # The link that signs in holds the token.
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_STOPPING_SECONDS,
    )
    _Server(config, on_start, on_stop).run([listener])
