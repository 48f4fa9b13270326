"""Which key holds an attempt, and for how long it may add to the attempt's record."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import Connection, Row, any_, bindparam, exists, select, update

from fanboard_domain.credentials import Caller
from fanboard_domain.errors import Conflict, Forbidden
from store.db.tables import Credential, Session
from store.db.transaction import Call

# A runner's last output follows an ending within a minute, unless it must wait out an outage.
_LAST_WORD = timedelta(hours=1)

_THIS = Session.id == bindparam("attempt")
_GIVEN_TO_KEY = Credential.key_id.is_(None) | (Credential.key_id == bindparam("key"))
_WAS_GIVEN_TOKEN = select(exists().where(Credential.session_id == bindparam("attempt"), _GIVEN_TO_KEY))
_HELD = select(Credential.session_id).where(
    Credential.session_id == any_(bindparam("attempts")), _GIVEN_TO_KEY
)
_IS_FINISHED_LATE = select(Session.finished_late).where(_THIS)
_FINISH_LATE = update(Session).where(_THIS).values(finished_late=True)


def is_holder(call: Call) -> bool:
    """Whether the caller's key took the session's lease, and so was given its token."""
    given = {"attempt": call.session.id, "key": call.caller.credential_id}
    return bool(call.connection.scalar(_WAS_GIVEN_TOKEN, given))


def held_among(connection: Connection, key: Caller, session_ids: Sequence[UUID]) -> set[UUID | None]:
    """As `is_holder`, for many."""
    given = {"attempts": list(session_ids), "key": key.credential_id}
    return set(connection.scalars(_HELD, given)) if session_ids else set()


def not_leased_by_caller() -> Forbidden:
    return Forbidden("A key with the role runner writes only as an attempt that it leased.")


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
