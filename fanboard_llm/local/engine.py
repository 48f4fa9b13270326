"""A quantised model in mistral.rs.

On a CPU, mistral.rs keeps the attention cache of every request that finishes, tens of megabytes each, and
never evicts one. So a request for first-token odds is dropped before it can finish, and only its fixed part
is kept. Chats do finish, which is what makes their next turn quick, and the model is reloaded when they
have piled up.
"""

import hashlib
import json
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from cachetools import LRUCache
from mistralrs import ChatCompletionRequest, Runner, ToolChoice, Which

from fanboard_domain.tool_calls import ToolCall
from fanboard_llm.local.chat import Chat, Turn
from fanboard_llm.local.wire import ChatRequest, ChatResponse

MAX_PROMPT_TOKENS = 12_000
"""Reading a prompt cannot be interrupted, and everyone else waits for it."""
MAX_KEPT_TOKENS = 24_000
"""About 2 GB for the default model."""

_SMALLEST_CACHE_TOKENS = 512
_NEVER_REACHED = 64
_EVERY_REQUEST = {"model": "default", "stream": True, "enable_thinking": False, "temperature": 0}


class Engine:
    def __init__(self, weights: Path) -> None:
        self._weights = weights
        self._chat = _chat_of(weights)
        self._odds: LRUCache[bytes, ChatResponse] = LRUCache(maxsize=4096)
        """So a note that is sent again after a timeout does not start from nothing."""
        self._load()

    def answer(self, request: ChatRequest, withdrawn: threading.Event) -> ChatResponse:
        if self._kept_tokens > MAX_KEPT_TOKENS:
            del self._runner
            self._load()
        turns = self._chat.turns(request.messages, with_tools=bool(request.tools))
        size = len(self._runner.tokenize_text("".join(turn["content"] for turn in turns), False, None))
        if size > MAX_PROMPT_TOKENS:
            return ChatResponse(
                error=f"The prompt has {size} tokens, and a local model takes {MAX_PROMPT_TOKENS}."
            )
        if request.top_logprobs and request.max_tokens == 1:
            answer = self._first_token(turns, request.top_logprobs, withdrawn)
            return answer.model_copy(update={"prompt_tokens": size, "completion_tokens": 1})
        return self._reply(turns, _options(request), withdrawn)

    def _load(self) -> None:
        shards = sorted(str(shard) for shard in self._weights.glob("*.uqff"))
        which: Any = Which.Plain(str(self._weights), from_uqff=shards)
        self._runner = Runner(which, token_source="none", prefix_cache_n=64)
        self._kept_prefixes: set[bytes] = set()
        self._kept_tokens = 0

    def _first_token(self, turns: list[Turn], count: int, withdrawn: threading.Event) -> ChatResponse:
        key = _digest([turns, count])
        if key in self._odds:
            return self._odds[key]
        if len(turns) > 1 and (prefix := _digest(turns[:-1])) not in self._kept_prefixes:
            self._reply([*turns[:-1], {"role": "user", "content": "\n"}], {"max_tokens": 1}, withdrawn)
            self._kept_prefixes.add(prefix)
        if withdrawn.is_set():
            return ChatResponse()
        options = {"max_tokens": _NEVER_REACHED, "ignore_eos": True, "logprobs": True, "top_logprobs": count}
        first = next(self._stream(turns, options)).choices[0].logprobs
        self._odds[key] = answer = ChatResponse(
            text=first.token,
            logprobs={top.bytes or "": top.logprob for top in first.top_logprobs},
        )
        return answer

    def _reply(self, turns: list[Turn], options: dict[str, Any], withdrawn: threading.Event) -> ChatResponse:
        answer = ChatResponse()
        for chunk in self._stream(turns, options):
            choice = chunk.choices[0]
            answer.text += choice.delta.content or ""
            answer.finish_reason = choice.finish_reason or answer.finish_reason
            answer.calls += [
                ToolCall(id=call.id, name=call.function.name, arguments=call.function.arguments)
                for call in choice.delta.tool_calls or ()
            ]
            if usage := chunk.usage:
                answer.prompt_tokens, answer.completion_tokens = usage.prompt_tokens, usage.completion_tokens
                self._kept_tokens += max(usage.total_tokens, _SMALLEST_CACHE_TOKENS)
            if withdrawn.is_set():
                break
        return answer

    def _stream(self, turns: list[Turn], options: dict[str, Any]) -> Iterator[Any]:
        """Dropping the iterator stops the work."""
        settings: dict[str, Any] = _EVERY_REQUEST | options
        request = ChatCompletionRequest(turns, **settings)
        return cast(Iterator[Any], self._runner.send_chat_completion_request(request))


def _options(request: ChatRequest) -> dict[str, Any]:
    options: dict[str, Any] = {"max_tokens": request.max_tokens, "temperature": request.temperature or 0}
    if request.stop:
        options["stop_seqs"] = [request.stop] if isinstance(request.stop, str) else request.stop
    if request.tools and request.tool_choice != "none":
        options |= {"tool_schemas": list(map(json.dumps, request.tools)), "tool_choice": ToolChoice.Auto}
    if request.response_format and request.response_format.get("type") != "text":
        schema = request.response_format.get("json_schema", {}).get("schema", {"type": "object"})
        options |= {"grammar_type": "json_schema", "grammar": json.dumps(schema)}
    return options


def _chat_of(weights: Path) -> Chat:
    tokenizer = json.loads((weights / "tokenizer.json").read_bytes())
    templates = [*weights.glob("chat_template.*"), weights / "tokenizer_config.json"]
    return Chat(
        control_tokens=[token["content"] for token in tokenizer["added_tokens"] if token["content"].strip()],
        template="".join(file.read_text(encoding="utf-8") for file in templates),
    )


def _digest(value: object) -> bytes:
    return hashlib.blake2b(json.dumps(value).encode(), digest_size=16).digest()
