"""A scripted model for Claude Code and Codex, over Anthropic's Messages API and OpenAI's Responses API."""

import json
import threading
import traceback
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

INPUT_TOKENS, OUTPUT_TOKENS = 100, 10
TOKENS_A_CALL = INPUT_TOKENS + OUTPUT_TOKENS


def tool(name, /, **arguments):
    return name, arguments


def ours(name, /, **arguments):
    return f"mcp__fanboard__{name}", arguments


class Request:
    """One of an agent's. `tools` are those in Claude Code's schema, and `results` are of its calls so far."""

    def __init__(self, body):
        self.model, self.text = body["model"], json.dumps(body, ensure_ascii=False)
        self.tools = {each.get("name") for each in body.get("tools", ())} - {"DeferredToolPlaceholder"}
        items = body.get("messages") or body["input"]
        blocks = [b for item in items if isinstance(item.get("content"), list) for b in item["content"]]
        self.asked = json.dumps([item["content"] for item in items if item.get("role") == "user"][:2])
        self.results = [
            *(json.dumps(block["content"]) for block in blocks if block["type"] == "tool_result"),
            *(json.dumps(item["output"]) for item in items if item.get("type") == "custom_tool_call_output"),
        ]


class Model:
    """An agent plays the last script whose key is in its opening messages. Each step is played once.

    A step is text, a `tool`, or a function from the `Request` to one of those. Codex's tools are called from
    JavaScript, which a step may also give as bytes. A number is the HTTP status of every later request.
    """

    def __init__(self):
        self.scripts, self.requests, self.faults, self.url = {}, {}, [], None
        self.logins = set()

    def answer(self, body):
        request = Request(body)
        key = next(key for key in reversed(self.scripts) if key in request.asked)
        self.requests.setdefault(key, []).append(request)
        step = self.scripts[key][0] if isinstance(self.scripts[key][0], int) else self.scripts[key].pop(0)
        return step(request) if callable(step) else step

    def last(self, key):
        return self.requests[key][-1]


def _messages(step, model):
    if isinstance(step, str):
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
    else:
        block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": step[0], "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}, "tool_use"
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 0}
    message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": model}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def _responses(step, model):
    if isinstance(step, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    else:
        script = (
            step.decode()
            if isinstance(step, bytes)
            else f"text(await tools.{step[0]}({json.dumps(step[1])}))"
        )
        item = {"type": "custom_tool_call", "name": "exec", "call_id": uuid4().hex, "input": script}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": TOKENS_A_CALL}
    response = {"id": f"resp_{uuid4().hex}", "model": model}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response | {"usage": usage}},
    ]


@contextmanager
def serving():
    """An error in a script is a 400, which neither agent repeats, and fails the test."""
    model = Model()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            model.logins.add(self.headers["Authorization"] or self.headers["X-Api-Key"])
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            try:
                if isinstance(step := model.answer(body), int):
                    self.send_error(step)
                    return
                events = (_messages if "messages" in body else _responses)(step, body["model"])
            except Exception:
                model.faults.append(traceback.format_exc())
                self.send_error(400)
                return
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(
                "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode()
            )

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        model.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield model
        finally:
            server.shutdown()
    assert not model.faults, model.faults[0]
