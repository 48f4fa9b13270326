"""How every tenant's subtasks stand, for `/metrics`. Of those that are over, only an index is read."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, Connection, Select, func, or_, select

from fanboard_domain.work.subtasks import OVER, SubtaskStatus
from store.db.tables import Tenant, fixed
from store.work.tables import Subtask


@dataclass(slots=True)
class Census:
    counts: Counter[str] = field(default_factory=Counter)
    oldest_blocked_seconds: float = 0


def _counting(which: ColumnElement[bool]) -> Select[str, str, int]:
    counted = select(Subtask.tenant_id, Subtask.status, func.count()).where(which)
    rows = counted.group_by(Subtask.tenant_id, Subtask.status).subquery()
    return select(Tenant.name, rows.c.status, rows.c.count).join(rows, rows.c.tenant_id == Tenant.id)


# Each open status has a partial index, which serves only a constant.
_OPEN = or_(*(Subtask.status == fixed(status) for status in SubtaskStatus if status not in OVER))
_COUNTS = _counting(_OPEN).union_all(_counting(Subtask.ended_at.is_not(None)))
_BLOCKED_SINCE = func.min(Subtask.blocked_at)
_OLDEST_BLOCKED = (
    select(Tenant.name, func.extract("epoch", func.clock_timestamp() - _BLOCKED_SINCE))
    .join(Subtask, Subtask.tenant_id == Tenant.id)
    .where(Subtask.status == fixed(SubtaskStatus.BLOCKED))
    .group_by(Tenant.name)
)


def take(connection: Connection) -> dict[str, Census]:
    """By tenant's name, for those that have any subtask."""
    found: dict[str, Census] = defaultdict(Census)
    for tenant, status, count in connection.execute(_COUNTS):
        found[tenant].counts[status] += count
    for tenant, seconds in connection.execute(_OLDEST_BLOCKED):
        found[tenant].oldest_blocked_seconds = float(seconds)
    return found
