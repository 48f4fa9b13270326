"""Whose notes go in the next call to one model. A call never mixes tenants.

Tenants take turns, and claims go first. Notes of different batches, and notes with a ref, share a call only
when there are not enough calls to be had for each to go by itself.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from uuid import UUID

from fanboard_domain.board.notes import NoteType
from tasks.runtime.model_line.tickets import WaitingNote
from verifier.hosted.sharing import MAX_CHARS, MAX_NOTES, SharedPrompt, size_of

# Each call pays for the rubric, so a tenant that has one under way starts only so many that are not full.
SMALL_CALLS_A_SECOND, SMALL_CALLS_AT_ONCE = 4, 4

_LOOK_AHEAD = 2 * MAX_NOTES


@dataclass
class _Tenant:
    claims: deque[WaitingNote] = field(default_factory=deque)
    others: deque[WaitingNote] = field(default_factory=deque)
    calls: int = 0
    small_calls: float = SMALL_CALLS_AT_ONCE
    served_at: float = float("-inf")

    def __iter__(self) -> Iterator[WaitingNote]:
        return chain(self.claims, self.others)

    def queue_of(self, waiting: WaitingNote) -> deque[WaitingNote]:
        return self.claims if waiting.note.type is NoteType.CLAIM else self.others

    def small_calls_at(self, now: float) -> float:
        return min(self.small_calls + (now - self.served_at) * SMALL_CALLS_A_SECOND, SMALL_CALLS_AT_ONCE)

    def fills_a_call(self) -> bool:
        return len(self.others) >= MAX_NOTES or sum(size_of(each.note) for each in self.others) >= MAX_CHARS


class Waiting:
    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._tenants: dict[UUID, _Tenant] = {}
        self._in_line: dict[UUID, _Tenant] = {}
        self._claims_just_jumped = False

    def __bool__(self) -> bool:
        return bool(self._in_line)

    def add(self, waiting: WaitingNote) -> None:
        self._queue_for(waiting).append(waiting)

    def put_back(self, waiting: WaitingNote) -> None:
        """At the front. A call that was refused does not count as the claims' turn."""
        self._queue_for(waiting).appendleft(waiting)
        self._claims_just_jumped = False

    def remove(self, which: Callable[[WaitingNote], bool]) -> list[WaitingNote]:
        return self._take(filter(which, chain.from_iterable(self._in_line.values())))

    def has_call(self, now: float) -> bool:
        return any(self._may_call(tenant, now) for tenant in self._in_line.values())

    def next_call(self, now: float, *, is_paced: bool) -> list[WaitingNote]:
        """It holds one of its tenant's slots until `call_ended`. Under a pace, no other call starts now."""
        if (tenant := self._next_tenant(now)) is None:
            return []
        front = list(islice(tenant, _LOOK_AHEAD))
        if len({_own_call(each) for each in front}) <= (1 if is_paced else self._calls_free(tenant, now)):
            front = [each for each in front if _own_call(each) is _own_call(front[0])]
        tenant.calls += 1
        tenant.small_calls, tenant.served_at = max(tenant.small_calls_at(now) - 1, 0), now
        prompt = SharedPrompt()
        return self._take(each for each in front if prompt.add(each.note))

    def call_ended(self, tenant_id: UUID) -> None:
        self._tenants[tenant_id].calls -= 1

    def _queue_for(self, waiting: WaitingNote) -> deque[WaitingNote]:
        tenant_id = waiting.ticket.tenant_id
        self._in_line[tenant_id] = tenant = self._tenants.setdefault(tenant_id, _Tenant())
        return tenant.queue_of(waiting)

    def _next_tenant(self, now: float) -> _Tenant | None:
        """Claims jump the line at every other call at most, so a flood of them starves no one."""
        ready = [tenant for tenant in self._in_line.values() if self._may_call(tenant, now)]
        if not ready:
            return None
        ready.sort(key=lambda tenant: tenant.served_at)
        claiming = next((tenant for tenant in ready if tenant.claims), ready[0])
        chosen = ready[0] if self._claims_just_jumped else claiming
        self._claims_just_jumped = chosen is not ready[0]
        return chosen

    def _may_call(self, tenant: _Tenant, now: float) -> bool:
        return tenant.calls < self._slots and (self._calls_free(tenant, now) > 0 or tenant.fills_a_call())

    def _calls_free(self, tenant: _Tenant, now: float) -> int:
        slots = self._slots - tenant.calls
        return slots if tenant.claims else min(slots, max(int(tenant.small_calls_at(now)), not tenant.calls))

    def _take(self, notes: Iterable[WaitingNote]) -> list[WaitingNote]:
        taken = list(notes)
        for each in taken:
            tenant = self._in_line[each.ticket.tenant_id]
            tenant.queue_of(each).remove(each)
            if not (tenant.claims or tenant.others):
                del self._in_line[each.ticket.tenant_id]
        return taken


def _own_call(waiting: WaitingNote) -> object:
    """With calls to spare, a note with a ref goes alone, and the others with their batch."""
    return waiting.ticket if waiting.note.evidence is None else waiting
