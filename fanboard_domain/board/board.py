"""The board's rules: duplicates, claims, caps and supersession, at one instant."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from fanboard_domain.board.drafts import Draft, Refusal
from fanboard_domain.board.keys import keys_overlap
from fanboard_domain.board.notes import ChangeKind, Note, NoteStatus, NoteType, Ref
from fanboard_domain.board.policy import FIXED, Policy
from fanboard_domain.board.reasons import Reason
from fanboard_domain.sessions.sessions import SessionState
from fanboard_domain.settings import BoardSettings


@dataclass(slots=True, eq=False)
class StoredNote:
    id: int
    writer_id: UUID
    writer_label: str
    type: NoteType
    content: str
    digest: str
    key: str | None
    ref: Ref | None
    status: NoteStatus
    created_at: datetime
    # When the service received it, or its latest renewal. This orders a writer's posts; commit order cannot.
    posted_at: datetime
    expires_at: datetime | None
    ended_at: datetime | None
    corrects: int | None = None
    corrected_by: int | None = None
    older_than: str | None = None
    passages: list[tuple[int, int]] | None = None
    # Set for a topic's note that was posted on another board.
    origin: str | None = None

    def has_lapsed(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now

    def seconds_left(self, now: datetime) -> int:
        return max(0, -((now - (self.expires_at or now)) // timedelta(seconds=1)))

    def view(self) -> Note:
        return Note(
            id=self.id,
            type=self.type,
            content=self.content,
            writer_label=self.writer_label,
            status=self.status,
            grounded=self.ref is not None,
            ref=self.ref,
            key=self.key,
            created_at=self.created_at,
            expires_at=self.expires_at,
            corrects=self.corrects,
            corrected_by=self.corrected_by,
            older_than=self.older_than,
            origin=self.origin,
        )


@dataclass(frozen=True, slots=True)
class Change:
    kind: ChangeKind
    note: StoredNote
    caused_by: UUID | None


class Board:
    """The part of a locked board that a batch can touch. It collects its `changes` for the store to write.

    `notes` must hold every active note that shares a text, a key or a writer with a draft, or that one
    corrects. `remembered` has the ids of the topic's notes that one corrects.
    Lapsed claims among them expire at once, so no decision waits for the sweeper.
    """

    def __init__(
        self,
        notes: Iterable[StoredNote],
        size: int,
        now: datetime,
        settings: BoardSettings,
        policy: Policy = FIXED,
        remembered: Iterable[int] = (),
    ) -> None:
        self.policy = policy
        # The notes of the topic's other boards that have been corrected here, each with its correction.
        self.corrected_elsewhere: dict[int, int] = {}
        self._remembered = set(remembered)
        self.size = size
        self.now = now
        self.changes: list[Change] = []
        self._settings = settings
        self._active = {note.digest: note for note in notes}
        for note in self.notes:
            if note.has_lapsed(now):
                self.withdraw(note, NoteStatus.EXPIRED, caused_by=None)

    @property
    def notes(self) -> list[StoredNote]:
        return list(self._active.values())

    def renew(self, draft: Draft, writer_id: UUID, posted_at: datetime, ttl: timedelta) -> StoredNote | None:
        """Extend the writer's live claim of the same text and key, if it has one.

        A post no newer than the claim's last changes nothing, which makes a redelivery harmless.
        """
        held = self._active.get(self._digest(draft))
        if held is None or not (held.type is draft.type is NoteType.CLAIM):
            return None
        if held.writer_id != writer_id or draft.key != held.key:
            return None
        if posted_at > held.posted_at:
            held.posted_at, held.expires_at = posted_at, self.now + ttl
            if (renewal := Change(ChangeKind.RENEWED, held, writer_id)) not in self.changes:
                self.changes.append(renewal)
        return held

    def refusal(self, draft: Draft, writer_id: UUID) -> Refusal | None:
        if draft.type is NoteType.CLAIM and (held := self._rival_claim(draft, writer_id)):
            left = held.seconds_left(self.now)
            fact = f"{held.writer_label} holds this claim (n{held.id}) for another {left}s."
            return Refusal(reason=Reason.CLAIM_HELD, fact=fact)
        if twin := self._active.get(self._digest(draft)):
            return Refusal(reason=Reason.DUPLICATE, fact=f"See n{twin.id}.")
        if draft.type is NoteType.CLAIM:
            claims = self._written_by(writer_id, NoteType.CLAIM)
            if len(claims) >= self._settings.max_active_claims_per_writer:
                held_ids = ", ".join(f"n{claim.id}" for claim in claims)
                return Refusal(reason=Reason.CLAIM_CAP, fact=f"You hold the most claims allowed: {held_ids}.")
        if draft.corrects is not None:  # It takes another note's place, so a full board has room for it.
            why_not = self._cannot_correct(draft, draft.corrects)
            return Refusal(reason=Reason.BAD_CORRECTION, fact=why_not) if why_not else None
        limits = self._settings
        cap = limits.max_rolling_notes if self.policy.is_rolling else limits.max_notes_per_group
        if self.policy.is_capped(draft.type) and self.size >= cap:
            return Refusal(reason=Reason.BOARD_FULL, fact=f"The board is full, at {cap} notes.")
        return None

    def add(
        self, note_id: int, draft: Draft, writer: SessionState, posted_at: datetime, ttl: timedelta
    ) -> StoredNote:
        """Put on the board a verified draft that `refusal` lets through."""
        note = StoredNote(
            id=note_id,
            writer_id=writer.id,
            writer_label=writer.label or "",
            type=draft.type,
            content=draft.content,
            digest=self._digest(draft),
            key=draft.key,
            ref=draft.ref,
            status=NoteStatus.ACTIVE,
            created_at=self.now,
            posted_at=posted_at,
            expires_at=self.now + ttl if draft.type is NoteType.CLAIM else None,
            ended_at=None,
            corrects=draft.corrects,
            passages=draft.passages,
        )
        rivals = self._written_by(writer.id, NoteType.RESULT) if draft.type is NoteType.RESULT else []
        self._active[note.digest] = note
        self.size += 1
        self.changes.append(Change(ChangeKind.ADDED, note, writer.id))
        if draft.corrects is not None:
            self._correct(draft.corrects, note)
        for standing in (rival for rival in rivals if rival.status is NoteStatus.ACTIVE):
            older = note if note.posted_at < standing.posted_at else standing
            self.withdraw(older, NoteStatus.SUPERSEDED, caused_by=writer.id)
        return note

    def withdraw(self, note: StoredNote, status: NoteStatus, *, caused_by: UUID | None) -> None:
        del self._active[note.digest]
        self.size -= 1
        note.status, note.ended_at = status, self.now
        self.changes.append(Change(ChangeKind(status), note, caused_by))

    def _digest(self, draft: Draft) -> str:
        return draft.loose_digest if self.policy.is_rolling else draft.digest

    def _correctable(self, note_id: int) -> StoredNote | None:
        return next(
            (note for note in self.notes if note.id == note_id and note.type is not NoteType.CLAIM), None
        )

    def _cannot_correct(self, draft: Draft, note_id: int) -> str | None:
        if not self.policy.is_rolling:
            return "This board is fixed."
        if draft.type is NoteType.CLAIM or draft.ref is None:
            return "This note is a CLAIM, or has no ref."
        if not (self._correctable(note_id) or note_id in self._remembered):
            return f"Note n{note_id} is a CLAIM, or is not on the board."
        return None

    def _correct(self, note_id: int, correction: StoredNote) -> None:
        self._remembered.discard(note_id)
        if wrong := self._correctable(note_id):
            wrong.corrected_by = correction.id
            self.withdraw(wrong, NoteStatus.SUPERSEDED, caused_by=correction.writer_id)
        else:
            self.corrected_elsewhere[note_id] = correction.id

    def _written_by(self, writer_id: UUID, note_type: NoteType) -> list[StoredNote]:
        return [
            note for note in self._active.values() if note.type is note_type and note.writer_id == writer_id
        ]

    def _rival_claim(self, draft: Draft, writer_id: UUID) -> StoredNote | None:
        """A writer may claim inside or around its own folder, but not the same text or key twice."""
        twin, key = self._active.get(self._digest(draft)), draft.key
        if twin and twin.type is NoteType.CLAIM:
            return twin
        if key is None:
            return None
        for note in self._active.values():
            if note.key == key or (note.key and note.writer_id != writer_id and keys_overlap(note.key, key)):
                return note
        return None
