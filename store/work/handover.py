"""A lease between its commit and its caller. It is handed over with a token or handed back, never both."""

from uuid import UUID

from sqlalchemy import ColumnElement, Connection, delete, exists, select

from fanboard_domain import operations
from fanboard_domain.credentials import Caller
from fanboard_domain.errors import Unavailable
from fanboard_domain.work.subtasks import LeasedWork
from store.db import locks
from store.db.tables import Credential, RequestRecord, Session
from store.db.transaction import Call, Effects
from store.sessions import sessions
from store.tenants import credentials
from store.work import leases


def hand_over(
    connection: Connection, caller: Caller, key: str | None, work: LeasedWork
) -> tuple[str, Caller]:
    """In autocommit. The record is looked for after the token is made, so a hand-back cannot slip between."""
    issued = credentials.issue_token(connection, caller.tenant_id, work.session_id)
    if key and not connection.scalar(select(exists().where(_record_of(caller, key, work.session_id)))):
        raise Unavailable("The lease was handed back. Repeat the request with the same key.", retry_after=1)
    return issued


def hand_back(call: Call, key: str | None, work: LeasedWork, *, undelivered: Caller) -> Effects | None:
    """Unless a repeat of the request has been given a token. A later repeat is then a new request."""
    txn, connection = locks.and_board(call.txn, work.group_id), call.connection
    # A token's foreign key waits for this lock, so none is made while the others are counted.
    connection.execute(select(Session.id).where(Session.id == work.session_id).with_for_update())
    # Were it kept, a caller and its repeat that both hung up would each leave the lease to the other.
    connection.execute(delete(Credential).where(Credential.id == undelivered.credential_id))
    if has_token(connection, work):
        return None
    session = sessions.load(connection, call.caller.tenant_id, work.session_id)
    leases.release_lease(Call(txn, call.caller, session), operations.Nothing())
    if key:
        connection.execute(delete(RequestRecord).where(_record_of(call.caller, key, work.session_id)))
    return txn.effects


def has_token(connection: Connection, work: LeasedWork) -> bool:
    return bool(connection.scalar(select(exists().where(Credential.session_id == work.session_id))))


def _record_of(caller: Caller, key: str, session_id: UUID) -> ColumnElement[bool]:
    return (
        (RequestRecord.tenant_id == caller.tenant_id)
        & (RequestRecord.actor == caller.actor)
        & (RequestRecord.request_id == key)
        & RequestRecord.result.contains(str(session_id))
    )
