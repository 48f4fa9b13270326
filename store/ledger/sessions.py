"""Sessions and their observations."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from sqlalchemy import Connection, Row, ScalarSelect, bindparam, func, or_, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import InstrumentedAttribute

from fanboard_domain.errors import NotFound
from fanboard_domain.ledger.arguments import (
    GetSession,
    GetSessionHistory,
    ListSessions,
    ObserveSession,
    RegisterSession,
)
from fanboard_domain.ledger.records import Observation, Page, Session, SessionRef
from fanboard_domain.ledger.times import in_utc
from fanboard_domain.ledger.values import is_blank, quoted
from store.ledger.context import LedgerContext
from store.ledger.keys import key_of, session_key_of
from store.ledger.tables import ObservationRow, SessionRow, UnitRow


def _latest(column: InstrumentedAttribute[Any]) -> ScalarSelect[Any]:
    newest_first = ObservationRow.observed_at.desc(), ObservationRow.seq.desc()
    own = ObservationRow.session_key == SessionRow.key
    return select(column).where(own).order_by(*newest_first).limit(1).scalar_subquery()


_SESSIONS = select(
    SessionRow.ref,
    SessionRow.url,
    SessionRow.title,
    UnitRow.id.label("unit_id"),
    (UnitRow.lead_key == SessionRow.key).label("leads"),
    _latest(ObservationRow.record).label("observation"),
).outerjoin(UnitRow, UnitRow.key == SessionRow.unit_key)
_ONE = _SESSIONS.where(SessionRow.key == bindparam("key"))
_KNOWN = select(SessionRow.key).where(SessionRow.key.in_(bindparam("keys")))
_NEW = insert(SessionRow)
_ENROL = _NEW.on_conflict_do_nothing()
_REGISTER = _NEW.on_conflict_do_update(
    index_elements=[SessionRow.key],
    set_={
        "url": func.coalesce(_NEW.excluded.url, SessionRow.url),
        "title": func.coalesce(_NEW.excluded.title, SessionRow.title),
    },
)
_JOIN = update(SessionRow).where(SessionRow.key == bindparam("session")).values(unit_key=bindparam("unit"))
_DROP_TITLE = (
    update(SessionRow)
    .where(SessionRow.key == bindparam("session"), SessionRow.title == bindparam("copied"))
    .values(title=None)
)
_OBSERVE = insert(ObservationRow)


def enrol(connection: Connection, tenant_id: UUID, ref: SessionRef, title: str | None) -> None:
    """Register a session of a board, unless its ref is known.

    It needs no lock, and waits only for a transaction that is writing this very ref.
    """
    connection.execute(_ENROL, _row(tenant_id, ref, None, title))


def drop_title(
    connection: Connection, tenant_id: UUID, enrolled: Iterable[tuple[SessionRef, str | None]]
) -> None:
    """Take back what `enrol` copied, from each session whose title has not been replaced since."""
    if rows := [
        {"session": session_key_of(tenant_id, ref), "copied": title} for ref, title in enrolled if title
    ]:
        connection.execute(_DROP_TITLE, rows)


def register_session(ledger: LedgerContext, request: RegisterSession) -> Session:
    ledger.connection.execute(_REGISTER, _row(ledger.tenant_id, request.ref, request.url, request.title))
    return require_session(ledger, request.ref)


def observe_session(ledger: LedgerContext, request: ObserveSession) -> Observation:
    require_registered(ledger, [request.session])
    observation = Observation(
        session=request.session,
        state=request.state,
        observed_at=in_utc(request.observed_at),
        native_state=request.native_state,
    )
    add_observation(ledger, observation)
    return observation


def get_session(ledger: LedgerContext, request: GetSession) -> Session:
    return require_session(ledger, request.ref)


def list_sessions(ledger: LedgerContext, request: ListSessions) -> Page[Session]:
    listed = _SESSIONS.where(SessionRow.tenant_id == ledger.tenant_id).order_by(SessionRow.seq)
    if request.provider is not None:
        listed = listed.where(SessionRow.provider_key == ledger.key(request.provider))
    if request.unit_id is not None:
        listed = listed.where(SessionRow.unit_key == ledger.key(request.unit_id))
    if request.state is not None:
        listed = listed.where(func.coalesce(_latest(ObservationRow.state), "unknown") == request.state)
    if ledger.scope:
        own = SessionRow.key == ledger.session_key(ledger.scope.own)
        unit_id = unit_of(ledger, ledger.scope.own)
        listed = listed.where(
            own if unit_id is None else or_(own, SessionRow.unit_key == ledger.key(unit_id))
        )
    return Page.cut([_session(row) for row in ledger.page(listed, request.offset)], request.offset)


def get_session_history(ledger: LedgerContext, request: GetSessionHistory) -> Page[Observation]:
    require_registered(ledger, [request.ref])
    history = (
        select(ObservationRow.record)
        .where(ObservationRow.session_key == ledger.session_key(request.ref))
        .order_by(ObservationRow.observed_at, ObservationRow.seq)
    )
    return Page.cut([row.record for row in ledger.page(history, request.offset)], request.offset)


def find_session(ledger: LedgerContext, ref: SessionRef) -> Session | None:
    row = ledger.connection.execute(_ONE, {"key": ledger.session_key(ref)}).first()
    return None if row is None else _session(row)


def require_session(ledger: LedgerContext, ref: SessionRef) -> Session:
    if session := find_session(ledger, ref):
        return session
    raise _unregistered(ref)


def require_registered(ledger: LedgerContext, refs: Iterable[SessionRef]) -> None:
    wanted = {ledger.session_key(ref): ref for ref in refs}
    known = set(ledger.connection.scalars(_KNOWN, {"keys": list(wanted)}))
    for key, ref in wanted.items():
        if key not in known:
            raise _unregistered(ref)


def unit_of(ledger: LedgerContext, ref: SessionRef) -> str | None:
    session = find_session(ledger, ref)
    return session.unit_id if session else None


def join_unit(ledger: LedgerContext, ref: SessionRef, unit_id: str) -> None:
    ledger.connection.execute(_JOIN, {"session": ledger.session_key(ref), "unit": ledger.key(unit_id)})


def add_observation(ledger: LedgerContext, observation: Observation) -> None:
    row = {
        "session_key": ledger.session_key(observation.session),
        "observed_at": observation.observed_at,
        "state": observation.state,
        "record": observation,
    }
    ledger.connection.execute(_OBSERVE, row)


def _row(tenant_id: UUID, ref: SessionRef, url: str | None, title: str | None) -> dict[str, object]:
    return {
        "key": session_key_of(tenant_id, ref),
        "tenant_id": tenant_id,
        "provider_key": key_of(tenant_id, ref.provider),
        "ref": ref,
        "url": url,
        "title": None if title is None or is_blank(title) else title,
    }


def _session(row: Row[*tuple[Any, ...]]) -> Session:
    return Session(
        ref=row.ref,
        url=row.url,
        title=row.title,
        unit_id=row.unit_id,
        role=None if row.unit_id is None else "lead" if row.leads else "contributor",
        observation=row.observation,
    )


def _unregistered(ref: SessionRef) -> NotFound:
    return NotFound(f"Session {quoted(ref)} is not registered. Call registerSession first.")
