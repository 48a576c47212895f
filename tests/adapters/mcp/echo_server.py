"""Answers each request with its params, and with the methods of all that it has been sent."""

import json
import os
import sys

seen = []
print("Starting up", flush=True)
for line in sys.stdin:
    message = json.loads(line)
    seen.append(message.get("method"))
    if seen[-1] == "exit":
        sys.exit(3)
    if "id" in message and seen[-1] not in (None, "hang"):
        body = {"result": {"params": message.get("params"), "seen": seen, "pid": os.getpid()}}
        if seen[-1] == "fail":
            body = {"error": {"code": 7, **message["params"]}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **body}), flush=True)
