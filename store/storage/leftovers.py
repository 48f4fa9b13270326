"""Applying a tenant's retention to what belongs to no fan-out. Each step is one bounded batch."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from datetime import datetime, timedelta
from functools import partial
from uuid import UUID

from sqlalchemy import Text, cast, delete, exists, func, literal, select
from sqlalchemy.dialects.postgresql import insert

from fanboard_domain.board.verdicts import Usage
from fanboard_domain.sessions.sessions import OWN_PROVIDER
from store.board import term_index
from store.board.tables import TopicNote
from store.db.tables import Board, ModelUsage, RequestRecord, Session
from store.db.transaction import Transaction
from store.ledger.keys import key_of
from store.ledger.tables import ArtifactRow, BookmarkRow, ObservationRow, RequestRow, SearchRow, SessionRow
from store.storage.retention import Retention
from store.sweep import delete_some
from store.tenants.tenants import lock_tenant

# However short the retention, a caller has this long to repeat a request, unless the purge age is less.
_TIME_TO_REPEAT = timedelta(hours=1)
_NO_BOARD = UUID(int=0)
# A batch of artifacts may hold a megabyte each, and the ledger's writers wait for it.
_BATCH_ARTIFACTS = 200


def steps(retention: Retention) -> Iterator[tuple[str, Callable[[Transaction], int]]]:
    """Each has a name for the log, and returns how many rows went."""
    of_artifacts = {"artifacts": _artifacts, "ledger_requests": _ledger_requests}
    of_sessions = {
        "topic_notes": _topic_notes,
        "requests": _requests,
        "bills": _bills,
        "enrolments": _enrolments,
    }
    for kept, named in ((retention.artifacts, of_artifacts), (retention.sessions, of_sessions)):
        if kept:
            yield from ((name, partial(step, retention.tenant_id, kept)) for name, step in named.items())


def _topic_notes(tenant_id: UUID, kept: timedelta, txn: Transaction) -> int:
    old = (TopicNote.tenant_id == tenant_id) & (TopicNote.created_at <= txn.now - kept)
    note_ids = txn.connection.scalars(delete_some(TopicNote, old).returning(TopicNote.id)).all()
    term_index.leave_topic(txn.connection, note_ids)
    return len(note_ids)


def _requests(tenant_id: UUID, kept: timedelta, txn: Transaction) -> int:
    old = RequestRecord.received_at <= _repeatable_since(txn, kept)
    return txn.connection.execute(
        delete_some(RequestRecord, old & (RequestRecord.tenant_id == tenant_id))
    ).rowcount


def _bills(tenant_id: UUID, _: timedelta, txn: Transaction) -> int:
    """Those of boards that are gone are added up into one row a day, so the totals stay as they were."""
    orphaned = (ModelUsage.board_id != _NO_BOARD) & ~exists().where(Board.id == ModelUsage.board_id)
    gone = delete_some(ModelUsage, (ModelUsage.tenant_id == tenant_id) & orphaned).returning(ModelUsage).cte()
    amounts = list(asdict(Usage()))
    days = select(
        literal(tenant_id), gone.c.day, literal(_NO_BOARD), *(func.sum(gone.c[name]) for name in amounts)
    )
    adding = insert(ModelUsage).from_select(
        ["tenant_id", "day", "board_id", *amounts], days.group_by(gone.c.day)
    )
    added = adding.on_conflict_do_update(
        index_elements=["tenant_id", "day", "board_id"],
        set_={name: ModelUsage.__table__.c[name] + adding.excluded[name] for name in amounts},
    )
    return txn.connection.execute(select(func.count()).select_from(gone).add_cte(added.cte())).scalar_one()


def _enrolments(tenant_id: UUID, kept: timedelta, txn: Transaction) -> int:
    """The entries that the service made in the ledger for sessions that are gone, if no one has used them."""
    session_id = func.substring(cast(SessionRow.ref, Text), '"([0-9a-f-]{36})"')
    unused = (
        (SessionRow.provider_key == key_of(tenant_id, OWN_PROVIDER))
        & (SessionRow.created_at <= txn.now - kept)
        & session_id.is_not(None)
        & SessionRow.unit_key.is_(None)
        & SessionRow.url.is_(None)
        & ~exists().where(Session.ref_session_id == session_id, Session.tenant_id == tenant_id)
        & ~exists().where(ObservationRow.session_key == SessionRow.key)
        & ~exists().where(ArtifactRow.session_key == SessionRow.key)
    )
    if not txn.connection.scalar(select(exists().where(unused))):
        return 0
    lock_tenant(txn.connection, tenant_id)
    return txn.connection.execute(delete_some(SessionRow, unused)).rowcount


def _artifacts(tenant_id: UUID, kept: timedelta, txn: Transaction) -> int:
    """One that a bookmark pins stays."""
    lock_tenant(txn.connection, tenant_id)
    is_pinned = exists().where(BookmarkRow.artifact_key == SearchRow.artifact_key)
    old = (SearchRow.tenant_id == tenant_id) & (SearchRow.created_at <= txn.now - kept) & ~is_pinned
    keys = txn.connection.scalars(
        delete_some(SearchRow, old, _BATCH_ARTIFACTS).returning(SearchRow.artifact_key)
    ).all()
    return txn.connection.execute(delete(ArtifactRow).where(ArtifactRow.key.in_(keys))).rowcount


def _ledger_requests(tenant_id: UUID, kept: timedelta, txn: Transaction) -> int:
    """An answer to `indexArtifacts` holds their text."""
    old = (RequestRow.tenant_id == tenant_id) & (RequestRow.created_at <= _repeatable_since(txn, kept))
    return txn.connection.execute(delete_some(RequestRow, old, _BATCH_ARTIFACTS)).rowcount


def _repeatable_since(txn: Transaction, kept: timedelta) -> datetime:
    return txn.now - max(kept, min(_TIME_TO_REPEAT, timedelta(days=txn.settings.board.purge_after_days)))
