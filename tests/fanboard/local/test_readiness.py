import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from fanboard.local import readiness
from fanboard.local.ports import HOST
from fanboard_domain.errors import Unavailable


@pytest.fixture
def wait_through(monkeypatch):
    """Wait for an API that gives these reasons for not being ready, and then is."""
    monkeypatch.setattr(readiness, "_OUTAGE_SECONDS", 0)

    def wait_through(reasons):
        class Readyz(BaseHTTPRequestHandler):
            def do_GET(self):
                detail = reasons.pop(0) if reasons else None
                self.send_response(503 if detail else 200)
                self.end_headers()
                self.wfile.write(json.dumps({"detail": detail}).encode())

        with HTTPServer((HOST, 0), Readyz) as server:
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            try:
                readiness.wait_until_ready(server.server_port, meanwhile=lambda: None, say=print)
            finally:
                server.shutdown()

    return wait_through


def test_server_that_stays_away_ends_the_wait_and_is_named(wait_through):
    with pytest.raises(Unavailable, match=r"Redis is not answering\. Check its URL"):
        wait_through(["Redis is not answering."] * 3)


def test_slow_worker_is_waited_for(wait_through):
    reasons = ["Redis is not answering.", *["No worker is ready for verification."] * 3]
    wait_through(reasons)
    assert reasons == []
