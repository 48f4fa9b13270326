"""Sessions and their append-only events."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import AfterValidator, Field

from fanboard_domain.arguments import Arguments, Name, Prose, RecordedJson, RowId, Text
from fanboard_domain.errors import Conflict, NotFound
from fanboard_domain.ledger.records import SessionRef
from fanboard_domain.models import BaseModel
from fanboard_secrets.tokens import Secrets

COORDINATOR_LABEL = "coord"
OWN_PROVIDER = "fanboard"
SERVICE_EVENT_FAMILIES = ("board", "worker", "task", "mission", "session")


def own_ref(session_id: UUID) -> SessionRef:
    """The ledger's name for a session that has no other."""
    return SessionRef(provider=OWN_PROVIDER, session_id=str(session_id))


class SessionStatus(StrEnum):
    ACTIVE = "active"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


class SessionConfig(BaseModel):
    context_group_id: UUID | None
    coordinator: bool
    strict_coordinator: bool


class Session(BaseModel):
    id: UUID
    title: str | None
    status: SessionStatus
    ref: SessionRef
    label: str | None
    parent_id: UUID | None
    config: SessionConfig
    last_update_id: int = Field(description="The `event_id` of its latest board update, or 0.")
    created_at: datetime
    ended_at: datetime | None


@dataclass(frozen=True, slots=True)
class SessionState:
    """A session as the service knows it."""

    id: UUID
    tenant_id: UUID
    board_id: UUID
    parent_id: UUID | None
    subtask_id: UUID | None
    label: str | None
    title: str | None
    status: str
    ref_provider: str
    ref_session_id: str
    depth: int
    may_spawn: bool
    coordinator: bool
    playbook: str | None
    agent_type: str | None
    lease_expires_at: datetime | None
    last_update_id: int
    created_at: datetime
    ended_at: datetime | None

    @property
    def is_root(self) -> bool:
        return self.id == self.board_id

    @property
    def is_member(self) -> bool:
        return self.label is not None

    @property
    def is_active(self) -> bool:
        return self.status == SessionStatus.ACTIVE

    @property
    def is_open_to_runners(self) -> bool:
        """A worker that is under a lease, or has ended: a runner still says its last word about that one."""
        return self.subtask_id is not None and (self.lease_expires_at is not None or not self.is_active)

    @property
    def ref(self) -> SessionRef:
        return SessionRef(provider=self.ref_provider, session_id=self.ref_session_id)

    def may_write(self, now: datetime) -> bool:
        return self.is_active and (self.lease_expires_at is None or now < self.lease_expires_at)

    def require_member(self) -> None:
        if not self.is_member:
            raise not_a_member(self.id)

    def require_not_ended(self) -> None:
        if not self.is_active:
            raise Conflict(f"Session {self.id} has ended ({self.status}) and can write no more.")

    def require_active(self, now: datetime) -> None:
        self.require_not_ended()
        if not self.may_write(now):
            raise Conflict(f"The lease of session {self.id} has lapsed, so it can write no more.")

    def view(self) -> Session:
        return Session(
            id=self.id,
            title=self.title,
            status=SessionStatus(self.status),
            ref=self.ref,
            label=self.label,
            parent_id=self.parent_id,
            config=SessionConfig(
                context_group_id=self.board_id if self.is_member else None,
                coordinator=self.coordinator,
                strict_coordinator=self.playbook is not None,
            ),
            last_update_id=self.last_update_id,
            created_at=self.created_at,
            ended_at=self.ended_at,
        )


def not_a_member(session_id: UUID) -> NotFound:
    return NotFound(f"Session {session_id} has no board. A fan-out forms when a session first spawns.")


def worker_label(board_id: UUID, ordinal: int) -> str:
    """An odd stride visits each of the 65,536 labels once, so none repeats and neighbours look unalike."""
    if ordinal >= 0x10000:
        return f"w{ordinal:x}"
    return f"w{(board_id.int + ordinal * 0x9E37) % 0x10000:04x}"


# An agent says this straight to the service, so no runner has had the chance to mask it.
Reported = Annotated[Prose, AfterValidator(Secrets().mask)]


class EndSession(Arguments):
    status: Literal["completed", "failed", "cancelled"]
    reason: Reported | None = Field(default=None, description="Why, or for a completed worker its result.")


class Deleted(BaseModel):
    id: UUID
    deleted: Literal[True] = True


class Token(BaseModel):
    token: str


class Revoked(BaseModel):
    revoked: int


def _not_the_services_own(event_type: str) -> str:
    family, dot, _ = event_type.strip().lower().partition(".")
    if dot and family in SERVICE_EVENT_FAMILIES:
        raise ValueError(f"types that start with '{family}.' are written by the service alone")
    return event_type


class NewEvent(Arguments):
    type: Annotated[Name, AfterValidator(_not_the_services_own)]
    data: RecordedJson = Field(default_factory=dict)


class Event(BaseModel):
    id: int
    session_id: UUID
    type: str
    data: dict[str, Any]
    created_at: datetime


class ListEvents(Arguments):
    after: RowId = 0
    type: Text | None = None


class EventPage(BaseModel):
    items: list[Event]
    next: int | None = Field(description="The `after` of the next page; null on the last one.")
