"""One `share_note` call on its way through the gate."""

from datetime import datetime, timedelta
from uuid import UUID

from pydantic import Field

from fanboard_domain.board.board import Post
from fanboard_domain.board.drafts import Draft, Refusal
from fanboard_domain.board.sharing import Outcome, Rejected
from fanboard_domain.board.verdicts import Candidate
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

    def candidate(self, index: int) -> Candidate:
        draft = self.drafts[index]
        return Candidate(draft.type, draft.content, self.evidence.get(index))

    def post(self, index: int, writer: SessionState, received_at: datetime) -> Post:
        """A microsecond a position keeps one call's RESULTs in order, even if a retry settles some later."""
        posted_at = received_at + timedelta(microseconds=index)
        ttl = timedelta(seconds=self.ttl_seconds)
        return Post(self.drafts[index], writer.id, writer.label or "", posted_at, ttl)

    def fork(self) -> "Share":
        """A copy to settle, so that a transaction that is rolled back leaves this one as it was."""
        parts = {"drafts": {**self.drafts}, "evidence": {**self.evidence}, "outcomes": {**self.outcomes}}
        return self.model_copy(update=parts)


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

    def started(self, now: datetime) -> "ShareBatch":
        """Without the mutations that the API has given up on. The others now have until their deadlines."""
        in_time = [share for share in self.shares if now < share.mutation.start_by]
        return self.only([s.model_copy(update={"mutation": s.mutation.extended()}) for s in in_time])

    def only(self, shares: list[Share]) -> "ShareBatch":
        return self.model_copy(update={"shares": shares})
