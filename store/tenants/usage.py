"""Which model a tenant's notes go to, and what that has cost today."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from uuid import UUID

from pydantic_core import to_json
from sqlalchemy import Connection, Date, bindparam, case, cast, func, select, text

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
_CHARGE = text(f"""
    INSERT INTO model_usage AS u
    SELECT * FROM json_populate_recordset(CAST(NULL AS model_usage), CAST(:bills AS json))
    ON CONFLICT (tenant_id, day, board_id)
    DO UPDATE SET {", ".join(f"{name} = u.{name} + excluded.{name}" for name in asdict(Usage()))}
""")


@dataclass(frozen=True, slots=True)
class ModelTerms:
    """`model` is None for a tenant that uses the default."""

    model: SummaryModel | None
    over_cap: bool
    now: datetime


def terms_of(connection: Connection, settings: Settings, tenant_id: UUID) -> ModelTerms:
    row = connection.execute(_TERMS, {"id": tenant_id}).one()
    return ModelTerms(models.model_in(row, settings.encryption_key), row.over_cap, row.now)


def charge(txn: Transaction, tenant_id: UUID, bills: Mapping[UUID, Usage]) -> None:
    """`bills` are by board."""
    key = {"tenant_id": tenant_id, "day": txn.now.astimezone(UTC).date()}
    if rows := [key | {"board_id": board} | asdict(bill) for board, bill in bills.items() if bill != Usage()]:
        txn.connection.execute(_CHARGE, {"bills": to_json(rows).decode()})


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
