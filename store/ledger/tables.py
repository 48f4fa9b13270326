"""The ledger's tables. Constraints and triggers back the rules that are decided under the ledger's lock.

The ledger's strings may be of any length and hold NUL, which neither an index nor `text` takes. So a row is
found by a `key`, a hash of its tenant and its name (see `store.ledger.keys`), and strings are kept as JSON.
"""

from datetime import datetime
from typing import Annotated, Any, get_args
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import (
    DDL,
    CheckConstraint,
    Dialect,
    ForeignKey,
    ForeignKeyConstraint,
    Identity,
    Index,
    Integer,
    Text,
    TypeDecorator,
    UniqueConstraint,
    event,
    func,
)
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Mapped, mapped_column

from fanboard_domain.ledger.records import (
    ArtifactSummary,
    Bookmark,
    BookmarkKind,
    Observation,
    RequestRecord,
    Scope,
    SessionRef,
    SessionState,
    UnitEvent,
    UnitStatus,
)
from store.db.tables import Base, Key, Serial, TenantId


class Document(TypeDecorator[Any]):
    """A value of one Python type, as JSON in a text column."""

    impl = Text
    cache_ok = True

    def __init__(self, kind: type[Any]) -> None:
        super().__init__()
        self.kind = kind
        self._adapter = TypeAdapter(kind)

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else self._adapter.dump_json(value).decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else self._adapter.validate_json(value)


AnyText = Annotated[str, mapped_column(Document(str))]
Position = Annotated[int, mapped_column(Identity())]
Created = Annotated[datetime, mapped_column(server_default=func.now())]
SessionKey = Annotated[UUID, mapped_column(ForeignKey("ledger_sessions.key"))]
UnitKey = Annotated[UUID, mapped_column(ForeignKey("ledger_units.key"))]
ArtifactKey = Annotated[UUID, mapped_column(ForeignKey("ledger_artifacts.key"))]


def _one_of(column: str, literal: Any) -> CheckConstraint:
    return CheckConstraint(f"{column} IN {get_args(literal)}", name=f"known_{column}")


class SessionRow(Base):
    """One column names its unit, so a session cannot have two."""

    __tablename__ = "ledger_sessions"
    __table_args__ = (
        UniqueConstraint("unit_key", "key"),
        # A lead joins its unit just before the unit's row is written.
        ForeignKeyConstraint(
            ["unit_key"], ["ledger_units.key"], deferrable=True, initially="DEFERRED", use_alter=True
        ),
        Index(None, "tenant_id", "seq"),
        Index(None, "provider_key", "seq"),
    )

    key: Mapped[Key]
    tenant_id: Mapped[TenantId]
    seq: Mapped[Position]
    provider_key: Mapped[UUID]
    unit_key: Mapped[UUID | None]
    ref: Mapped[SessionRef] = mapped_column(Document(SessionRef))
    url: Mapped[AnyText | None]
    title: Mapped[AnyText | None]
    created_at: Mapped[Created]


class ObservationRow(Base):
    __tablename__ = "ledger_observations"
    __table_args__ = (_one_of("state", SessionState), Index(None, "session_key", "observed_at", "seq"))

    seq: Mapped[Serial]
    session_key: Mapped[SessionKey]
    observed_at: Mapped[str] = mapped_column(Text(collation="C"))
    state: Mapped[str]
    record: Mapped[Observation] = mapped_column(Document(Observation))


class UnitRow(Base):
    """Its one lead must be a session of this very unit, and so cannot lead another."""

    __tablename__ = "ledger_units"
    __table_args__ = (
        _one_of("status", UnitStatus),
        CheckConstraint("revision >= 1", name="revised_from_one"),
        ForeignKeyConstraint(["key", "lead_key"], ["ledger_sessions.unit_key", "ledger_sessions.key"]),
        Index(None, "tenant_id", "seq"),
    )

    key: Mapped[Key]
    tenant_id: Mapped[TenantId]
    seq: Mapped[Position]
    lead_key: Mapped[UUID]
    status: Mapped[str]
    revision: Mapped[int]
    id: Mapped[AnyText]
    title: Mapped[AnyText]
    objective: Mapped[AnyText]
    acceptance: Mapped[AnyText]
    scope: Mapped[Scope] = mapped_column(Document(Scope))


