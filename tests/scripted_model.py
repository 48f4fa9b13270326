"""An OpenAI-compatible stand-in that plays scripts, for the built-in agent and the service's judges."""

import json
import re
import threading
import traceback
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from bench.model_stub import completion, verdict_on

TOKENS_A_CALL = 1000


def call(name, /, **arguments):
    return name, json.dumps(arguments)


class Chat:
    """One request of an agent's."""

    def __init__(self, body):
        self.model, self.messages = body["model"], body["messages"]
        self.tools = {tool["function"]["name"] for tool in body.get("tools", ())}
        self.assignment = self.messages[1]["content"]
        self.turn = sum(message["role"] == "assistant" for message in self.messages)
        self.results = [message["content"] for message in self.messages if message["role"] == "tool"]
        self.text = "\n".join(message.get("content") or "" for message in self.messages)

    @property
    def ref(self):
        """That of the last command."""
        return json.loads(re.findall(r"^ref: (.*)$", self.text, re.MULTILINE)[-1])

    @property
    def log(self):
        return next(result for result in reversed(self.results) if result.startswith("$ ")).split("\nref: ")[
            0
        ]

    @property
    def spawned(self):
        return [json.loads(result)["task_id"] for result in self.results if result.startswith('{"task_id"')]


class ScriptedModel:
    """A script is a list with a step for each turn, and the last step repeats.

    A step is text, a `call`, a list of calls, or a function from the `Chat` to one of those. An agent plays
    the first script whose key is in its assignment.
    """

    def __init__(self):
        self.scripts, self.chats, self.cases, self.faults = {}, [], [], []
        self.judge = lambda case: "satisfied"
        self.url = None

    def chats_of(self, key):
        return [chat for chat in self.chats if key in chat.assignment]

    def answer(self, body):
        system, last = body["messages"][0]["content"], body["messages"][-1]["content"]
        if "JSON array of notes" in system:
            return json.dumps({note["id"]: verdict_on(note["content"]) for note in json.loads(last)})
        if system.startswith("You judge one round"):
            self.cases.append(case := json.loads(last))
            return json.dumps({"feedback": f"Judged case {len(self.cases)}.", "verdict": self.judge(case)})
        self.chats.append(chat := Chat(body))
        script = next(script for key, script in self.scripts.items() if key in chat.assignment)
        step = script[min(chat.turn, len(script) - 1)]
        return step(chat) if callable(step) else step


def _completion(answer, model):
    reply = completion(answer if isinstance(answer, str) else None, 0) | {"model": model}
    reply["usage"] = {"prompt_tokens": TOKENS_A_CALL, "completion_tokens": 0, "total_tokens": TOKENS_A_CALL}
    if not isinstance(answer, str):
        choice = reply["choices"][0]
        choice["finish_reason"] = "tool_calls"
        choice["message"]["tool_calls"] = [
            {"id": f"call_{number}", "type": "function", "function": {"name": name, "arguments": arguments}}
            for number, (name, arguments) in enumerate(answer if isinstance(answer, list) else [answer])
        ]
    return reply


@contextmanager
def serving():
    """A step may raise `ConnectionError` for an outage. Any other error in a script fails the test."""
    model = ScriptedModel()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            try:
                status, reply = 200, _completion(model.answer(body), body["model"])
            except Exception as error:
                status, reply = 500, {"error": {"message": "The model is down."}}
                if not isinstance(error, ConnectionError):
                    model.faults.append(traceback.format_exc())
            content = json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # A process that was killed does not read its answer.
        model.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield model
        finally:
            server.shutdown()
    assert not model.faults, model.faults[0]
