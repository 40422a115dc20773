"""The floor: an aiohttp handler that reads the request and sends bytes that it made beforehand."""

import json
import sys

from aiohttp import web

CHUNK = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
FRAME = json.dumps(CHUNK | {"choices": [{"index": 0, "delta": {"content": " abc"}, "finish_reason": None}]})
STREAM = (f"data: {FRAME}\n\n" * 256 + "data: [DONE]\n\n").encode()
BODY = json.dumps(CHUNK | {"choices": [{"index": 0, "message": {"content": " abc" * 256}}]}).encode()


async def handle(request: web.Request) -> web.Response:
    if (await request.json()).get("stream"):
        return web.Response(body=STREAM, content_type="text/event-stream")
    return web.Response(body=BODY, content_type="application/json")


if __name__ == "__main__":
    app = web.Application()
    app.router.add_post("/v1/chat/completions", handle)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None, print=None)
