"""Redacts what a server sends, and leaves alone what the protocol needs back exactly."""

import json
from base64 import b64decode, b64encode
from contextlib import suppress

from gatepost.adapters.mcp.calls import Json
from gatepost.adapters.mcp.questions import ELICIT
from gatepost.secrets.redaction import Redactor

# These hold schemas, addresses and questions for the user. A mask would break them.
_VERBATIM = ("initialize", "server/discover", ELICIT, "notifications/resources/updated")
_HANDLES = ("requestState", "progressToken", "nextCursor", "taskId", "requestId", "elicitations")


def redacted(method: str, body: Json, redactor: Redactor) -> Json:
    """`body` is the params of a message with this method, or the result or error of a request with it."""
    if method in _VERBATIM or method.endswith("/list"):
        return body
    return {key: _field(key, value, redactor) for key, value in body.items()}


def _field(key: str, value: object, redactor: Redactor) -> object:
    if key in _HANDLES:
        return value
    if key in ("_meta", "data") and isinstance(value, dict) and not value.keys().isdisjoint(_HANDLES):
        return redacted("", value, redactor)
    if key == "inputRequests" and isinstance(value, dict):
        return {name: _embedded(request, redactor) for name, request in value.items()}
    field = redactor.redact_nested({key: _decoded(value, redactor)})
    (clean,) = json.loads(json.dumps(field, default=lambda content: b64encode(content).decode())).values()
    return clean


def _embedded(request: object, redactor: Redactor) -> object:
    match request:
        case {"method": str(method), "params": dict(params), **rest}:
            return {**rest, "method": method, "params": redacted(method, params, redactor)}
    return request


def _decoded(value: object, redactor: Redactor) -> object:
    """The value with each encoded file as bytes, which a redactor passes over. A text file is redacted here."""
    if isinstance(value, list):
        return [_decoded(each, redactor) for each in value]
    if not isinstance(value, dict):
        return value
    fields = {key: _decoded(each, redactor) for key, each in value.items()}
    key = "data" if value.get("type") in ("image", "audio") else "blob"
    if isinstance(value.get(key), str):
        with suppress(ValueError):
            fields[key] = content = b64decode(value[key], validate=True)
            fields[key] = redactor.redact(content.decode()).encode()
    return fields
