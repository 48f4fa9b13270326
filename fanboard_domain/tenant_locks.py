"""Which of its tenant's locks a mutation takes when it belongs to no board."""

from enum import StrEnum

from fanboard_domain import operations
from fanboard_domain.json_text import read_json


class TenantLock(StrEnum):
    LEDGER = "ledger"
    LEASING = "leasing"
    # New roots, and the few other writes that are left, such as sub-agent definitions.
    ROOTS = "roots"

    @classmethod
    def needed_by(cls, operation: str, arguments: str) -> "TenantLock":
        """A root with a ref counts as the ledger's: only that lock keeps two roots from sharing a ref."""
        match operation:
            case operations.TAKE_WORK.name:
                return cls.LEASING
            case operations.COORDINATION.name:
                return cls.LEDGER
            case operations.CREATE_SESSION.name if read_json(arguments).get("ref"):
                return cls.LEDGER
        return cls.ROOTS
