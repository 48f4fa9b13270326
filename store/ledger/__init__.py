"""The ledger in Postgres: which session owns which unit of work, and the evidence."""

from store.ledger.artifacts import artifact_evidence
from store.ledger.context import TokenScope
from store.ledger.dispatch import perform
from store.ledger.sessions import drop_title, enrol

__all__ = ["TokenScope", "artifact_evidence", "drop_title", "enrol", "perform"]
