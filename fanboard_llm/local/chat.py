"""OpenAI-style messages as the plain turns that a small model's chat template takes."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Turn = dict[str, str]

_SMOLLM3_BARE = "/system_override"


class Chat:
    def __init__(self, control_tokens: Iterable[str], template: str) -> None:
        self._control = re.compile("|".join(map(re.escape, control_tokens)) or "(?!)")
        self._bare = _SMOLLM3_BARE if _SMOLLM3_BARE in template else ""

    def turns(self, messages: Sequence[Mapping[str, Any]], *, with_tools: bool) -> list[Turn]:
        turns = [{"role": message["role"], "content": self._content(message)} for message in messages]
        if turns[0]["role"] == "system" and not with_tools:
            # Otherwise SmolLM3 puts the date first, which would change verdicts and void the cache each day.
            turns[0]["content"] += self._bare
        return turns

    def _content(self, message: Mapping[str, Any]) -> str:
        """Templates drop `tool_calls`, so they are written out as the model wrote them."""
        content = message.get("content") or ""
        if not isinstance(content, str):
            content = "\n".join(part.get("text", "") for part in content)
        calls = [
            f'<tool_call>\n{{"name": {json.dumps(call["function"]["name"])}, '
            f'"arguments": {self._defused(call["function"]["arguments"])}}}\n</tool_call>'
            for call in message.get("tool_calls") or ()
        ]
        return "\n".join(filter(None, [self._defused(content), *calls]))

    def _defused(self, text: str) -> str:
        """Text that spells a control token stays text, and cannot end its turn or start another."""
        return self._control.sub(lambda token: f"{token[0][0]} {token[0][1:]}", text)
