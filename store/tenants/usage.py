"""Which model a tenant's notes go to, and what that has cost today."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from uuid import UUID

from sqlalchemy import Connection, Date, bindparam, case, cast, func, select
from sqlalchemy.dialects.postgresql import insert

from fanboard_domain.board.verdicts import SummaryModel, Usage
from fanboard_domain.settings import Settings
from store.db.tables import ModelUsage, Tenant
from store.db.transaction import Transaction
from store.tenants import models

_TODAY = cast(func.timezone("UTC", func.now()), Date)
_SPENT = (
    select(func.coalesce(func.sum(ModelUsage.prompt_tokens + ModelUsage.completion_tokens), 0))
    .where(ModelUsage.tenant_id == Tenant.id, ModelUsage.day == _TODAY)
    .scalar_subquery()
)
OVER_CAP = case((Tenant.daily_token_cap.is_(None), False), else_=Tenant.daily_token_cap <= _SPENT)
_TERMS = select(*models.COLUMNS, OVER_CAP.label("over_cap"), func.clock_timestamp().label("now")).where(
    Tenant.id == bindparam("id")
)
_NEW = insert(ModelUsage)
_CHARGE = _NEW.on_conflict_do_update(
    index_elements=["tenant_id", "day", "board_id"],
    set_={name: ModelUsage.__table__.c[name] + _NEW.excluded[name] for name in asdict(Usage())},
)


@dataclass(frozen=True, slots=True)
class ModelTerms:
    """`model` is None for a tenant that uses the default."""

    model: SummaryModel | None
    over_cap: bool
    now: datetime


def terms_of(connection: Connection, settings: Settings, tenant_id: UUID) -> ModelTerms:
    row = connection.execute(_TERMS, {"id": tenant_id}).one()
    return ModelTerms(models.model_in(row, settings.encryption_key), row.over_cap, row.now)


def charge(txn: Transaction, tenant_id: UUID, board_id: UUID, usage: Usage) -> None:
    if usage != Usage():
        key = {"tenant_id": tenant_id, "day": txn.now.astimezone(UTC).date(), "board_id": board_id}
        txn.connection.execute(_CHARGE, key | asdict(usage))


def totals(connection: Connection, tenant_id: UUID | None = None, *, today: bool = False) -> dict[str, Usage]:
    """By tenant's name."""
    sums = [func.sum(ModelUsage.__table__.c[name]) for name in asdict(Usage())]
    bills = (
        select(Tenant.name, *sums).join(ModelUsage, ModelUsage.tenant_id == Tenant.id).group_by(Tenant.name)
    )
    if tenant_id:
        bills = bills.where(Tenant.id == tenant_id)
    if today:
        bills = bills.where(ModelUsage.day == _TODAY)
    return {row[0]: Usage(int(row[1]), int(row[2]), int(row[3]), row[4]) for row in connection.execute(bills)}
