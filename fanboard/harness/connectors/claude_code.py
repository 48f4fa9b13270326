"""Claude Code's transcripts: one file a session, and one for each of its subagents."""

import re
from pathlib import Path
from typing import Any

from fanboard.environment import setting
from fanboard.harness.connectors.json_stream import fields
from fanboard.harness.connectors.messages import Message, label, member, moment, texts, tool_names
from fanboard.harness.connectors.transcripts import TranscriptConnector, TranscriptReading, transcripts_in
from fanboard_domain.ledger.records import SessionRef, SessionState

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# A title of a higher rank is never replaced by one of a lower.
_TITLES = [(1, "summary", "summary"), (2, "ai-title", "aiTitle"), (3, "custom-title", "customTitle")]
_TOOL_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
_QUESTIONS = {"AskUserQuestion", "ExitPlanMode"}
_TURN_ENDS = ("end_turn", "stop_sequence", "refusal")
# Claude Code puts these under the user's role. They carry commands, their output and files' content.
_INJECTED = re.compile(
    r"<((?:local-command|command|bash)-[a-z]+|system-reminder|task-notification|user-prompt-submit-hook"
    r"|ide_[a-z_]+|persisted-output|tool_use_error|mcp-[a-z-]+)(?:\s[^<>]*)?>"
    # And these carry what other agents said.
    r"|<(?:teammate|agent|cross-session)-message[\s>]|(?:Another Claude|A peer) session sent a message"
)
# These come in one text with what the user typed.
_ADDED = re.compile(
    r"<system-reminder>.*?(?:</system-reminder>|\Z)|\A(?:\s*<(ide_[a-z_]+)>.*?(?:</\1>|\Z))+", re.DOTALL
)
_COMMAND = re.compile(r"\s*<command-(?:name|message|args)>")
_COMMAND_PART = re.compile(r"<command-(name|args)>(.*?)(?:</command-\1>|\Z)", re.DOTALL)
_OTHER_ORIGINS = ("peer", "teammate", "task-notification")
_REMEMBERED = 32


class ClaudeCodeConnector(TranscriptConnector):
    provider = "claude-code"
    _shape = fields(
        *("type", "subtype", "uuid", "timestamp", "sessionId", "agentId", "isMeta", "isCompactSummary"),
        *(name for _, _, name in _TITLES),
        "leafUuid",
        origin=fields("kind"),
        attachment=fields(
            "type", "commandMode", "isMeta", origin=fields("kind"), prompt=fields("type", "text")
        ),
        message=fields("model", "stop_reason", content=fields("type", "text", "name")),
    )

    def _folders(self) -> list[Path]:
        return [Path(setting("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser() / "projects"]

    def _companions(self, path: Path) -> list[Path]:
        return transcripts_in(path.with_name(_stem(path)) / "subagents")

    def _identify(self, path: Path, record: dict[str, Any]) -> str | None:
        if not (session_id := label(record.get("sessionId"))) or "type" not in record:
            return None
        if agent_id := label(record.get("agentId")):
            owners = (folder.parent.name for folder in path.absolute().parents if folder.name == "subagents")
            return f"{next(filter(_UUID.fullmatch, owners), session_id)}/agent-{agent_id}"
        # A fork opens with records copied from its parent, so the file's name is the better witness.
        return _stem(path) if _UUID.fullmatch(_stem(path)) else session_id

    def _interpret(
        self, ref: SessionRef, record: dict[str, Any], reading: TranscriptReading
    ) -> Message | None:
        _read_title(ref, record, reading)
        record = _queued_prompt(record) or record
        kind = record.get("type")
        if kind == "system" and record.get("subtype") == "turn_duration":
            reading.observe("idle", "turn_duration", moment(record.get("timestamp")))
        if kind not in ("user", "assistant") or record.get("isMeta") or record.get("isCompactSummary"):
            return None
        if member(record, "origin", "kind") in _OTHER_ORIGINS:
            return None

        content = member(record, "message", "content")
        sent_at = moment(record.get("timestamp"))
        tools = tool_names(content, *_TOOL_CALLS)
        written = texts(content, "text")
        visible = list(filter(None, map(_typed_by_user, written))) if kind == "user" else written
        is_command = kind == "user" and any(map(_COMMAND.match, written))
        if (visible or not written) and not is_command:  # A local command starts no turn.
            stop_reason = label(member(record, "message", "stop_reason"))
            reading.observe(*_activity(kind, stop_reason, tools, visible), sent_at)
        if not visible and not tools:
            return None
        uuid = label(record.get("uuid")) or f"record-{reading.records}"
        return Message(
            native_id=uuid,
            locator={"sessionId": ref.session_id, "uuid": uuid},
            role=kind,
            sent_at=sent_at,
            model=label(member(record, "message", "model")),
            tools=tools,
            texts=visible,
        )


def _stem(path: Path) -> str:
    return path.name.removesuffix(".zst").removesuffix(".jsonl")


def _read_title(ref: SessionRef, record: dict[str, Any], reading: TranscriptReading) -> None:
    """A file may hold other sessions' titles. A summary is this one's if the record that it ends at is."""
    offered = []
    if uuid := label(record.get("uuid")):
        reading.latest_ids = [*reading.latest_ids[1 - _REMEMBERED :], uuid]
        offered.append((1, reading.summaries.pop(uuid, None)))
    for rank, kind, name in _TITLES:
        if record.get("type") != kind or not (written := label(record.get(name))):
            continue
        if (leaf := label(record.get("leafUuid"))) and leaf not in reading.latest_ids:
            reading.summaries = dict([*reading.summaries.items(), (leaf, written)][-_REMEMBERED:])
        elif record.get("sessionId") in (None, ref.session_id.partition("/")[0]):
            offered.append((rank, written))
    for rank, title in offered:
        if title and rank >= reading.title_rank:
            reading.title, reading.title_rank = title, rank


def _queued_prompt(record: dict[str, Any]) -> dict[str, Any] | None:
    """What the user types while the agent works is kept only as an attachment. Gives it as a message."""
    match record.get("attachment"):
        case {"type": "queued_command", "prompt": prompt, **rest}:
            if rest.get("commandMode", "prompt") == "prompt":
                marks = {name: rest[name] for name in ("origin", "isMeta") if name in rest}
                return record | marks | {"type": "user", "message": {"content": prompt}}
    return None


def _typed_by_user(text: str) -> str:
    if _ADDED.search(text):
        text = type(text)(_ADDED.sub("", text).strip())
    if _COMMAND.match(text):
        parts = {name: value.strip() for name, value in _COMMAND_PART.findall(text)}
        return type(text)(f"{parts.get('name', '')} {parts['args']}".lstrip()) if parts.get("args") else ""
    return "" if _INJECTED.match(text.lstrip()) else text


def _activity(
    role: str, stop_reason: str | None, tools: list[str], visible: list[str]
) -> tuple[SessionState, str]:
    if role == "user":
        interrupted = any(text.startswith("[Request interrupted by user") for text in visible)
        return ("idle", "interrupted") if interrupted else ("working", "user")
    if tools:
        return "awaiting-input" if _QUESTIONS.intersection(tools) else "working", "tool_use"
    if stop_reason in _TURN_ENDS:
        return "idle", stop_reason
    # Text with no stop reason may be the end of a turn, or the line before a tool call.
    return "unknown" if visible and not stop_reason else "working", stop_reason or "assistant"
