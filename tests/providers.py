"""Stand-ins for model providers. Each speaks its provider's API, and refuses what the provider documents.

Each is given a request's body, and the text or the tool call to answer with.
"""

import json
import socket
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import pytest

from bench.model_stub import completion

THOUGHT = "Let me think it over."
SIGNATURE = "c2lnbmVk"


class Refusal(Exception):
    def __init__(self, message, status=400, /, **more):
        self.status, self.body = status, {"error": {"message": message, **more}}


def require(holds, message, status=400):
    if not holds:
        raise Refusal(message, status)


def openai(body, answer, **more):
    reply = completion(answer if isinstance(answer, str) else None, 10) | {"model": body["model"]}
    choice = reply["choices"][0]
    if not isinstance(answer, str):
        function = {"name": answer[0], "arguments": answer[1]}
        choice["message"]["tool_calls"] = [{"id": "call00001", "type": "function", "function": function}]
        choice["finish_reason"] = "tool_calls"
    choice["message"] |= more
    return reply


def replies(body, role="assistant", member="messages"):
    return [message for message in body[member] if message["role"] == role]


def deepseek(body, answer):
    require(
        all(message.get("reasoning_content") == THOUGHT for message in replies(body)),
        "The reasoning_content in the thinking mode must be passed back to the API.",
    )
    return openai(body, answer, reasoning_content=THOUGHT)


def groq(body, answer):
    require(
        not any("reasoning_content" in message for message in replies(body)),
        "'messages.2' : for 'role:assistant' the following must be satisfied"
        "[('messages.2' : property 'reasoning_content' is unsupported)]",
    )
    return openai(body, answer, reasoning=THOUGHT)


def openrouter(body, answer):
    details = [{"type": "reasoning.encrypted", "data": SIGNATURE}]
    require(
        all(message.get("reasoning_details") == details for message in replies(body)),
        "Gemini models require OpenRouter reasoning details to be preserved in each request.",
    )
    return openai(body, answer, reasoning=THOUGHT, reasoning_details=details)


def gemini_as_openai(body, answer):
    extra = {"google": {"thought_signature": SIGNATURE}}
    require(
        all(message["tool_calls"][0].get("extra_content") == extra for message in replies(body)),
        "Function call is missing a thought_signature in functionCall parts.",
    )
    reply = openai(body, answer)
    for call in reply["choices"][0]["message"].get("tool_calls", ()):
        call["extra_content"] = extra
    return reply


def mistral(body, answer):
    roles = [message["role"] for message in body["messages"]]
    require(("tool", "user") not in pairwise(roles), "Unexpected role 'user' after role 'tool'")
    return openai(body, answer)


def responses(body, answer):
    """OpenAI's Responses API, to which litellm takes the calls of its newer models."""
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE}
    for before, item in pairwise(body["input"]):
        require(
            item.get("type") != "function_call" or before.get("encrypted_content") == SIGNATURE,
            "Item of type 'function_call' was provided without its required 'reasoning' item.",
        )
    name, arguments = answer or ("", "")
    call = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": name, "arguments": arguments}
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 0,
        "model": body["model"],
        "status": "completed",
        "output": [reasoning, call],
        "usage": {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20},
    }


def claude(body, answer):
    thinking = {"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE}
    require(body.get("temperature", 1) == 1, "`temperature` may only be set to 1 when thinking is enabled.")
    require(
        all(message["content"][0] == thinking for message in replies(body)),
        "Expected `thinking` or `redacted_thinking`, but found `tool_use`.",
    )
    require(json.dumps(body).count('"cache_control"') <= 4, "A maximum of 4 blocks with cache_control.")
    if isinstance(answer, str):
        block, stop = {"type": "text", "text": answer}, "end_turn"
    else:
        block = {"type": "tool_use", "id": "toolu_1", "name": answer[0], "input": json.loads(answer[1])}
        stop = "tool_use"
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": body.get("model"),
        "content": [thinking, block],
        "stop_reason": stop,
        "usage": {"input_tokens": 10, "output_tokens": 10},
    }


def gemini(body, answer):
    calls = [part for turn in replies(body, "model", "contents") for part in turn["parts"]]
    require(
        all(part.get("thoughtSignature") == SIGNATURE for part in calls if "text" not in part),
        "Function call is missing a thought_signature in functionCall parts.",
    )
    if isinstance(answer, str):
        part = {"text": answer}
    else:
        part = {"functionCall": {"name": answer[0], "args": json.loads(answer[1])}}
    content = {"role": "model", "parts": [part | {"thoughtSignature": SIGNATURE}]}
    return {
        "candidates": [{"content": content, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 10, "totalTokenCount": 20},
    }


def bedrock(body, answer):
    return {
        "output": {"message": {"role": "assistant", "content": [{"text": answer}]}},
        "stopReason": "end_turn",
        "usage": {"inputTokens": 10, "outputTokens": 10, "totalTokens": 20},
    }


def ollama(body, answer):
    """The real one would answer what is left of a prompt. Here that fails the test."""
    assert len(json.dumps(body)) // 4 <= body["options"].get("num_ctx", 4096), "The prompt was cut."
    message = {"role": "assistant", "content": answer if isinstance(answer, str) else ""}
    if not isinstance(answer, str):
        message["tool_calls"] = [{"function": {"name": answer[0], "arguments": json.loads(answer[1])}}]
    return {"message": message, "done": True, "done_reason": "stop", "prompt_eval_count": 9, "eval_count": 9}


@dataclass
class Heard:
    path: str
    headers: dict
    text: str

    @property
    def body(self):
        return json.loads(self.text)


@contextmanager
def serving(respond):
    """`respond` turns a request into JSON, or raises a `Refusal`. Gives the URL and all that is heard."""
    heard, faults = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            text = self.rfile.read(int(self.headers["Content-Length"])).decode()
            heard.append(request := Heard(self.path, self.headers, text))
            try:
                status, reply = 200, respond(request)
            except Refusal as refusal:
                status, reply = refusal.status, refusal.body
            except Exception as fault:
                faults.append(fault)
                status, reply = 404, {}
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content := json.dumps(reply).encode())))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, _only_loopback():
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("OLLAMA_API_BASE", url)
                yield url, heard
        finally:
            server.shutdown()
    if faults:
        raise faults[0]


@contextmanager
def _only_loopback():
    """No cloud's SDK may look for credentials elsewhere, whatever machine the tests run on."""
    resolve, outside = socket.getaddrinfo, []

    def guarded(host, *arguments, **options):
        if host not in ("127.0.0.1", "localhost"):
            outside.append(host)
            raise socket.gaierror("Tests stay on loopback.")
        return resolve(host, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", guarded)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("NO_GCE_CHECK", "true")
        yield
    assert not outside
