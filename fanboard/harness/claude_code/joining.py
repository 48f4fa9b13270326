"""Finding or making a speaker's session. The service settles races, so no lock is held here."""

import re
from contextlib import suppress
from itertools import count
from uuid import UUID

from fanboard.client.endpoint import Endpoint
from fanboard.client.steps import Steps
from fanboard.harness.claude_code.session_cache import SessionCache, Speaker, digest
from fanboard_domain import routes
from fanboard_domain.errors import Conflict, NotFound

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_STAND_IN = "This records a subagent that Claude Code runs. If a runner gave it to you, finish at once."


def join(endpoint: Endpoint, cache: SessionCache, speaker: Speaker) -> Steps[str]:
    if known := cache.session_of(speaker):
        with suppress(NotFound):
            if (yield from _is_active(endpoint, known)) or not speaker.agent_id:
                return known
    if speaker.agent_id:
        root = yield from join(endpoint, cache, speaker.main_thread)
        session = yield from _worker(endpoint, root, speaker)
    else:
        session = yield from _root(endpoint, speaker)
    cache.remember(speaker, session)
    return session


def _root(endpoint: Endpoint, speaker: Speaker) -> Steps[str]:
    """A ref has one session, and whoever comes second is told its id."""
    try:
        ref = {"provider": "claude-code", "sessionId": speaker.session_id}
        return str((yield from endpoint.ask(routes.CREATE_SESSION, ref=ref, board={"mode": "rolling"}))["id"])
    except Conflict as refusal:
        if twin := _UUID.search(refusal.detail):
            return twin[0]
        raise


def _worker(endpoint: Endpoint, root: str, speaker: Speaker) -> Steps[str]:
    """Racers send one request id, and so get one worker. A subagent that is resumed moves on to the next."""
    asked = {"goal": f"Claude Code subagent {speaker.agent_id} ({speaker.agent_type})", "context": _STAND_IN}
    for life in count():
        request_id = digest(root, asked["goal"], life)
        spawned = yield from endpoint.exchange(routes.SPAWN_WORKER, UUID(root), asked, request_id)
        worker: str = spawned["worker_id"]
        try:
            yield from endpoint.ask(routes.CREATE_TOKEN, worker)  # Only to keep runners off it.
        except Conflict:
            reason = "A runner took the place of a Claude Code subagent."
            yield from endpoint.ask(routes.CANCEL_TASK, root, task_id=worker, reason=reason)
        except NotFound:
            pass
        else:
            if (yield from _is_active(endpoint, worker)):
                break
    return worker


def _is_active(endpoint: Endpoint, session_id: str) -> Steps[bool]:
    return bool((yield from endpoint.ask(routes.GET_SESSION, session_id))["status"] == "active")
