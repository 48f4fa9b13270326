"""A tenant's model and its bill."""

from sqlalchemy import select

from fanboard_domain.board.verdicts import Usage
from fanboard_domain.dashboard.health import Spending
from store.db.tables import Tenant
from store.db.transaction import Call
from store.tenants import usage


def of_caller(call: Call) -> Spending:
    def bill(*, today: bool) -> Usage:
        return next(iter(usage.totals(call.connection, call.caller.tenant_id, today=today).values()), Usage())

    terms = select(Tenant.summary_model, usage.OVER_CAP).where(Tenant.id == call.caller.tenant_id)
    model, over_cap = call.connection.execute(terms).one()
    return Spending(
        model=model or call.txn.settings.summary_model,
        over_cap=over_cap,
        today=bill(today=True),
        ever=bill(today=False),
    )
