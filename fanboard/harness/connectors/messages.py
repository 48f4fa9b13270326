"""A message of any harness, and the one place where it becomes an artifact.

Only the fields of `Message` can reach the ledger, and none of them has room for thinking, tool input or
tool output.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from fanboard.harness.connectors.json_stream import Clipped
from fanboard_domain.ledger.records import ArtifactInput, SessionRef
from fanboard_domain.ledger.times import timestamp
from fanboard_domain.ledger.values import not_blank

_MAX_LABEL_CHARS = 500
_MAX_TOOLS = 100
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, kw_only=True)
class Message:
    native_id: str
    locator: dict[str, Any]
    """Holds no path, so a transcript that is moved or compressed keeps its artifact ids."""
    role: str
    sent_at: str | None = None
    model: str | None = None
    tools: Sequence[str] = ()
    texts: Sequence[str] = ()

    def as_artifact(self, session: SessionRef, *, text: bool) -> ArtifactInput:
        metadata = {
            "role": self.role,
            "sentAt": self.sent_at,
            "model": self.model,
            "tools": list(dict.fromkeys(self.tools))[:_MAX_TOOLS],
            "truncated": text and self._is_clipped(),
        }
        return ArtifactInput(
            session=session,
            native_id=self.native_id,
            kind="message",
            locator=self.locator,
            metadata={name: value for name, value in metadata.items() if value},
            text=_SURROGATE.sub("\ufffd", "\n\n".join(self.texts)) if text and self.texts else None,
        )

    def text_warning(self) -> str | None:
        """How the captured text differs from the transcript's."""
        if self._is_clipped():
            return f"message {self.native_id} is too long, so only its start was captured"
        if any(not part.isascii() and _SURROGATE.search(part) for part in self.texts):
            return f"message {self.native_id} is not valid UTF-8; what was unreadable became U+FFFD"
        return None

    def _is_clipped(self) -> bool:
        return any(isinstance(part, Clipped) for part in self.texts)


def label(value: object) -> str | None:
    """An id, name or title that the ledger will take, or None."""
    if not isinstance(value, str):
        return None
    try:
        return not_blank(_SURROGATE.sub("\ufffd", value[:_MAX_LABEL_CHARS]))
    except ValueError:
        return None


def moment(value: object) -> str | None:
    """The ledger's spelling of an ISO time with a zone or of milliseconds since 1970, or None."""
    try:
        if isinstance(value, int | float):
            return timestamp(datetime.fromtimestamp(value / 1000, UTC))
        when = datetime.fromisoformat(value) if isinstance(value, str) else None
        return timestamp(when) if when and when.tzinfo else None
    except (ValueError, OverflowError, OSError):
        return None


def member(value: object, *path: str) -> Any:
    """What is at `path` in nested objects, or None."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def blocks(content: object, *types: str) -> list[dict[str, Any]]:
    if not isinstance(content, list):
        return []
    return [block for block in content if isinstance(block, dict) and block.get("type") in types]


def texts(content: object, *types: str) -> list[str]:
    """The content itself if it is a string, else the text of its blocks of these types."""
    found = (
        [content] if isinstance(content, str) else [block.get("text") for block in blocks(content, *types)]
    )
    return [text for text in found if isinstance(text, str) and text.strip()]


def tool_names(content: object, *types: str) -> list[str]:
    return [name for block in blocks(content, *types) if (name := label(block.get("name")))]
