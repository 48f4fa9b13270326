"""Codex's rollouts: one file a thread, live, archived or compressed."""

import re
from pathlib import Path
from typing import Any

from fanboard.environment import setting
from fanboard.harness.connectors.codex_titles import indexed_title
from fanboard.harness.connectors.json_stream import fields
from fanboard.harness.connectors.messages import Message, label, member, moment, texts
from fanboard.harness.connectors.transcripts import TranscriptConnector, TranscriptReading
from fanboard_domain.ledger.records import SessionRef, SessionState

_FOLDERS = ("sessions", "archived_sessions")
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

# Codex calls its tools from JavaScript. Strings and comments are passed over, since they are tools' input.
_CALL_IN_SCRIPT = re.compile(
    r""""(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]++|\\.)*+'?|`(?:[^`\\]++|\\.)*+`?|//[^\n]*|/\*.*?(?:\*/|\Z)"""
    r"|(?<![\w.])tools\.(\w{1,200})\s*\(",
    re.DOTALL | re.ASCII,
)


class CodexConnector(TranscriptConnector):
    provider = "codex"
    _shape = fields(
        *("type", "timestamp", "ordinal"),
        *("id", "call_id", "role", "name"),
        content=fields("type", "text"),
        payload=fields(
            *("type", "id", "call_id", "role", "name", "thread_name", "subagent_history_start_ordinal"),
            *("model", "input"),
            content=fields("type", "text"),
        ),
    )

    def _folders(self) -> list[Path]:
        return [_home() / name for name in _FOLDERS]

    def _read_beside(self, ref: SessionRef, path: Path, reading: TranscriptReading) -> None:
        homes = [folder.parent for folder in path.absolute().parents if folder.name in _FOLDERS]
        if title := indexed_title(ref.session_id, *homes, path.parent, _home()):
            reading.title, reading.title_rank = title, 1

    def _identify(self, path: Path, record: dict[str, Any]) -> str | None:
        if "type" not in record and moment(record.get("timestamp")):  # An early rollout's first line.
            return label(record.get("id"))
        return label(member(record, "payload", "id")) if record.get("type") == "session_meta" else None

    def _interpret(
        self, ref: SessionRef, record: dict[str, Any], reading: TranscriptReading
    ) -> Message | None:
        ordinal, at = record.get("ordinal"), moment(record.get("timestamp"))
        if isinstance(ordinal, int) and ordinal < (reading.first_own_ordinal or 0):
            return None
        match _kind_and_payload(record):
            case "session_meta", dict(meta) if reading.first_own_ordinal is None:
                start = meta.get("subagent_history_start_ordinal")
                reading.first_own_ordinal = start if isinstance(start, int) else 0
                reading.observed_at = at
            case "turn_context", {"model": model}:
                reading.model = label(model)
            case "event_msg", {"type": "thread_name_updated", "thread_name": name}:
                if not reading.title_rank:
                    reading.title = label(name) or reading.title
            case "event_msg", {"type": str(event)} if event in _ACTIVITY:
                reading.observe(_ACTIVITY[event], event, at)
            case "response_item", dict(item):
                if reading.state != "idle":
                    reading.observed_at = at or reading.observed_at
                return _message(ref, item, reading, at)
        return None


def _message(
    ref: SessionRef, item: dict[str, Any], reading: TranscriptReading, at: str | None
) -> Message | None:
    role, visible, tools, position = "assistant", [], [], reading.records
    match item:
        case {"type": "message", "role": "assistant", "content": content}:
            visible = texts(content, "output_text")
        case {"type": "message", "role": "user", "content": content}:
            role = "user"
            visible = list(filter(None, map(_typed_by_user, texts(content, "input_text"))))
        case {"type": "custom_tool_call", "name": "exec", "input": str(script)}:
            tools = [name for name in _CALL_IN_SCRIPT.findall(script) if name] or ["exec"]
        case {"type": str(kind)} if kind.endswith("_call"):
            tools = [label(item.get("name")) or label(kind.removesuffix("_call")) or kind]
    if not visible and not tools:
        return None
    return Message(
        native_id=label(item.get("id")) or label(item.get("call_id")) or f"record-{position}",
        locator={"threadId": ref.session_id, "record": position},
        role=role,
        sent_at=at,
        model=reading.model if role == "assistant" else None,
        tools=tools,
        texts=visible,
    )


def _home() -> Path:
    return Path(setting("CODEX_HOME") or "~/.codex").expanduser()


def _kind_and_payload(record: dict[str, Any]) -> tuple[Any, Any]:
    """Early rollouts have no wrapper: a line that names the thread, and then bare items."""
    if "payload" in record:
        return record.get("type"), record["payload"]
    return "response_item" if "type" in record else "session_meta", record


def _typed_by_user(text: str) -> str:
    """An editor puts its open files and its selection before the request."""
    if text.lstrip().startswith(("# Context from my IDE setup", "# Files mentioned by the user")):
        return type(text)(text.rpartition("## My request for Codex:")[2].strip())
    return "" if _INJECTED.match(text) else text
