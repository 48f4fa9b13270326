"""Scripted models, served as OpenAI serves its own."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.release.programs import fanboard
from tests.stack import bearer


@contextmanager
def scripted(reply):
    """Gives the base URL of a model whose message is `reply(request)`."""

    class Completions(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant"} | reply(request)}
            usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice], "usage": usage}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Completions) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


@contextmanager
def own_model(stack, tenant_name):
    """Give a tenant a model that leaves notes to the stub, and sends every round back for revision."""

    def reply(request):
        answer = stub.post("/v1/chat/completions", json=request)
        if answer.is_success:
            return answer.json()["choices"][0]["message"]
        return {"content": json.dumps({"verdict": "needs_revision", "feedback": "test_dates still fails."})}

    with bearer(stack.model.url, "none") as stub, scripted(reply) as url:
        model = ["openai/own", "--api-base", url, "--api-key", "-"]
        fanboard("tenant", "set-model", tenant_name, *model, env=stack.env, input="not-a-real-key")
        yield url
