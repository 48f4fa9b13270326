"""Where the operations that hooks and quick commands call are served. `operations` adds their models.

Those processes cannot wait for pydantic to load, so this module imports no model.
"""

from typing import Literal, NamedTuple

from fanboard_domain.errors import Forbidden

SESSION = "/v1/sessions/{session_id}"
_TOOLS: dict[str, "Route"] = {}


class Route(NamedTuple):
    name: str
    method: Literal["GET", "POST", "DELETE"]
    path: str
    queued: bool = True


def _tool(name: str, *, queued: bool = True) -> Route:
    _TOOLS[name] = Route(name, "POST", f"{SESSION}/tools/{name}", queued)
    return _TOOLS[name]


def of_tool(name: str) -> Route:
    if name not in _TOOLS:
        raise no_such_tool(name)
    return _TOOLS[name]


def no_such_tool(name: str, remedy: str | None = None) -> Forbidden:
    return Forbidden(f"{name[:100]!a} is not among this session's tools." + (f" {remedy}" if remedy else ""))


WHOAMI = Route("whoami", "GET", "/v1/whoami")
CREATE_SESSION = Route("create_session", "POST", "/v1/sessions")
GET_SESSION = Route("get_session", "GET", SESSION)
END_SESSION = Route("end_session", "POST", f"{SESSION}/end")
CREATE_TOKEN = Route("create_token", "POST", f"{SESSION}/tokens", queued=False)
REVOKE_TOKENS = Route("revoke_tokens", "DELETE", f"{SESSION}/tokens", queued=False)
LIST_CHANGES = Route("list_changes", "GET", f"{SESSION}/board/changes")
SEARCH_BOARD = Route("search_board", "GET", f"{SESSION}/board/search")
TAKE_UPDATE = Route("take_update", "POST", f"{SESSION}/board/updates", queued=False)
APPEND_EVENT = Route("append_event", "POST", f"{SESSION}/events")
LIST_TOOLS = Route("list_tools", "GET", f"{SESSION}/tools")
LIST_EVENTS = Route("list_events", "GET", f"{SESSION}/events")
RUN_COMMAND = Route("run_command", "POST", f"{SESSION}/commands")
GET_MISSION = Route("get_mission", "GET", f"{SESSION}/mission")

SHARE_NOTE = _tool("share_note")
READ_BOARD = _tool("read_board", queued=False)
EXPAND_NOTE = _tool("expand_note", queued=False)
RETRACT_NOTE = _tool("retract_note")
SPAWN_WORKER = _tool("spawn_worker")
CANCEL_TASK = _tool("cancel_task")
DELEGATE_TASK = _tool("delegate_task")
SPAWN_TASK = _tool("spawn_task")
LIST_TASKS = _tool("list_tasks", queued=False)
WAIT_TASKS = _tool("wait_tasks", queued=False)
UNBLOCK_TASK = _tool("unblock_task")
WORKER_CONTEXT = _tool("worker_context", queued=False)
WORKER_COMPLETE = _tool("worker_complete")
WORKER_BLOCK = _tool("worker_block")
