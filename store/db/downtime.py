"""Time in which the service could not take a renewal. It uses up no lease and no claim.

Every API sends a pulse along the path of a renewal: through Redis and a worker to Postgres. Time that no
pulse vouches for is downtime, whichever part was away or overloaded.

A board's row says how much of the total its leases and claims have been given, and whoever takes its lock
first extends them by the rest.
"""

from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Connection,
    Interval,
    Uuid,
    bindparam,
    func,
    literal_column,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from fanboard_domain.board.notes import NoteStatus, NoteType
from fanboard_domain.messages import PULSE_SECONDS
from store.db.tables import Board, Note, Pulse, Session, fixed

_NONE = literal_column("interval '0'", Interval)
# Two periods, so that a pulse may be late or lost.
_VOUCHED_FOR = timedelta(seconds=2 * PULSE_SECONDS)


def _total(now: ColumnElement[datetime]) -> ColumnElement[timedelta]:
    return Pulse.downtime + func.greatest(now - Pulse.good_until, _NONE)


_NOW = func.clock_timestamp()
_RECORD = (
    insert(Pulse)
    .from_select(["good_until"], select(_NOW + _VOUCHED_FOR).where(bindparam("deadline") >= _NOW))
    .on_conflict_do_update(
        index_elements=[Pulse.id], set_={"downtime": _total(_NOW), "good_until": _NOW + _VOUCHED_FOR}
    )
)
_BOARD, _OWED = bindparam("board", type_=Uuid), bindparam("owed", type_=Interval)
_LEASES = update(Session).where(Session.board_id == _BOARD, Session.lease_expires_at.is_not(None))
_CLAIMS = update(Note).where(
    Note.board_id == _BOARD, Note.status == fixed(NoteStatus.ACTIVE), Note.type == fixed(NoteType.CLAIM)
)
_MAKE_UP = (
    update(Board)
    .where(Board.id == _BOARD)
    .values(downtime=Board.downtime + _OWED)
    .add_cte(_LEASES.values(lease_expires_at=Session.lease_expires_at + _OWED).cte())
    .add_cte(_CLAIMS.values(expires_at=Note.expires_at + _OWED).cte())
)


def record_pulse(connection: Connection, deadline: datetime) -> None:
    """Like a renewal, a pulse counts only if it arrives by its deadline."""
    connection.execute(_RECORD, {"deadline": deadline})


def owed(given: ColumnElement[timedelta], now: ColumnElement[datetime]) -> ColumnElement[timedelta]:
    """To a board that has been `given` this much. Nothing is owed before the first pulse.

    It grows while an outage lasts, so a part that still runs finds that nothing lapses meanwhile.
    """
    total = select(_total(now)).correlate_except(Pulse).scalar_subquery()
    return func.greatest(total - given, _NONE, type_=Interval)


def owed_to(board_id: ColumnElement[UUID]) -> ColumnElement[timedelta]:
    """For a read, which takes no lock, and so must add this to an expiry itself."""
    so_far = owed(Board.downtime.expression, func.statement_timestamp())
    return select(so_far).where(Board.id == board_id).correlate_except(Board).scalar_subquery()


def make_up(connection: Connection, board_id: UUID, amount: timedelta) -> None:
    """Under the board's lock. What had lapsed before the outage has still lapsed after this."""
    if amount:
        connection.execute(_MAKE_UP, {"board": board_id, "owed": amount})
