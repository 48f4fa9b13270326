"""Tools for remembering: across missions, within a session, and by searching what happened."""

import hashlib
import os
from typing import Annotated, Any, Literal

import platformdirs
from filelock import FileLock
from pydantic import Field, TypeAdapter

from fanboard.agent.history import MESSAGE_EVENT
from fanboard.agent.tools.tool import AgentContext, LocalTool
from fanboard_domain.arguments import Arguments, Name, Prose, Text
from fanboard_domain.board.evidence import event_evidence
from fanboard_domain.errors import Invalid, NotFound, TooLarge
from fanboard_domain.sessions.sessions import Event
from fanboard_domain.unverified import text_for_model

# Not in FANBOARD_HOME, since a runner gives each attempt an empty one.
MEMORY_FOLDER = platformdirs.user_data_path("fanboard") / "memory"
MAX_MEMORIES = 50
_TODO_EVENT = "agent.todo"
_MAX_HITS = 20
_AROUND_HIT_CHARS = 150
_MEMORIES = TypeAdapter(dict[str, str])


class Memory(Arguments):
    action: Literal["list", "save", "forget"]
    name: Name | None = None
    content: Annotated[Text, Field(max_length=500)] | None = None


class Item(Arguments):
    text: Annotated[Text, Field(max_length=500)]
    status: Literal["pending", "in_progress", "done"] = "pending"


class Todo(Arguments):
    items: list[Item] | None = Field(
        default=None, max_length=100, description="The whole new list. Leave it out to read the list."
    )


class SessionSearch(Arguments):
    query: Prose = Field(description="Words that must all occur, in any case.")


async def memory(agent: AgentContext, asked: Memory) -> str:
    """One file for each working folder, kept outside it so that it never enters the user's project."""
    file = MEMORY_FOLDER / f"{hashlib.sha256(os.fsencode(agent.resources.folder.root)).hexdigest()[:32]}.json"
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(file.with_suffix(".lock")):
        kept = _MEMORIES.validate_json(file.read_bytes()) if file.exists() else {}
        if asked.action == "list":
            return "\n".join(f"{name}: {content}" for name, content in kept.items()) or "Nothing is saved."
        draft = file.with_suffix(".new")
        draft.write_bytes(_MEMORIES.dump_json(_changed(kept, asked), indent=1))
        draft.replace(file)
    return "Saved." if asked.action == "save" else "Forgotten."


def _changed(kept: dict[str, str], asked: Memory) -> dict[str, str]:
    if asked.action == "forget":
        if asked.name not in kept:
            raise NotFound(f"Nothing is saved under the name {asked.name!r}.")
        return {name: content for name, content in kept.items() if name != asked.name}
    if not (asked.name and asked.content):
        raise Invalid("To save, give a name and content.")
    if asked.name not in kept and len(kept) >= MAX_MEMORIES:
        raise TooLarge(f"Memory holds {MAX_MEMORIES} entries. Forget one first.")
    return kept | {asked.name: asked.content}


async def todo(agent: AgentContext, asked: Todo) -> str:
    if asked.items is not None:
        await agent.session.append_event(_TODO_EVENT, asked.model_dump())
    elif lists := await agent.session.events(type=_TODO_EVENT):
        asked = Todo.model_validate(lists[-1].data)
    return "\n".join(f"[{item.status}] {item.text}" for item in asked.items or ()) or "The list is empty."


async def session_search(agent: AgentContext, asked: SessionSearch) -> str:
    words, hits = asked.query.lower().split(), dict[str, Event]()
    for session in [agent.session, *agent.others()]:
        for event in await session.events():
            text = " ".join(_said_in(event).split())
            if all(word in text.lower() for word in words):
                text = text_for_model(text)
                at = text.lower().find(words[0])
                hits.setdefault(text[max(at - _AROUND_HIT_CHARS, 0) : at + _AROUND_HIT_CHARS], event)
    newest = sorted(hits.items(), key=lambda hit: -hit[1].id)[:_MAX_HITS]
    lines = (f"session {event.session_id}, event {event.id} ({event.type}): {text}" for text, event in newest)
    return "\n".join(lines) or "Nothing matches."


def _said_in(event: Event) -> str:
    """Not the system prompt, and not tool calls, or every search would find itself."""
    if event.type != MESSAGE_EVENT:
        return event_evidence(event.data)
    message = event.data["message"]
    return "" if message["role"] == "system" else message["content"] or ""


TOOLS: list[LocalTool[AgentContext, Any]] = [
    LocalTool(
        "memory", Memory, memory, "Notes that outlast this mission, for later ones in the same folder."
    ),
    LocalTool("todo", Todo, todo, "Write or read your own to-do list."),
    LocalTool(
        "session_search",
        SessionSearch,
        session_search,
        "Search your earlier messages and logs, newest first. A coordinator also searches its workers'.",
    ),
]