class EventRow(Base):
    __tablename__ = "ledger_events"
    __table_args__ = (UniqueConstraint("unit_key", "revision"),)

    key: Mapped[Key]
    seq: Mapped[Position]
    unit_key: Mapped[UnitKey]
    # Null for the events of a legacy import, whose revisions may repeat.
    revision: Mapped[int | None]
    record: Mapped[UnitEvent] = mapped_column(Document(UnitEvent))


class ArtifactRow(Base):
    __tablename__ = "ledger_artifacts"
    __table_args__ = (Index(None, "session_key"),)

    key: Mapped[Key]
    session_key: Mapped[SessionKey]
    summary: Mapped[ArtifactSummary] = mapped_column(Document(ArtifactSummary))
    text: Mapped[AnyText | None]


class SearchRow(Base):
    """All that a search reads of an artifact, in the order of capture."""

    __tablename__ = "ledger_search"
    __table_args__ = (
        Index(None, "tenant_id", "seq"),
        Index(None, "session_key", "seq"),
        Index(None, "provider_key", "seq"),
        Index(None, "kind_key", "seq"),
        Index(None, "tenant_id", "created_at"),
        # Every search reads the pending list whole, so it is kept to half the default.
        Index(None, "grams", postgresql_using="gin", postgresql_with={"gin_pending_list_limit": 2048}),
    )

    artifact_key: Mapped[ArtifactKey] = mapped_column(primary_key=True)
    tenant_id: Mapped[UUID]
    seq: Mapped[Position]
    session_key: Mapped[UUID]
    provider_key: Mapped[UUID]
    kind_key: Mapped[UUID]
    # The searched text, case-folded, in UTF-8. Bytes compare the same under every locale.
    folded: Mapped[bytes]
    grams: Mapped[list[int]] = mapped_column(ARRAY(Integer))
    created_at: Mapped[Created]


class BookmarkRow(Base):
    __tablename__ = "ledger_bookmarks"
    __table_args__ = (
        _one_of("kind", BookmarkKind),
        CheckConstraint("artifact_key IS NOT NULL OR legacy", name="pinned"),
        Index(None, "artifact_key"),
        Index(None, "unit_key", "seq"),
    )

    key: Mapped[Key]
    seq: Mapped[Position]
    unit_key: Mapped[UnitKey]
    artifact_key: Mapped[ArtifactKey | None]
    legacy: Mapped[bool]
    kind: Mapped[str]
    record: Mapped[Bookmark] = mapped_column(Document(Bookmark))


class RequestRow(Base):
    """Unlike the board's request records, these are purged only under a retention for artifacts."""

    __tablename__ = "ledger_requests"
    __table_args__ = (Index(None, "tenant_id", "created_at"),)

    key: Mapped[Key]
    tenant_id: Mapped[TenantId]
    record: Mapped[RequestRecord] = mapped_column(Document(RequestRecord))
    created_at: Mapped[Created]


# The updates that are refused, unless a secret is being erased: (table, trigger, which columns, when).
_FIXED = [
    ("ledger_sessions", "stay_in_their_unit", "OF unit_key", "OLD.unit_key IS NOT NULL"),
    ("ledger_units", "keep_their_contract", "OF id, title, objective, acceptance, scope", "true"),
    ("ledger_units", "advance_one_revision", "", "NEW.revision <> OLD.revision + 1"),
    ("ledger_observations", "never_change", "", "true"),
    ("ledger_events", "never_change", "", "true"),
    ("ledger_artifacts", "never_change", "", "true"),
    ("ledger_bookmarks", "never_change", "", "true"),
    ("ledger_requests", "never_change", "", "true"),
]
_STATEMENTS = [
    "CREATE FUNCTION ledger_refuse() RETURNS trigger LANGUAGE plpgsql AS "
    "$$BEGIN IF current_setting('fanboard.erasing', true) = 'on' THEN RETURN NEW; END IF; "
    "RAISE check_violation USING MESSAGE = TG_NAME; END$$",
    *(
        f"CREATE TRIGGER {table}_{name} BEFORE UPDATE {columns} ON {table} "
        f"FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION ledger_refuse()"
        for table, name, columns, condition in _FIXED
    ),
    # Without statistics the planner takes grams for rare, and never unpacks them row by row in a scan.
    "ALTER TABLE ledger_search ALTER grams SET STATISTICS 0, ALTER grams SET STORAGE EXTERNAL",
]
for _statement in _STATEMENTS:
    event.listen(Base.metadata, "after_create", DDL(_statement))  # type: ignore[no-untyped-call]
