"""Serves the model in model.joblib over `raw`. Arguments: `threads` or `uvicorn`, and a port."""

import sys
from collections.abc import Awaitable, Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import joblib
import numpy as np
import uvicorn

model = joblib.load("model.joblib")

type Message = dict[str, Any]


def score(body: bytes) -> bytes:
    rows = np.frombuffer(body, "<f4").reshape(-1, model.n_features_in_)
    return bytes(model.predict_proba(rows)[:, 1].astype("<f4").tobytes())


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_PUT(self) -> None:
        scores = score(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(scores)))
        self.end_headers()
        self.wfile.write(scores)


async def app(
    _: Message, receive: Callable[[], Awaitable[Message]], send: Callable[[Message], Awaitable[None]]
) -> None:
    parts = [await receive()]
    while parts[-1].get("more_body"):
        parts.append(await receive())
    scores = score(b"".join(part.get("body", b"") for part in parts))
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"%d" % len(scores))]})
    await send({"type": "http.response.body", "body": scores})


if __name__ == "__main__":
    kind, port = sys.argv[1], int(sys.argv[2])
    if kind == "uvicorn":
        uvicorn.run(app, port=port, lifespan="off", log_level="warning")
    else:
        ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()
