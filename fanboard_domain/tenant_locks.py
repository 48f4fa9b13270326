"""Which of its tenant's locks a mutation takes when it belongs to no board."""

from enum import StrEnum

from fanboard_domain import operations


class TenantLock(StrEnum):
    LEDGER = "ledger"
    LEASING = "leasing"
    # New roots, so that no two share a ref, and the few writes that are left, such as sub-agent definitions.
    ROOTS = "roots"

    @classmethod
    def needed_by(cls, operation: str) -> "TenantLock":
        match operation:
            case (
                operations.TAKE_WORK.name
                | operations.HOLD_QUEUE.name
                | operations.START_BATCH.name
                | operations.GIVE_VERDICTS.name
                | operations.DASHBOARD_FORGET.name
            ):
                return cls.LEASING
            case operations.COORDINATION.name:
                return cls.LEDGER
        return cls.ROOTS
