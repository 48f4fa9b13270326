"""Finding, making and closing sessions."""

from collections.abc import Collection, Mapping
from dataclasses import fields
from datetime import datetime
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import Connection, any_, bindparam, case, func, insert, select, update

from fanboard_domain import operations
from fanboard_domain.board.policy import NewBoard
from fanboard_domain.errors import Conflict, NotFound
from fanboard_domain.ledger.records import SessionRef
from fanboard_domain.messages import attempt_wakeup, ready_wakeup
from fanboard_domain.sessions.sessions import Session as SessionView
from fanboard_domain.sessions.sessions import SessionState, SessionStatus, own_ref
from store.board import boards
from store.db.tables import Board, Session
from store.db.transaction import Call, Transaction
from store.ledger import enrol

STATE = [Session.__table__.c[field.name] for field in fields(SessionState)]

_LOAD = select(*STATE).where(Session.id == any_(bindparam("ids")), Session.tenant_id == bindparam("tenant"))
# Postgres plans a query over an array afresh each time, and this one only once.
_LOAD_ONE = select(*STATE).where(Session.id == bindparam("id"), Session.tenant_id == bindparam("tenant"))
_INSERT = insert(Session).returning(*STATE)
_BEFORE = (
    select(Session.id, Session.lease_expires_at)
    .where(Session.id == any_(bindparam("ids")), Session.ended_at.is_(None))
    .subquery()
)
_CLOSED = (
    update(Session)
    .where(Session.id == _BEFORE.c.id)
    .values(
        status=bindparam("as_status"),
        outcome=bindparam("with_outcome"),
        ended_at=bindparam("now"),
        lease_expires_at=None,
    )
    .returning(_BEFORE.c.lease_expires_at)
    .cte()
)
_FREED = select(func.count(_CLOSED.c.lease_expires_at)).scalar_subquery()
_CLOSE = (
    update(Board)
    .add_cte(_CLOSED)
    .where(Board.id == bindparam("board"), _FREED > 0)
    .values(
        leased=Board.leased - _FREED,
        worked=func.coalesce(Board.worked + (bindparam("now") - Board.worked_since), Board.worked),
        worked_since=case((Board.leased > _FREED, bindparam("now"))),
    )
    .returning(Board.tenant_id)
)


def not_found(session_id: UUID | None) -> NotFound:
    return NotFound(f"There is no session {session_id}.")


def load_many(connection: Connection, tenant_id: UUID, ids: Collection[UUID]) -> dict[UUID, SessionState]:
    return {
        row.id: SessionState(*row) for row in connection.execute(_LOAD, {"ids": [*ids], "tenant": tenant_id})
    }


def load(connection: Connection, tenant_id: UUID, session_id: UUID) -> SessionState:
    if row := connection.execute(_LOAD_ONE, {"id": session_id, "tenant": tenant_id}).first():
        return SessionState(*row)
    raise not_found(session_id)


def active_among(loaded: Mapping[UUID, SessionState], session_id: UUID | None, now: datetime) -> SessionState:
    if session_id is None or session_id not in loaded:
        raise not_found(session_id)
    loaded[session_id].require_active(now)
    return loaded[session_id]


def add(txn: Transaction, session_id: UUID, ref: SessionRef | None = None, **columns: Any) -> SessionState:
    """Every session is a ledger session too."""
    ref = ref or own_ref(session_id)
    columns |= {"ref_provider": ref.provider, "ref_session_id": ref.session_id, "created_at": txn.now}
    row = txn.connection.execute(_INSERT, {"id": session_id, "status": SessionStatus.ACTIVE, **columns}).one()
    session = SessionState(*row)
    enrol(txn.connection, session.tenant_id, ref, session.title if (session.title or "").strip() else None)
    return session


def close(
    txn: Transaction, board_id: UUID, ids: list[UUID], status: SessionStatus, outcome: str | None
) -> None:
    """End those that are active, and free their claims and leases. `endings` sees to their work."""
    ending = {"board": board_id, "ids": ids, "as_status": status, "with_outcome": outcome, "now": txn.now}
    if tenant_with_free_lease := txn.connection.scalar(_CLOSE, ending):
        txn.effects.wakeups.update([ready_wakeup(tenant_with_free_lease), *map(attempt_wakeup, ids)])
    boards.release_claims(txn, board_id, ids)


def create_session(call: Call, request: operations.CreateSession) -> SessionView:
    session_id, tenant_id, ref = uuid4(), call.caller.tenant_id, request.ref
    if ref and (twin := _with_ref(call.connection, tenant_id, ref)):
        raise Conflict(f"Session {twin} already has this ref.")
    board = request.board or NewBoard(mode=call.txn.settings.board.mode)
    call.connection.execute(insert(Board), {"id": session_id, "tenant_id": tenant_id, **board.model_dump()})
    tools = [tool.model_dump() for tool in request.tools or ()]
    columns = {"tenant_id": tenant_id, "board_id": session_id, "title": request.title, "host_tools": tools}
    return add(call.txn, session_id, ref, may_spawn=True, **columns).view()


def get_session(call: Call, _: operations.Nothing) -> SessionView:
    return call.session.view()


def _with_ref(connection: Connection, tenant_id: UUID, ref: SessionRef) -> UUID | None:
    same = (Session.ref_session_id == ref.session_id) & (Session.ref_provider == ref.provider)
    return connection.scalar(select(Session.id).where(Session.tenant_id == tenant_id, same))
