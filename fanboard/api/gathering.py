"""Letting requests that come at an agent's pace go on together. A batch costs little more than one does.

A request waits for at most a fiftieth of the time since its session last asked the same, and only while its
tenant's other sessions ask often enough to join it. A turn of three requests may wait three times.
"""

import asyncio
import math
import time
from dataclasses import dataclass
from uuid import UUID

from cachetools import LRUCache

from fanboard.api.requests import Request

_SHARE_OF_A_PAUSE = 0.02
_LONGEST_SECONDS = 0.1
# After a silence this long, the earlier pace says nothing about who will come.
_SILENCE_SECONDS = 1
_SESSIONS_REMEMBERED, _KINDS_REMEMBERED = 200_000, 20_000


@dataclass(slots=True)
class _Stream:
    """A tenant's requests for one operation."""

    last_at: float = -math.inf
    usual_gap: float = _LONGEST_SECONDS
    release: asyncio.Event | None = None
    release_at: float = math.inf
    timer: asyncio.TimerHandle | None = None

    def let_go(self) -> None:
        if self.release:
            self.release.set()
        self.release, self.release_at, self.timer = None, math.inf, None


class Gathering:
    def __init__(self) -> None:
        self._streams: LRUCache[tuple[UUID, str], _Stream] = LRUCache(_KINDS_REMEMBERED)
        self._asked_at: LRUCache[tuple[UUID | None, str], float] = LRUCache(_SESSIONS_REMEMBERED)

    async def wait_for_company(self, request: Request) -> None:
        """All that wait go on in the order in which they came, as soon as the first of them must."""
        loop, name = asyncio.get_running_loop(), request.operation.name
        now, own, of_tenant = time.monotonic(), (request.session_id, name), (request.caller.tenant_id, name)
        patience = min((now - self._asked_at.get(own, now)) * _SHARE_OF_A_PAUSE, _LONGEST_SECONDS)
        stream = self._streams.get(of_tenant) or self._streams.setdefault(of_tenant, _Stream())
        gap = now - stream.last_at
        weight = 1 if gap > _SILENCE_SECONDS else 1 / 8
        stream.usual_gap += (min(gap, 2 * _LONGEST_SECONDS) - stream.usual_gap) * weight
        self._asked_at[own] = stream.last_at = now
        if stream.release is None and patience <= stream.usual_gap:
            return
        if now + patience < stream.release_at:
            if stream.timer:
                stream.timer.cancel()
            stream.release_at, stream.timer = now + patience, loop.call_later(patience, stream.let_go)
        stream.release = stream.release or asyncio.Event()
        await stream.release.wait()
