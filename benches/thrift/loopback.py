"""An HTTP server on a free loopback port."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Response:
    status: int
    content_type: str
    text: str

    @staticmethod
    def page(html: str | None) -> Response:
        if html is None:
            return Response(404, "text/plain", "Not found")
        return Response(200, "text/html; charset=utf-8", html)


class Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def serving(respond: Callable[[str, bytes], Response]) -> Iterator[str]:
    """Answers each request by its path and body, side by side. Yields the host and port."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            response = respond(self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            body = response.text.encode()
            self.send_response(response.status)
            self.send_header("Content-Type", response.content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, format: str, *args: object) -> None:
            pass

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
