"""What a client and the model server exchange: one line of JSON each way, on a connection of its own.

A client withdraws its request by closing the connection.
"""

from typing import Any

from pydantic import BaseModel

from fanboard_domain.tool_calls import ToolCall

MAX_LINE_BYTES = 8 * 2**20


class ChatRequest(BaseModel):
    """The fields mean what they do in OpenAI's chat API."""

    messages: list[dict[str, Any]]
    max_tokens: int
    temperature: float | None = None
    top_logprobs: int | None = None
    stop: list[str] | str | None = None
    tools: list[dict[str, Any]] | None = None
    tool_choice: str | dict[str, Any] | None = None
    response_format: dict[str, Any] | None = None


class ChatResponse(BaseModel):
    text: str = ""
    finish_reason: str = "length"
    calls: list[ToolCall] = []
    logprobs: dict[str, float] = {}
    """The likeliest first tokens."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    error: str | None = None
    """Set in place of all the rest. It never quotes the request."""


class LocalFailure(Exception):
    """An answer's `error`, which is safe to show."""
