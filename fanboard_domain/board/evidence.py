"""An event as evidence, and the head and tail of a long text."""

import json
from typing import Any

MAX_EXCERPT_CHARS = 4000

_CUT = "\n[... {} characters left out ...]\n"


def event_evidence(data: dict[str, Any]) -> str:
    content = data.get("content")
    if isinstance(content, str):
        return content
    return json.dumps(data if content is None else content, ensure_ascii=False)


def excerpt(text: str, max_chars: int = MAX_EXCERPT_CHARS) -> str:
    """Head and tail, because a log names its command first and its outcome last."""
    if len(text) <= max_chars:
        return text
    half = (max_chars - len(_CUT.format(len(text)))) // 2
    return text[:half] + _CUT.format(len(text) - 2 * half) + text[-half:]
