"""Who is speaking in Claude Code, and what this machine remembers of their session.

A hook starts after every batch of tool calls, so this module needs only the standard library.
"""

import hashlib
import json
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from fanboard.environment import setting

# The argument by which the PreToolUse hook tells the MCP server who made a call.
SPEAKER_ARGUMENT = "fanboard_caller"
_DOWN_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Speaker:
    """Claude Code's own ids. The main thread has no `agent_id`."""

    session_id: str
    agent_id: str | None = None
    agent_type: str | None = None

    @classmethod
    def of(cls, given: dict[str, Any]) -> Self:
        optional = {name: str(given[name]) for name in ("agent_id", "agent_type") if given.get(name)}
        return cls(str(given["session_id"]), **optional)

    @property
    def main_thread(self) -> "Speaker":
        return Speaker(self.session_id)

    @property
    def may_coordinate(self) -> bool:
        """Neither a subagent nor a runner's program does."""
        return not (self.agent_id or setting("FANBOARD_TASK"))

    def as_argument(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value}


class PendingRequestFile:
    """An `updates.PendingRequest` that outlasts the hook's process."""

    def __init__(self, file: Path) -> None:
        self._file = file

    @property
    def after(self) -> int | None:
        return None if (text := _read(self._file)) is None else int(text)

    @after.setter
    def after(self, event_id: int | None) -> None:
        if event_id is None:
            self._file.unlink(missing_ok=True)
        else:
            _write(self._file, str(event_id))


class SessionCache:
    """One small file for each speaker, so parallel hooks share none. The service can tell it all again."""

    def __init__(self, home: Path) -> None:
        self._folder = home / "claude-code"

    def session_of(self, speaker: Speaker) -> str | None:
        return _read(self._file(speaker))

    def remember(self, speaker: Speaker, session_id: str) -> None:
        _write(self._file(speaker), session_id)

    def forget(self, speaker: Speaker) -> None:
        self._file(speaker).unlink(missing_ok=True)

    def subagent_sessions(self, speaker: Speaker) -> list[str]:
        files = self._file(speaker).parent.glob("agent-*")
        return [session_id for file in files if (session_id := _read(file))]

    def forget_subagents(self, speaker: Speaker) -> None:
        for file in self._file(speaker).parent.glob("agent-*"):
            file.unlink(missing_ok=True)

    def last_update(self, speaker: Speaker, session_id: str) -> int | None:
        """The last update that reached the speaker's model."""
        seen = _read(self._file(speaker).with_name(f"seen-{session_id}"))
        return None if seen is None else int(seen)

    def note_update(self, speaker: Speaker, session_id: str, event_id: int) -> None:
        _write(self._file(speaker).with_name(f"seen-{session_id}"), str(event_id))

    def is_strict(self, speaker: Speaker) -> bool:
        return speaker.may_coordinate and self._strict_file(speaker).exists()

    def note_strict(self, speaker: Speaker) -> None:
        _write(self._strict_file(speaker), "")

    def briefed_mission(self, speaker: Speaker) -> str | None:
        """The mission whose playbook is in the speaker's context."""
        return _read(self._file(speaker).with_name("briefed"))

    def note_briefed(self, speaker: Speaker, mission_id: str) -> None:
        _write(self._file(speaker).with_name("briefed"), mission_id)

    def forget_briefing(self, speaker: Speaker) -> None:
        self._file(speaker).with_name("briefed").unlink(missing_ok=True)

    def pending_request(self, session_id: str) -> PendingRequestFile:
        return PendingRequestFile(self._folder / f"doubt-{session_id}")

    @property
    def service_is_down(self) -> bool:
        return 0 <= time.time() - float(_read(self._folder / "away") or 0) < _DOWN_SECONDS

    def note_service_down(self) -> None:
        _write(self._folder / "away", str(time.time()))

    def _strict_file(self, speaker: Speaker) -> Path:
        """Every conversation under one token is the same session."""
        return self._folder / digest(setting("FANBOARD_TOKEN") or speaker.session_id) / "strict"

    def _file(self, speaker: Speaker) -> Path:
        name = f"agent-{digest(speaker.agent_id)}" if speaker.agent_id else "main"
        return self._folder / digest(speaker.session_id) / name


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _read(file: Path) -> str | None:
    try:
        return file.read_text(encoding="ascii") or None
    except FileNotFoundError:
        return None


def _write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", encoding="ascii", dir=file.parent, delete=False) as draft:
        draft.write(text)
    Path(draft.name).replace(file)
