"""The arguments of the ledger's 18 operations. An operation is named after its class, in camelCase."""

from typing import Annotated, ClassVar

from pydantic import Field

from fanboard_domain.ledger.canonical import content_hash
from fanboard_domain.ledger.records import (
    ArtifactInput,
    BookmarkKind,
    Scope,
    SessionRef,
    SessionState,
    UnitStatus,
)
from fanboard_domain.ledger.values import Count, Filled, Offset, Omissible, Record, ZonedTime

MAX_BATCH = 20


class Arguments(Record):
    mutates: ClassVar[bool] = False

    @classmethod
    def operation(cls) -> str:
        return cls.__name__[0].lower() + cls.__name__[1:]


class MutatingArguments(Arguments):
    mutates: ClassVar[bool] = True

    def fingerprint(self) -> str:
        """Trestle's, so that an imported request record still recognises its retries."""
        return content_hash({"operation": self.operation(), "input": self._input()})

    def _input(self) -> object:
        return self.to_wire()


class RegisterSession(MutatingArguments):
    ref: SessionRef
    url: Omissible[Filled] = None
    title: Omissible[Filled] = None


class ObserveSession(MutatingArguments):
    session: SessionRef
    state: SessionState
    observed_at: ZonedTime
    native_state: Omissible[Filled] = None


class GetSession(Arguments):
    ref: SessionRef


class ListSessions(Arguments):
    provider: Omissible[Filled] = None
    unit_id: Omissible[Filled] = None
    state: Omissible[SessionState] = None
    offset: Offset = 0


class GetSessionHistory(Arguments):
    ref: SessionRef
    offset: Offset = 0


class NewScope(Scope):
    graph_revision: Count
    source_revision: Filled


class CreateUnit(MutatingArguments):
    id: Filled
    title: Filled
    objective: Filled
    acceptance: Filled
    scope: NewScope
    lead: SessionRef


class GetUnit(Arguments):
    id: Filled


class ListUnits(Arguments):
    status: Omissible[UnitStatus] = None
    offset: Offset = 0


class SetUnitStatus(MutatingArguments):
    id: Filled
    expected_revision: Count
    status: UnitStatus
    reason: Filled


class AttachSession(MutatingArguments):
    unit_id: Filled
    ref: SessionRef


class HandoffLead(MutatingArguments):
    id: Filled
    expected_revision: Count
    new_lead: SessionRef
    bookmark_id: Filled


class GetUnitHistory(Arguments):
    id: Filled
    offset: Offset = 0


class IndexArtifacts(MutatingArguments):
    artifacts: Annotated[list[ArtifactInput], Field(min_length=1, max_length=MAX_BATCH)]

    def _input(self) -> object:
        return self.to_wire()["artifacts"]


class SearchArtifacts(Arguments):
    provider: Omissible[Filled] = None
    session: Omissible[SessionRef] = None
    kind: Omissible[Filled] = None
    query: Omissible[Filled] = None
    offset: Offset = 0


class GetArtifact(Arguments):
    id: Filled


class CreateBookmark(MutatingArguments):
    unit_id: Filled
    artifact_id: Filled
    kind: BookmarkKind
    description: Filled


class GetBookmark(Arguments):
    id: Filled


class ListBookmarks(Arguments):
    unit_id: Filled
    kind: Omissible[BookmarkKind] = None
    offset: Offset = 0


OPERATIONS: dict[str, type[Arguments]] = {
    kind.operation(): kind
    for kind in (
        RegisterSession, ObserveSession, GetSession, ListSessions, GetSessionHistory,
        CreateUnit, GetUnit, ListUnits, SetUnitStatus, AttachSession, HandoffLead, GetUnitHistory,
        IndexArtifacts, SearchArtifacts, GetArtifact,
        CreateBookmark, GetBookmark, ListBookmarks,
    )
}  # fmt: skip
