"""Read-only views of other harnesses' sessions, for the ledger."""

from fanboard.harness.connectors.protocol import (
    Capabilities,
    ConnectorError,
    HarnessConnector,
    HistoryPage,
    SessionFinder,
    SessionSnapshot,
    Unsupported,
)
from fanboard.harness.connectors.registry import find_sessions, load_connector

__all__ = [
    "Capabilities",
    "ConnectorError",
    "HarnessConnector",
    "HistoryPage",
    "SessionFinder",
    "SessionSnapshot",
    "Unsupported",
    "find_sessions",
    "load_connector",
]
