"""Stands before every route: refuses a foreign Host or Origin, and lets each token do only what it may."""

import hmac
from collections.abc import Collection
from enum import Enum, auto
from typing import NamedTuple

from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gatepost.model.text import excerpt
from gatepost.server.messages import error_reply
from gatepost.server.page_files import POLICY, sign_in_page
from gatepost.store.served import Tokens, new_secret

_PAGE_KEY_HEADER = "x-gatepost-page"
_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
_HEADERS = (
    (b"content-security-policy", POLICY.encode()),
    (b"cache-control", b"no-store"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
)


class Role(Enum):
    OWNER = auto()
    AGENT = auto()
    BROWSER = auto()
    """It has the cookie and no more. Browsers send a cookie to every port of a host, and so to any server that an
    agent starts there. So the cookie only loads the page, whose requests add a key that stays with this origin."""


class Access(NamedTuple):
    """Who may come in. A path that is not listed is the owner's alone."""

    tokens: Tokens
    host_names: Collection[str]
    """Besides those of the loopback."""
    agent_paths: Collection[str]
    page_paths: Collection[str]


class Gate:
    def __init__(self, app: ASGIApp, access: Access, port: int) -> None:
        self._app, self._tokens = app, access.tokens
        self._names = {name.lower().strip("[]") for name in (*_LOOPBACK_NAMES, *access.host_names)}
        self._paths = {Role.AGENT: access.agent_paths, Role.BROWSER: access.page_paths}
        self._cookie_name, self._cookie, self._page_key = f"gatepost-{port}", new_secret(), new_secret()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        request = HTTPConnection(scope)
        handler = self._if_foreign(request) or self._if_signing_in(request) or self._if_barred(request) or self._app
        await handler(scope, receive, with_headers)

    def _if_foreign(self, request: HTTPConnection) -> Response | None:
        """Any port will do in Host, since a tunnel or a container may have mapped it."""
        host = request.headers.get("host", "").lower()
        name, colon, port = host.rpartition(":")
        if (name if colon and port.isdigit() else host).strip("[]") not in self._names:
            return error_reply(403, f"This server is not {excerpt(host)}. To be reached so, give it --allow-host.")
        if request.headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return error_reply(403, "A page of another origin may not use this server.")
        return None

    def _if_signing_in(self, request: HTTPConnection) -> Response | None:
        if request.scope["path"] != "/" or "token" not in request.query_params:
            return None
        if not _same(request.query_params["token"].strip(), self._tokens.owner):
            return sign_in_page(was_wrong=True)
        response = RedirectResponse(f"/#key={self._page_key}", 303)
        response.set_cookie(self._cookie_name, self._cookie, httponly=True, samesite="strict")
        return response

    def _if_barred(self, request: HTTPConnection) -> Response | None:
        role, path = self._role(request), request.scope["path"]
        if role is Role.OWNER or (role and path in self._paths[role]):
            return None
        if role is Role.AGENT:
            return error_reply(403, "The agent's token may only check and ask. This needs the owner's.")
        message = "The token is missing or wrong. Send it as `Authorization: Bearer TOKEN`."
        response = sign_in_page(was_wrong=False) if path == "/" else error_reply(401, message)
        response.headers["www-authenticate"] = "Bearer"
        return response

    def _role(self, request: HTTPConnection) -> Role | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            if _same(token.strip(), self._tokens.agent):
                return Role.AGENT
            return Role.OWNER if _same(token.strip(), self._tokens.owner) else None
        if not _same(request.cookies.get(self._cookie_name, ""), self._cookie):
            return None
        return Role.OWNER if _same(request.headers.get(_PAGE_KEY_HEADER, ""), self._page_key) else Role.BROWSER


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())
