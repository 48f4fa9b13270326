"""One `share_note` call on its way through the gate.

A note has two shapes: a `Draft` until it is admitted, and a `StoredNote` from then on. The model is shown
only its `Candidate`, which is the draft's type and text with the evidence.
"""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Self
from uuid import UUID

from pydantic import Field

from fanboard_domain.board.board import Board
from fanboard_domain.board.citations import Citation
from fanboard_domain.board.drafts import Draft, Refusal
from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.sharing import Admitted, Outcome, Rejected, Renewed
from fanboard_domain.board.verdicts import ADMIT, Candidate, Verdict
from fanboard_domain.messages import Message, Mutation
from fanboard_domain.sessions.sessions import SessionState


class Share(Message):
    """Each note is in `drafts` or in `outcomes`, under its position in the caller's list."""

    mutation: Mutation
    ttl_seconds: int
    drafts: dict[int, Draft] = Field(default_factory=dict)
    evidence: dict[int, str] = Field(default_factory=dict)
    outcomes: dict[int, Outcome] = Field(default_factory=dict)

    def close(self, outcome: Outcome) -> None:
        self.drafts.pop(outcome.index, None)
        self.evidence.pop(outcome.index, None)
        self.outcomes[outcome.index] = outcome

    def reject(self, index: int, refusal: Refusal) -> None:
        self.close(Rejected.of(index, refusal))

    def attach(self, index: int, citation: Citation) -> None:
        self.drafts[index] = self.drafts[index].model_copy(update={"passages": citation.passages})
        self.evidence[index] = citation.judged

    def candidate(self, index: int) -> Candidate:
        return self.drafts[index].candidate(self.evidence.get(index))

    def without(self, outcomes: list[Outcome]) -> Self:
        """A copy with these notes closed. A transaction decides a copy, since it may be run again."""
        members = {"drafts": {**self.drafts}, "evidence": {**self.evidence}, "outcomes": {**self.outcomes}}
        copy = self.model_copy(update=members)
        for outcome in outcomes:
            copy.close(outcome)
        return copy

    def post_to(
        self,
        board: Board,
        writer: SessionState,
        received_at: datetime,
        verdicts: Mapping[Candidate, Verdict],
        note_ids: Iterator[int],
    ) -> None:
        """Close each draft that the board or a verdict decides. Those that need a verdict stay."""
        ttl = timedelta(seconds=self.ttl_seconds)
        for index, draft in sorted(self.drafts.items()):
            # A microsecond a position keeps one call's RESULTs in order, even if a retry settles some later.
            posted_at = received_at + timedelta(microseconds=index)
            verdict = verdicts.get(self.candidate(index))
            if claim := board.renew(draft, writer.id, posted_at, ttl):
                self.close(Renewed(index=index, renewed=claim.id))
            elif refusal := board.refusal(draft, writer.id):
                self.reject(index, refusal)
            elif verdict == ADMIT:
                note = board.add(next(note_ids), draft, writer, posted_at, ttl)
                self.close(Admitted(index=index, id=note.id, type=note.type, writer_label=note.writer_label))
            elif verdict is not None:
                self.reject(index, Refusal(reason=verdict))


class ShareBatch(Message):
    """Shares of one board: what the verification queue carries."""

    tenant_id: UUID
    board_id: UUID
    reply_to: str
    shares: list[Share]

    @property
    def mutations(self) -> list[Mutation]:
        return [share.mutation for share in self.shares]

    @property
    def candidates(self) -> list[Candidate]:
        return [share.candidate(index) for share in self.shares for index in share.drafts]

    @property
    def has_only_claims(self) -> bool:
        return all(note.type is NoteType.CLAIM for note in self.candidates)

    def started(self, now: datetime) -> "ShareBatch":
        """Without the mutations that the API has given up on. The others now have until their deadlines."""
        in_time = [share for share in self.shares if now < share.mutation.start_by]
        return self.only([s.model_copy(update={"mutation": s.mutation.extended()}) for s in in_time])

    def halves(self) -> list["ShareBatch"]:
        middle = len(self.shares) // 2
        return [self.only(self.shares[:middle]), self.only(self.shares[middle:])]

    def only(self, shares: list[Share]) -> "ShareBatch":
        return self.model_copy(update={"shares": shares})
