"""Bringing a connector's session into the ledger: register it, index what is new, and observe it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias
from uuid import uuid4

from fanboard.harness.artifact_batches import fits, in_batches, in_parts
from fanboard.harness.checkpoints import Checkpoint, Checkpoints, Receipt
from fanboard.harness.connectors import (
    ConnectorError,
    HarnessConnector,
    HistoryPage,
    SessionSnapshot,
    Unsupported,
)
from fanboard_domain.errors import Forbidden, Invalid, NotFound, TooLarge
from fanboard_domain.ledger.canonical import content_hash
from fanboard_domain.ledger.records import ArtifactInput, Session, SessionRef, SessionState

Ledger: TypeAlias = Callable[[dict[str, Any]], Any]
"""Takes a coordination envelope and returns its result."""

_MAX_WARNINGS = 20
_WINDOW_CHARS = 64_000
_OVERLAP_CHARS = 8_000


@dataclass(frozen=True)
class SuspectedSecret:
    """Where a secret seems to be: in an artifact, or with no ids, in the session's title."""

    native_id: str | None = None
    artifact_id: str | None = None


@dataclass
class CaptureReport:
    ref: SessionRef
    title: str | None = None
    state: SessionState | None = None
    added: int = 0
    secrets: list[SuspectedSecret] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    more_warnings: int = 0
    error: str | None = None
    """Why the capture stopped early. What it had added stays, and the next one goes on from there."""

    def warn(self, warning: str) -> None:
        if len(self.warnings) < _MAX_WARNINGS:
            self.warnings.append(warning)
        else:
            self.more_warnings += 1


def capture_session(
    ledger: Ledger,
    connector: HarnessConnector,
    ref: SessionRef,
    *,
    text: bool = False,
    checkpoints: Checkpoints | None = None,
    holds_secret: Callable[[str], bool] = lambda text: False,
    on_progress: Callable[[CaptureReport, float | None], None] = lambda report, share: None,
) -> CaptureReport:
    """A fault of this one session goes in the report. One of the ledger, such as an outage, is raised.

    Without `text`, none is sent, whatever the connector gives.
    """
    capture = _Capture(ledger, connector, CaptureReport(ref), text, checkpoints, holds_secret, on_progress)
    try:
        capture.run()
    except (ConnectorError, OSError, Forbidden, Invalid, TooLarge) as error:
        capture.report.error = str(error)
    return capture.report


