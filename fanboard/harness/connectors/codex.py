"""Codex's rollouts: one file a thread, live, archived or compressed."""

import os
import re
from pathlib import Path
from typing import Any

from fanboard.harness.connectors.json_stream import fields
from fanboard.harness.connectors.messages import Message, label, member, moment, texts
from fanboard.harness.connectors.transcripts import TranscriptConnector, TranscriptReading
from fanboard_domain.ledger.records import SessionRef, SessionState

_ACTIVITY: dict[str, SessionState] = {
    "task_started": "working",
    "task_complete": "idle",
    "turn_aborted": "idle",
}
# Codex puts these under the user's role. They carry instructions, commands and their output.
_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md instructions\b|</?(?:(?:environment|goal|codex_internal)_context|user_instructions"
    r"|user_shell_command|user_action|turn_aborted|subagent_notification|hook_prompt|recommended_plugins"
    r"|skill|image)[\s>])"
)


class CodexConnector(TranscriptConnector):
    provider = "codex"
    _shape = fields(
        *("type", "timestamp", "ordinal"),
        payload=fields(
            *("type", "id", "call_id", "role", "name", "thread_name", "subagent_history_start_ordinal"),
            content=fields("type", "text"),
        ),
    )

    def _folders(self) -> list[Path]:
        home = Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()
        return [home / "sessions", home / "archived_sessions"]

    def _identify(self, path: Path, record: dict[str, Any]) -> str | None:
        return label(member(record, "payload", "id")) if record.get("type") == "session_meta" else None

    def _interpret(
        self, ref: SessionRef, record: dict[str, Any], reading: TranscriptReading
    ) -> Message | None:
        ordinal, at = record.get("ordinal"), moment(record.get("timestamp"))
        if isinstance(ordinal, int) and ordinal < (reading.first_own_ordinal or 0):
            return None
        match record.get("type"), record.get("payload"):
            case "session_meta", dict(meta) if reading.first_own_ordinal is None:
                start = meta.get("subagent_history_start_ordinal")
                reading.first_own_ordinal = start if isinstance(start, int) else 0
                reading.observed_at = at
            case "event_msg", {"type": "thread_name_updated", "thread_name": name}:
                reading.title = label(name) or reading.title
            case "event_msg", {"type": str(event)} if event in _ACTIVITY:
                reading.observe(_ACTIVITY[event], event, at)
            case "response_item", dict(item):
                if reading.state != "idle":
                    reading.observed_at = at or reading.observed_at
                return _message(ref, item, reading.records, at)
        return None


def _message(ref: SessionRef, item: dict[str, Any], position: int, at: str | None) -> Message | None:
    role, visible, tools = "assistant", [], []
    match item:
        case {"type": "message", "role": "assistant", "content": content}:
            visible = texts(content, "output_text")
        case {"type": "message", "role": "user", "content": content}:
            role = "user"
            visible = [text for text in texts(content, "input_text") if not _INJECTED.match(text)]
        case {"type": str(kind)} if kind.endswith("_call"):
            tools = [label(item.get("name")) or label(kind.removesuffix("_call")) or kind]
    if not visible and not tools:
        return None
    return Message(
        native_id=label(item.get("id")) or label(item.get("call_id")) or f"record-{position}",
        locator={"threadId": ref.session_id, "record": position},
        role=role,
        sent_at=at,
        tools=tools,
        texts=visible,
    )
