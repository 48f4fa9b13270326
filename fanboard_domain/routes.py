"""Where the operations that hooks and quick commands call are served. `operations` adds their models.

Those processes cannot wait for pydantic to load, so this module imports only the standard library.
"""

from typing import Literal, NamedTuple

SESSION = "/v1/sessions/{session_id}"


class Route(NamedTuple):
    name: str
    method: Literal["GET", "POST", "DELETE"]
    path: str
    queued: bool = True


def tool(name: str, *, queued: bool = True) -> Route:
    return Route(name, "POST", f"{SESSION}/tools/{name}", queued)


WHOAMI = Route("whoami", "GET", "/v1/whoami")
CREATE_SESSION = Route("create_session", "POST", "/v1/sessions")
GET_SESSION = Route("get_session", "GET", SESSION)
END_SESSION = Route("end_session", "POST", f"{SESSION}/end")
CREATE_TOKEN = Route("create_token", "POST", f"{SESSION}/tokens", queued=False)
REVOKE_TOKENS = Route("revoke_tokens", "DELETE", f"{SESSION}/tokens", queued=False)
LIST_CHANGES = Route("list_changes", "GET", f"{SESSION}/board/changes")
TAKE_UPDATE = Route("take_update", "POST", f"{SESSION}/board/updates", queued=False)
APPEND_EVENT = Route("append_event", "POST", f"{SESSION}/events")

SHARE_NOTE = tool("share_note")
READ_BOARD = tool("read_board", queued=False)
EXPAND_NOTE = tool("expand_note", queued=False)
RETRACT_NOTE = tool("retract_note")
SPAWN_WORKER = tool("spawn_worker")
CANCEL_TASK = tool("cancel_task")
