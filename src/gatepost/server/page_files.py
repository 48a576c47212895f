"""The page's files, and the content security policy that they are served under."""

import base64
import hashlib
from importlib.resources import files

from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

_FOLDER = files("gatepost.server") / "page"
_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_SIGN_IN = (_FOLDER / "sign-in.html").read_text("utf-8")
# Whoever sees the sign-in page may load no file, so its style is inline, and is allowed by its digest.
_SIGN_IN_STYLE = hashlib.sha256(_SIGN_IN.partition("<style>")[2].partition("</style>")[0].encode()).digest()

POLICY = "; ".join(
    (
        "default-src 'none'",
        "script-src 'self'",
        f"style-src 'self' 'sha256-{base64.b64encode(_SIGN_IN_STYLE).decode()}'",
        "img-src 'self'",
        "connect-src 'self'",
        "form-action 'self'",
        "base-uri 'none'",
        "frame-ancestors 'none'",
        "require-trusted-types-for 'script'",
        "trusted-types 'none'",
    )
)


def page_routes() -> list[Route]:
    """One route for each file, so that no path from a request ever reaches the disk."""
    routes = [_fixed("/", (_FOLDER / "index.html").read_bytes(), "text/html")]
    for file in _FOLDER.iterdir():
        if media_type := _MEDIA_TYPES.get(file.name.rpartition(".")[2]):
            routes.append(_fixed(f"/page/{file.name}", file.read_bytes(), media_type))
    return routes


def description_route() -> Route:
    return _fixed("/openapi.json", (files("gatepost.server") / "openapi.json").read_bytes(), "application/json")


def sign_in_page(*, was_wrong: bool) -> Response:
    return HTMLResponse(_SIGN_IN.replace(" hidden>", ">") if was_wrong else _SIGN_IN, 401)


def _fixed(path: str, content: bytes, media_type: str) -> Route:
    return Route(path, Response(content, media_type=media_type), methods=["GET"])
