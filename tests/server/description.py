"""Holds a reply against what the OpenAPI description says of it."""

import jsonschema


def assert_described(server, route, reply):
    method, path = route.split()
    description = server.get("/openapi.json")
    schema = description["paths"][path][method.lower()]["responses"]["200"]["content"]["application/json"]["schema"]
    jsonschema.validate(reply, {**schema, "components": description["components"]})
    return reply
