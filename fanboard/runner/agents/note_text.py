"""Taking the text of notes out of Claude Code's and Codex's events, since the gate may reject a note."""

import json
import re

from fanboard.runner.agents.events import EVENT_STARTS, Event
from fanboard_domain.board.reasons import UNSHOWN, without_quoting
from fanboard_domain.operations import SHARE_NOTE

# The members for a call's tool and its arguments: in Claude Code's call, its denial, and Codex's call.
_CALLS = {"name": "input", "tool_name": "tool_input", "tool": "arguments"}
# In these Claude Code repeats a call's arguments, apart from the name of its tool.
_REPEATS = {"partial_json", "wire_tool_inputs"}
_SIGN = re.compile(rf'{SHARE_NOTE.name}"|"partial_json"|{UNSHOWN}')


def without_note_text(lines: str) -> str:
    """A call of `share_note` loses its arguments, and a rejection the words that it quotes."""
    return "\n".join(map(_line, lines.split("\n"))) if _SIGN.search(lines) else lines


def _line(line: str) -> str:
    if not (line.startswith(EVENT_STARTS) and (sign := _SIGN.search(line))):
        return line
    try:
        kept = json.loads(line, object_hook=_object)
        if kept == json.loads(line):
            return line
        written = json.dumps(kept, ensure_ascii=False, separators=(",", ":"))
        return written.encode(errors="backslashreplace").decode()  # A lone surrogate gets its escape back.
    except (ValueError, RecursionError):  # The program may have been stopped in the middle of an event.
        return f"{line[: sign.end()]}…"


def _object(members: Event) -> Event:
    arguments = {held for tool, held in _CALLS.items() if str(members.get(tool)).endswith(SHARE_NOTE.name)}
    return {
        name: without_quoting(value) if isinstance(value, str) else value
        for name, value in members.items()
        if name not in arguments | _REPEATS
    }
