"""What the ledger keeps and answers with. Times are text, because imported ones keep their spelling."""

from collections.abc import Sequence
from typing import Any, Generic, Literal, Self, TypeVar

from pydantic import Field

from fanboard_domain.ledger.canonical import canonical_json, content_hash
from fanboard_domain.ledger.values import Count, Filled, Metadata, Omissible, Payload, Record, Text

PAGE_SIZE = 20
LEGACY_ACTOR = "legacy-import"

SessionState = Literal["idle", "working", "awaiting-input", "closed", "unknown"]
Role = Literal["lead", "contributor"]
UnitStatus = Literal["planned", "active", "blocked", "complete"]
EventKind = Literal["created", "status", "attached", "handoff", "imported"]
BookmarkKind = Literal["decision", "verification", "blocker", "handoff"]

_Item = TypeVar("_Item")


class SessionRef(Record):
    """A session of some harness. Both parts are opaque."""

    provider: Filled
    session_id: Filled

    def __str__(self) -> str:
        return f"{self.provider}:{self.session_id}"

    def canonical(self) -> str:
        return canonical_json(self.to_wire())


class Observation(Record):
    """What a session was seen doing. It says nothing of its unit's status."""

    session: SessionRef
    state: SessionState
    observed_at: Text
    native_state: Omissible[Filled] = None


class Session(Record):
    """A registered session, with its unit and its latest observation."""

    ref: SessionRef
    url: Omissible[Filled] = None
    title: Omissible[Filled] = None
    unit_id: Filled | None = None
    role: Role | None = None
    observation: Observation | None = None


class Scope(Record):
    """What a unit covers, in the caller's terms. Only an imported unit lacks a graph revision."""

    graph_revision: Count | None
    entity_ids: list[Filled]
    source_revision: Text


class Unit(Record):
    """A piece of work with exactly one lead. Only `lead`, `status` and `revision` ever change."""

    id: Filled
    title: Filled
    objective: Text
    acceptance: Text
    scope: Scope
    lead: SessionRef
    status: UnitStatus
    revision: Count = Field(gt=0)


class UnitEvent(Record):
    """One change of a unit. `revision` is the unit's after the change."""

    id: Filled
    unit_id: Filled
    revision: Count
    actor: Filled
    recorded_at: Text
    kind: EventKind
    reason: Text
    details: Metadata


class _Described(Record):
    session: SessionRef
    native_id: Filled
    kind: Filled
    locator: Payload
    metadata: Metadata = Field(default_factory=dict)


class ArtifactInput(_Described):
    """A piece of evidence. Absent text and empty text are different versions."""

    text: Omissible[Text] = None

    def content_id(self) -> str:
        """The id that the ledger gives this content."""
        return content_hash(self.model_dump(include=set(ArtifactInput.model_fields)))


class Artifact(ArtifactInput):
    """Evidence as captured. It never changes."""

    id: Filled
    captured_at: Text

    def summary(self) -> "ArtifactSummary":
        described = {name: value for name, value in self if name != "text"}
        return ArtifactSummary.model_construct(**described, text_captured=self.text is not None)


class ArtifactSummary(_Described):
    """An artifact without its text."""

    id: Filled
    captured_at: Text
    text_captured: bool

    def with_text(self, text: str | None) -> Artifact:
        described = {name: value for name, value in self if name != "text_captured"}
        return Artifact.model_construct(**described, text=text)


class LegacyLocator(SessionRef):
    """Where an imported bookmark without a pin pointed."""

    locator: Text


class Bookmark(Record):
    """Pins one version of an artifact to a unit."""

    id: Filled
    unit_id: Filled
    artifact_id: Filled | None
    kind: BookmarkKind
    description: Text
    created_at: Text
    legacy_locator: Omissible[LegacyLocator] = None


class BookmarkWithArtifact(Bookmark):
    artifact: Artifact | None


class Page(Record, Generic[_Item]):
    """Up to 20 items. `next_offset` is None on the last page."""

    items: list[_Item]
    next_offset: int | None

    @classmethod
    def cut(cls, items: Sequence[_Item], offset: int) -> Self:
        """`items` start at `offset`, and hold one more than a page if there is a next page."""
        next_offset = offset + PAGE_SIZE if len(items) > PAGE_SIZE else None
        return cls(items=list(items[:PAGE_SIZE]), next_offset=next_offset)


class RequestRecord(Record):
    """A mutation that succeeded, and the answer that every retry of it gets."""

    actor: Filled
    request_id: Filled
    fingerprint: Filled
    result: Any
