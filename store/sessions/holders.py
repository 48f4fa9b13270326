"""Which key holds an attempt, and for how long it may add to the attempt's record."""

from datetime import timedelta
from typing import Any

from sqlalchemy import Row, bindparam, exists, select, update

from fanboard_domain.errors import Conflict, Forbidden
from store.db.tables import Credential, Session
from store.db.transaction import Call

# A runner's last output follows an ending within a minute, unless it must wait out an outage.
_LAST_WORD = timedelta(hours=1)

_THIS = Session.id == bindparam("attempt")
_WAS_GIVEN_TOKEN = select(
    exists().where(
        Credential.session_id == bindparam("attempt"),
        Credential.key_id.is_(None) | (Credential.key_id == bindparam("key")),
    )
)
_IS_FINISHED_LATE = select(Session.finished_late).where(_THIS)
_FINISH_LATE = update(Session).where(_THIS).values(finished_late=True)


def is_holder(call: Call) -> bool:
    """Whether the caller's key took the session's lease, and so was given its token."""
    given = {"attempt": call.session.id, "key": call.caller.credential_id}
    return bool(call.connection.scalar(_WAS_GIVEN_TOKEN, given))


def require_held(call: Call, record: Row[Any]) -> None:
    """An attempt that its agent ended, or that was cancelled or lapsed, is held until its runner finishes it.

    One that had leave to land has no time limit, since only its runner's word can make the task done.
    """
    session, now = call.session, call.txn.now
    if not is_holder(call):
        raise Forbidden("Only the key that took an attempt adds to its log or finishes it.")
    if record.ending:
        raise Conflict(f"This attempt has been finished already, as {record.ending}.")
    if session.may_write(now):
        return
    if call.connection.scalar(_IS_FINISHED_LATE, {"attempt": session.id}):
        raise Conflict("This attempt has been finished already.")
    if session.ended_at and now - session.ended_at > _LAST_WORD and not record.landing_commit:
        raise Conflict("This attempt ended over an hour ago, so nothing more can be added to it.")


def finish_late(call: Call) -> None:
    """For a finish that leaves no ending in the record, because the attempt had ended already."""
    call.connection.execute(_FINISH_LATE, {"attempt": call.session.id})
