"""A tenant's model and its bill."""

from fanboard_domain.board.verdicts import Usage
from fanboard_domain.dashboard import Spending
from store.db.transaction import Call
from store.tenants import usage


def of_caller(call: Call) -> Spending:
    def bill(*, today: bool) -> Usage:
        return next(iter(usage.totals(call.connection, call.caller.tenant_id, today=today).values()), Usage())

    terms = usage.terms_of(call.connection, call.caller.tenant_id)
    return Spending(
        model=terms.model.name if terms.model else call.txn.settings.summary_model,
        over_cap=terms.over_cap,
        today=bill(today=True),
        ever=bill(today=False),
    )