@dataclass
class _Capture:
    ledger: Ledger
    connector: HarnessConnector
    report: CaptureReport
    text: bool
    checkpoints: Checkpoints | None
    holds_secret: Callable[[str], bool]
    on_progress: Callable[[CaptureReport, float | None], None]
    receipt: Receipt | None = None
    caught_up: bool = False
    began_at: str | None = None

    def run(self) -> None:
        ref = self.report.ref
        start = self._checkpoint()
        page = self.connector.read_history(ref, start.cursor)
        snapshot = (isinstance(page, HistoryPage) and page.snapshot) or self.connector.read_session(ref)
        if isinstance(snapshot, Unsupported):
            if isinstance(page, Unsupported):
                raise ConnectorError(snapshot.reason)
            self.report.warn(snapshot.reason)
            snapshot = SessionSnapshot(ref=ref)
        known = self._read("getSession", ref=ref.to_wire())
        session = Session.from_wire(known) if known else self._register(snapshot)

        while isinstance(page, HistoryPage):
            self._index(page)
            if page.resume_cursor not in (None, start.cursor):
                self._save(Checkpoint(cursor=page.resume_cursor, receipt=self.receipt))
            snapshot = page.snapshot or snapshot
            self.on_progress(self.report, page.progress)
            if page.next_cursor is None:
                break
            page = self.connector.read_history(ref, page.next_cursor)
        else:
            self.report.warn(page.reason)
        self._describe(session, snapshot)

    def _checkpoint(self) -> Checkpoint:
        """The saved one, if this ledger holds what came before it."""
        saved = self.checkpoints.load(self.report.ref) if self.checkpoints else Checkpoint()
        if saved.receipt and saved.receipt != self._look_up(saved.receipt.artifact_id):
            return Checkpoint()
        self.receipt = saved.receipt
        return saved

    def _save(self, checkpoint: Checkpoint) -> None:
        try:
            if self.checkpoints:
                self.checkpoints.save(self.report.ref, checkpoint)
        except OSError as error:
            self.report.warn(f"the next capture will be slower, since its start cannot be saved: {error}")
            self.checkpoints = None

    def _index(self, page: HistoryPage) -> None:
        for warning in page.warnings:
            self.report.warn(warning)
        new = [part for artifact in page.artifacts for part in self._new_parts(artifact)]
        for batch in in_batches(new):
            stored = self._write("indexArtifacts", artifacts=[artifact.to_wire() for artifact in batch])
            # The first artifact sent was missing, so one with an earlier time was there already.
            self.began_at = self.began_at or stored[0]["capturedAt"]
            self.report.added += len({each["id"] for each in stored if each["capturedAt"] >= self.began_at})
            self.receipt = Receipt(artifact_id=stored[-1]["id"], captured_at=stored[-1]["capturedAt"])

    def _new_parts(self, artifact: ArtifactInput) -> list[ArtifactInput]:
        if artifact.text is not None and not self.text:
            artifact = artifact.model_copy(update={"text": None})
        parts = in_parts(artifact)
        if not all(map(fits, parts)):
            self.report.warn(f"{artifact.native_id[:100]} was skipped: its metadata is too large to send")
            return []
        new = [part for part in parts if not self._is_stored(part)]
        if new and any(map(self.holds_secret, _windows(artifact.text or ""))):
            self.report.secrets.append(SuspectedSecret(artifact.native_id, parts[0].content_id()))
        return new

    def _is_stored(self, artifact: ArtifactInput) -> bool:
        """History is captured in order, so nothing need be looked up after the first that is missing."""
        if not self.caught_up and (receipt := self._look_up(artifact.content_id())):
            self.receipt = receipt
            return True
        self.caught_up = True
        return False

    def _describe(self, session: Session, snapshot: SessionSnapshot) -> None:
        if snapshot.title not in (None, session.title) or snapshot.url not in (None, session.url):
            session = self._register(snapshot)
        if snapshot.observation and snapshot.observation != session.observation:
            self._write("observeSession", **snapshot.observation.to_wire())
        self.report.title = session.title
        self.report.state = snapshot.observation.state if snapshot.observation else None

    def _register(self, snapshot: SessionSnapshot) -> Session:
        if (
            snapshot.title
            and SuspectedSecret() not in self.report.secrets
            and self.holds_secret(snapshot.title)
        ):
            self.report.secrets.append(SuspectedSecret())
        given = {"ref": self.report.ref.to_wire(), "title": snapshot.title, "url": snapshot.url}
        arguments = {name: value for name, value in given.items() if value}
        # A fresh id, because a title can change back, and a replayed request would not follow it.
        envelope = {"operation": "registerSession", "arguments": arguments, "requestId": f"capture-{uuid4()}"}
        return Session.from_wire(self.ledger(envelope))

    def _look_up(self, artifact_id: str) -> Receipt | None:
        try:
            found = self._read("getArtifact", id=artifact_id)
        except Forbidden:  # What a session token is told of an artifact that does not exist.
            return None
        return Receipt(artifact_id=artifact_id, captured_at=found["capturedAt"]) if found else None

    def _read(self, operation: str, **arguments: Any) -> Any:
        try:
            return self.ledger({"operation": operation, "arguments": arguments})
        except NotFound:
            return None

    def _write(self, operation: str, **arguments: Any) -> Any:
        """The request id comes from the content, so a repeat by any process is a replay."""
        envelope = {"operation": operation, "arguments": arguments}
        return self.ledger(envelope | {"requestId": f"capture-{content_hash(envelope)}"})


def _windows(text: str) -> Iterator[str]:
    """A scan takes many times its text's size in memory. The overlap keeps a secret on an edge whole."""
    return (text[at : at + _WINDOW_CHARS + _OVERLAP_CHARS] for at in range(0, len(text), _WINDOW_CHARS))
