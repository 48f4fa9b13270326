"""What a connector offers. It only reads: the host registers, observes and indexes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from fanboard_domain.ledger.records import ArtifactInput, Observation, SessionRef


class ConnectorError(Exception):
    """A session could not be read. The message names the cause."""


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    activity: bool
    """Snapshots carry an observation."""
    full_history: bool
    """History starts at the session's first message."""
    artifact_content: bool
    """Artifacts carry text, if the connector was asked for it."""


@dataclass(frozen=True)
class Unsupported:
    """The answer to something that this connector cannot do."""

    reason: str


@dataclass(frozen=True, kw_only=True)
class SessionSnapshot:
    ref: SessionRef
    url: str | None = None
    title: str | None = None
    observation: Observation | None = None


@dataclass(frozen=True, kw_only=True)
class HistoryPage:
    """Artifacts in the session's order. Cursors are opaque to the host."""

    artifacts: Sequence[ArtifactInput]
    next_cursor: str | None = None
    """Reads the next page. None on the last one."""
    resume_cursor: str | None = None
    """Reads what follows this page, even in a later process. Without it, every capture starts over."""
    snapshot: SessionSnapshot | None = None
    """The session as of this page, which saves the host a second pass with `read_session`."""
    warnings: Sequence[str] = ()
    """What was skipped or altered. They must not quote the transcript."""
    progress: float | None = None
    """The share of the history read so far, from 0 to 1."""


@runtime_checkable
class HarnessConnector(Protocol):
    """Made with `text=True` or `text=False`, which says whether its artifacts should carry text.

    A message must give the same artifact every time, so leave out paths and the time of reading.
    Return `Unsupported` for what the harness cannot do, and raise `ConnectorError` for a bad session.
    """

    @property
    def provider(self) -> str: ...

    @property
    def capabilities(self) -> Capabilities: ...

    def read_session(self, ref: SessionRef) -> SessionSnapshot | Unsupported: ...

    def read_history(self, ref: SessionRef, cursor: str | None = None) -> HistoryPage | Unsupported: ...


@runtime_checkable
class SessionFinder(Protocol):
    """A connector that takes more than session ids, such as files and folders."""

    def find_sessions(self, source: str | None = None) -> Iterator[SessionRef | ConnectorError]:
        """The sessions in `source`, or all that it knows. One that cannot be read comes as its error."""
        ...
