"""A relay in front of an API, with which a test loses replies or cuts the service off."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


@contextmanager
def serving(handler):
    """On a free port of loopback, which `.url` names."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Handler(BaseHTTPRequestHandler):
    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def reply(self, status, content):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def relay(target):
    """`.lose` holds path endings whose next reply is dropped. While `.down`, every request is dropped.

    The next request for an ending in `.hang` is never passed on, and waits until its caller hangs up.
    """

    class Relaying(Handler):
        def forward(self):
            body = self.body()
            server.seen.append((self.path, self.headers.get("Idempotency-Key")))
            if server.down:
                return
            if hung := [ending for ending in server.hang if self.path.endswith(ending)]:
                server.hang.remove(hung[0])
                self.rfile.read()
                return
            reply = http.request(self.command, self.path, headers=self.headers.items(), content=body)
            if lost := [ending for ending in server.lose if self.path.endswith(ending)]:
                server.lose.remove(lost[0])
            else:
                self.reply(reply.status_code, reply.content)

        do_GET = do_POST = do_DELETE = forward  # noqa: N815

    with (
        httpx.Client(base_url=target, timeout=60, verify=False, trust_env=False) as http,
        serving(Relaying) as server,
    ):
        server.seen, server.lose, server.hang, server.down = [], [], [], False
        server.handle_error = lambda *_: None  # A caller may hang up first.
        yield server
