"""Which mutations travel together, and how much work each brings. Every lane has its own limit."""

from enum import Enum, auto
from typing import Any, NamedTuple
from uuid import UUID

from fanboard.api.callers import Allowance
from fanboard.api.requests import Request
from fanboard_domain import operations
from fanboard_domain.messages import Queue
from fanboard_domain.tenant_locks import TenantLock

# Work is counted in notes. Notes, events and renewals are written in bulk, and the rest one by one.
_WORK_OF_ANOTHER = 4
_BYTES_A_NOTE = 64 * 1024

_RENEWALS = {
    operation.name
    for operation in (
        operations.RENEW_LEASE,
        operations.RENEW_LEASES,
        operations.HOLD_QUEUE,
        operations.HOLD_AUDIT,
        operations.HOLD_MISSION,
    )
}


class Kind(Enum):
    NOTES = auto()
    CLAIMS = auto()
    EVENTS = auto()
    RENEWALS = auto()
    OTHER = auto()


class Lane(NamedTuple):
    """What the mutations of one message have in common. With no `lock`, each takes its own board's."""

    tenant_id: UUID
    kind: Kind
    lock: TenantLock | None = None
    # A ledger write with a session's token locks that session's board too, and a batch may lock only one.
    token_of: UUID | None = None

    @property
    def is_share(self) -> bool:
        return self.kind in (Kind.NOTES, Kind.CLAIMS)

    @property
    def is_urgent(self) -> bool:
        return self.kind in (Kind.RENEWALS, Kind.CLAIMS)

    @property
    def least_work(self) -> int:
        return _WORK_OF_ANOTHER if self.kind is Kind.OTHER else 1

    @property
    def queues(self) -> list[Queue]:
        """Those whose backlog holds it up. A renewal never reaches verification."""
        return list(Queue) if self.kind is Kind.NOTES else [Queue.MUTATIONS]


def lane_of(request: Request, *, has_board: bool) -> Lane:
    caller, kind = request.caller, _kind_of(request)
    if has_board:
        return Lane(caller.tenant_id, kind)
    kind = kind if request.operation is operations.HOLD_QUEUE else Kind.OTHER
    return Lane(caller.tenant_id, kind, TenantLock.needed_by(request.operation.name), caller.session_id)


def allowance_of(operation: operations.Operation[Any, Any]) -> Allowance:
    """It is charged before the body is read, so a claim counts as a note."""
    if operation is operations.SHARE_NOTE:
        return Allowance.NOTES
    return Allowance.RENEWALS if operation.name in _RENEWALS else Allowance.OTHER


def work_of(request: Request, lane: Lane, body: Any, text: str) -> int:
    """Of one mutation, whose arguments are `body`, and as JSON `text`."""
    if lane.is_share:
        work = len(body["notes"])
    elif request.operation is operations.RENEW_LEASES:
        work = 1 + len(body["logs"])
    else:
        work = lane.least_work
    return work + len(text) // _BYTES_A_NOTE


def _kind_of(request: Request) -> Kind:
    """Logs count as events, so that a flood of them holds up no plain renewal. The body may be invalid."""
    body = request.body if isinstance(request.body, dict) else {}
    if request.operation is operations.SHARE_NOTE:
        notes = body["notes"] if isinstance(body.get("notes"), list) else [None]
        types = (note.get("type") if isinstance(note, dict) else None for note in notes)
        claims = all(isinstance(kind, str) and kind.strip().upper() == "CLAIM" for kind in types)
        return Kind.CLAIMS if claims else Kind.NOTES
    if request.operation.name in (operations.APPEND_EVENT.name, operations.TAKE_TURN.name):
        return Kind.EVENTS
    if request.operation.name in _RENEWALS:
        return Kind.EVENTS if body.get("logs") else Kind.RENEWALS
    return Kind.OTHER
