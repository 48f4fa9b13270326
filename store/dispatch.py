"""Carrying out operations: a batch of mutations under its lock, or one call that skips the queue."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from uuid import UUID

from pydantic import BaseModel
from sqlalchemy import Connection, bindparam, func, select

from fanboard_domain.board.shares import ShareBatch
from fanboard_domain.credentials import Caller
from fanboard_domain.errors import FanboardError
from fanboard_domain.json_text import read_json
from fanboard_domain.messages import Batch, Mutation, Reply
from fanboard_domain.operations import APPEND_EVENT, OPERATIONS, A, Operation, R
from fanboard_domain.sessions.sessions import SessionState
from fanboard_domain.settings import Settings
from fanboard_domain.tenant_locks import TenantLock
from store.db import locks
from store.db.tables import Credential, Session
from store.db.transaction import Call, Effects, Transaction
from store.handlers import HANDLERS
from store.idempotency import Replies
from store.sessions import appending, sessions
from store.tenants import credentials
from store.work import renewing

# An API remembers who a credential is, but whether it still holds is asked here, every time.
_OPEN = (
    select(func.clock_timestamp(), *sessions.STATE)
    .outerjoin_from(
        Credential, Session, (Session.id == bindparam("id")) & (Session.tenant_id == bindparam("tenant"))
    )
    .where(Credential.id == bindparam("credential"), credentials.VALID)
)


def mutate(txn: Transaction, batches: Sequence[Batch]) -> tuple[list[Reply], Effects]:
    """Under the batches' locks. One commit serves them all, and a savepoint keeps each refusal to itself."""
    mutations = [mutation for batch in batches for mutation in batch.mutations]
    replies = Replies(txn, mutations)
    renewing.renew(txn, replies, mutations)
    new_events = appending.append_events(
        txn, replies, [m for m in mutations if m.operation == APPEND_EVENT.name]
    )
    for mutation in mutations:
        if replies.answered(mutation):
            continue
        try:
            operation = OPERATIONS[mutation.operation]
            arguments = operation.parse(read_json(mutation.arguments))
            with _undone_if_refused(txn.connection):
                result = _handle(txn, mutation.caller, operation, mutation.session_id, arguments)
        except FanboardError as error:
            replies.refuse(mutation, error)
            continue
        replies.succeed(mutation, None if result is None else result.model_dump_json())
    replies.flush(new_events)
    return replies.all, txn.effects


def refuse(txn: Transaction, mutations: Sequence[Mutation], error: FanboardError) -> list[Reply]:
    """Even a refusal is committed, so that a stray copy of the mutation cannot take effect after it."""
    replies = Replies(txn, mutations)
    for mutation in mutations:
        if not replies.answered(mutation):
            replies.refuse(mutation, error)
    replies.flush()
    return replies.all


def lock_for(connection: Connection, settings: Settings, batch: Batch | ShareBatch) -> Transaction:
    if batch.board_id is None:
        return locks.with_tenant(connection, settings, batch.tenant_id, tenant_lock(batch))
    return locks.with_board(connection, settings, batch.board_id)


def tenant_lock(batch: Batch | ShareBatch) -> TenantLock:
    """For a batch with no board. The API batches only mutations that need the same lock."""
    return TenantLock.needed_by(batch.mutations[0].operation)


def open_call(connection: Connection, settings: Settings, caller: Caller, session_id: UUID | None) -> Call:
    """For work that skips the queue."""
    asked = {"credential": caller.credential_id, "id": session_id, "tenant": caller.tenant_id}
    if (row := connection.execute(_OPEN, asked).first()) is None:
        raise credentials.not_valid()
    if session_id and row.id is None:
        raise sessions.not_found(session_id)
    return Call(
        Transaction(connection, settings, row[0]), caller, SessionState(*row[1:]) if session_id else None
    )


def perform(call: Call, operation: Operation[A, R], arguments: A) -> BaseModel | None:
    if call.subject:
        operation.require_offered(call.subject)
    return HANDLERS[operation.name](call, arguments)


@contextmanager
def _undone_if_refused(connection: Connection) -> Iterator[None]:
    """The savepoint is left for the commit to release, which saves a round trip under the lock."""
    connection.exec_driver_sql("SAVEPOINT mutation")
    try:
        yield
    except FanboardError:
        connection.exec_driver_sql("ROLLBACK TO SAVEPOINT mutation")
        raise


def _handle(
    txn: Transaction, caller: Caller, operation: Operation[A, R], session_id: UUID | None, arguments: A
) -> BaseModel | None:
    subject = sessions.load(txn.connection, caller.tenant_id, session_id) if session_id else None
    return perform(Call(txn, caller, subject), operation, arguments)
