"""Runs inside the sandbox, and joins its loopback ports to Gatepost's unix sockets.

It is copied in and started alone, so it imports only the standard library. Only this side ever connects to a unix
socket, so a command has no way to steer Gatepost to one of the host's.
"""

import contextlib
import os
import socket
import sys
import threading
import time
from collections.abc import Callable

LOOPBACK = "127.0.0.1"
_CHUNK_BYTES = 65_536
_LOOK_SECONDS = 0.05
_LISTENING = "0A"


def in_background(work: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()


def join(near: socket.socket, far: socket.socket) -> None:
    """Copy both ways until both have ended, and close them."""
    with near, far:
        back = threading.Thread(target=_copy, args=(far, near), daemon=True)
        back.start()
        _copy(near, far)
        back.join()


def relay(near: socket.socket, connect: Callable[[], socket.socket]) -> None:
    with near, contextlib.suppress(OSError):
        join(near, connect())


def serve(listener: socket.socket, connect: Callable[[], socket.socket]) -> None:
    """Relay each client, until the listener is shut down."""
    with contextlib.suppress(OSError):
        while True:
            in_background(relay, listener.accept()[0], connect)


def to_port(port: int) -> Callable[[], socket.socket]:
    def connect() -> socket.socket:
        try:
            return socket.create_connection((LOOPBACK, port))
        except ConnectionRefusedError:
            return socket.create_connection(("::1", port))  # Where Node puts a server that asks for localhost.

    return connect


def is_listening(port: int) -> bool:
    for table in filter(os.path.exists, ("/proc/net/tcp", "/proc/net/tcp6")):
        with open(table, encoding="ascii") as rows:
            if any(row[1].endswith(f":{port:04X}") and row[3] == _LISTENING for row in map(str.split, rows)):
                return True
    return False


def _copy(source: socket.socket, sink: socket.socket) -> None:
    ending = socket.SHUT_RDWR
    with contextlib.suppress(OSError):
        while chunk := source.recv(_CHUNK_BYTES):
            sink.sendall(chunk)
        ending = socket.SHUT_WR
    with contextlib.suppress(OSError):
        sink.shutdown(ending)


def _to_gatepost(name: str) -> Callable[[], socket.socket]:
    def connect() -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(os.path.join(os.path.dirname(__file__), name))
        return connection

    return connect


def _publish(port: int) -> None:
    """Once the command listens, keep a line open to Gatepost, which sends a byte on it when it has a client."""
    while not is_listening(port):
        time.sleep(_LOOK_SECONDS)
    while (line := _to_gatepost(f"in-{port}")()).recv(1):
        in_background(relay, line, to_port(port))


def _main() -> None:
    """Each socket beside this file is named for its direction and port. Returns once the ports are open."""
    ports = [name.split("-") for name in os.listdir(os.path.dirname(__file__)) if "-" in name]
    listeners = {port: socket.create_server((LOOPBACK, int(port))) for way, port in ports if way == "out"}
    if os.fork():
        return
    os.setsid()  # Out of reach of the signals that are meant for the command.
    for descriptor in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    for way, port in ports:
        if way == "out":
            in_background(serve, listeners[port], _to_gatepost(f"out-{port}"))
        else:
            in_background(_publish, int(port))
    threading.Event().wait()


if __name__ == "__main__" and sys.platform != "win32":
    _main()
