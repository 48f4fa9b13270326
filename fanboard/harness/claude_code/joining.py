"""Finding or making a speaker's session. The service settles races, so no lock is held here."""

import re
from contextlib import suppress
from itertools import count

from fanboard.client import AsyncClient, AsyncSession, Conflict, NotFound
from fanboard.harness.claude_code.session_cache import SessionCache, Speaker, digest
from fanboard_domain.sessions.sessions import SessionStatus

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_STAND_IN = "This records a subagent that Claude Code runs. If a runner gave it to you, finish at once."


async def join(client: AsyncClient, cache: SessionCache, speaker: Speaker) -> AsyncSession:
    if known := cache.session_of(speaker):
        with suppress(NotFound):
            session = client.session(known)
            if (await session.get()).status is SessionStatus.ACTIVE or not speaker.agent_id:
                return session
    if speaker.agent_id:
        session = await _worker(client, await join(client, cache, speaker.main_thread), speaker)
    else:
        session = await _root(client, speaker)
    cache.remember(speaker, str(session.id))
    return session


async def _root(client: AsyncClient, speaker: Speaker) -> AsyncSession:
    """A ref has one session, and whoever comes second is told its id."""
    try:
        return await client.create_session(ref={"provider": "claude-code", "sessionId": speaker.session_id})
    except Conflict as refusal:
        if twin := _UUID.search(refusal.detail):
            return client.session(twin[0])
        raise


async def _worker(client: AsyncClient, root: AsyncSession, speaker: Speaker) -> AsyncSession:
    """Racers send one request id, and so get one worker. A subagent that is resumed moves on to the next."""
    asked = {"goal": f"Claude Code subagent {speaker.agent_id} ({speaker.agent_type})", "context": _STAND_IN}
    for life in count():
        request_id = digest(str(root.id), asked["goal"], life)
        spawned = await root.call_tool("spawn_worker", asked, request_id=request_id)
        worker = client.session(spawned["worker_id"])
        try:
            await worker.create_token()  # Only to keep runners off it.
        except Conflict:
            await root.cancel_task(worker.id, "A runner took the place of a Claude Code subagent.")
        except NotFound:
            pass
        else:
            if (await worker.get()).status is SessionStatus.ACTIVE:
                break
    return worker
