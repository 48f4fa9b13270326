"""A model's history. It is only appended to until it is compacted, and is kept in the session's events."""

import json
from collections.abc import Callable
from typing import Any, Self
from uuid import uuid5

from fanboard.agent.model import Message, Turn
from fanboard.client import AsyncSession
from fanboard_domain.board.evidence import excerpt
from fanboard_domain.board.reasons import without_quoting
from fanboard_domain.errors import Invalid
from fanboard_domain.json_text import read_json
from fanboard_domain.operations import SHARE_NOTE
from fanboard_domain.tool_calls import ToolCall
from fanboard_secrets.tokens import Secrets

MESSAGE_EVENT = "agent.message"
OPENING = 2
"""The messages that start a history: the instructions and the assignment."""


def storable(text: str) -> str:
    return text.replace("\x00", "\ufffd").encode(errors="replace").decode()


def arguments_of(call: ToolCall) -> dict[str, Any]:
    if not isinstance(arguments := read_json(call.arguments.strip() or "{}"), dict):
        raise Invalid("The arguments must be a JSON object.")
    return arguments


def as_log(message: Message) -> str:
    """What the model said and called, or what a call gave. Prompts and updates are left out."""
    if message["role"] not in ("assistant", "tool"):
        return ""
    functions = [call["function"] for call in message.get("tool_calls", ())]
    parts = [message["content"], *(f"> {each['name']} {each['arguments']}" for each in functions)]
    return "".join(f"{excerpt(part).rstrip()}\n" for part in parts if part)


class History:
    """What it stores is masked. `echo` is given each stored message, as a log shows it."""

    def __init__(self, session: AsyncSession, secrets: Secrets, echo: Callable[[str], None] | None) -> None:
        self._session, self._secrets, self._echo = session, secrets, echo
        self.messages: list[Message] = []
        self.stored: list[Message] = []
        """The same messages, without what may hold the text of a note: its arguments, and reasoning."""
        self.last_update_id = 0
        self.lost_reasoning = False
        """It was loaded without reasoning that its provider would want back."""
        self._written = 0

    @classmethod
    async def load(
        cls, session: AsyncSession, secrets: Secrets, echo: Callable[[str], None] | None = None
    ) -> Self:
        history = cls(session, secrets, echo)
        for event in await session.events(type=MESSAGE_EVENT):
            history._take_in(event.data["message"], event.data)
            history.lost_reasoning |= event.data.get("reasoned", False)
        return history

    @property
    def unanswered(self) -> list[ToolCall]:
        """The last reply's calls that have no result yet."""
        for answered, message in enumerate(reversed(self.messages)):
            if message["role"] != "tool":
                return [ToolCall(id=c["id"], **c["function"]) for c in message.get("tool_calls", ())][
                    answered:
                ]
        return []

    @property
    def has_replies(self) -> bool:
        return any(message["role"] == "assistant" for message in self.messages)

    @property
    def next_request_id(self) -> str:
        """For the call whose result comes next. A replay is at the same place, and so has the same id."""
        return str(uuid5(self._session.id, str(self._written)))

    async def add(self, role: str, content: str) -> None:
        await self._append({"role": role, "content": storable(content)})

    async def add_update(self, event_id: int, content: str) -> None:
        self.last_update_id = event_id
        await self.add("user", content)

    async def add_result(self, call: ToolCall, content: str) -> None:
        """A rejection may quote the note, which the model reads and the stored copy lacks."""
        result = {"role": "tool", "tool_call_id": storable(call.id), "content": storable(content)}
        is_of_notes = call.name == SHARE_NOTE.name
        await self._append(
            result, result | {"content": without_quoting(result["content"])} if is_of_notes else None
        )

    async def add_reply(self, turn: Turn) -> None:
        """The stored copy lacks the text of notes: the gate may yet reject them, and that is never kept."""
        stored = [ToolCall(c.id, c.name, "{}") if c.name == SHARE_NOTE.name else c for c in turn.calls]
        reply = reply_of(turn.text, turn.calls) | turn.reasoning
        await self._append(reply, reply_of(turn.text, stored), reasoned=bool(turn.reasoning))

    async def replace_with(self, recap: str) -> None:
        """Keeps the opening. What is dropped stays in the events, where `session_search` finds it."""
        await self._append({"role": "user", "content": storable(recap)}, compacts=True)

    async def _append(self, message: Message, stored: Message | None = None, **marks: bool) -> None:
        stored = self._secrets.mask_json(stored or message)
        if self._echo:
            self._echo(as_log(stored))
        data = {"message": stored, "last_update_id": self.last_update_id}
        data |= {mark: True for mark, applies in marks.items() if applies}
        await self._session.append_event(MESSAGE_EVENT, data)
        self._take_in(message, data)

    def _take_in(self, message: Message, data: dict[str, Any]) -> None:
        if data.get("compacts"):
            self.messages, self.stored = self.messages[:OPENING], self.stored[:OPENING]
            self.lost_reasoning = False
        self.messages.append(message)
        self.stored.append(data["message"])
        self.last_update_id = data["last_update_id"]
        self._written += 1


def reply_of(text: str, calls: list[ToolCall]) -> Message:
    if not calls:  # Some providers refuse a history with an empty turn in it.
        return {"role": "assistant", "content": storable(text).strip() or "(no reply)"}
    written = [
        {
            "id": storable(call.id),
            "type": "function",
            "function": {"name": storable(call.name), "arguments": _well_formed(call)},
        }
        for call in calls
    ]
    return {"role": "assistant", "content": storable(text) or None, "tool_calls": written}


def _well_formed(call: ToolCall) -> str:
    """Some providers parse the arguments in a history, and would refuse every later request."""
    try:
        return storable(call.arguments) if arguments_of(call) else "{}"
    except Invalid:
        return json.dumps({"not_valid_json": call.arguments[:200]})
