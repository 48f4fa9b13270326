"""One `share_note` call on its way through the gate."""

from datetime import datetime, timedelta
from uuid import UUID

from pydantic import BaseModel, Field

from fanboard_domain.board.board import Post
from fanboard_domain.board.drafts import Draft, Refusal
from fanboard_domain.board.sharing import Outcome, Rejected
from fanboard_domain.board.verdicts import Candidate
from fanboard_domain.messages import Attempt
from fanboard_domain.sessions.sessions import SessionState


class Submission(BaseModel):
    """Each note is in `drafts` or in `outcomes`, under its position in the caller's list."""

    attempt: Attempt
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

    def fork(self) -> "Submission":
        """A copy to settle, so that a transaction that is rolled back leaves this one as it was."""
        parts = {"drafts": {**self.drafts}, "evidence": {**self.evidence}, "outcomes": {**self.outcomes}}
        return self.model_copy(update=parts)


class Docket(BaseModel):
    """Submissions of one board: what the verification queue carries."""

    tenant_id: UUID
    board_id: UUID
    reply_to: str
    submissions: list[Submission]

    @property
    def attempts(self) -> list[Attempt]:
        return [submission.attempt for submission in self.submissions]

    @property
    def candidates(self) -> list[Candidate]:
        return [submission.candidate(index) for submission in self.submissions for index in submission.drafts]

    def started(self, now: datetime) -> "Docket":
        """Without the attempts that the API has given up on. The others now have until their deadlines."""
        in_time = [submission for submission in self.submissions if now < submission.attempt.start_by]
        return self.only([s.model_copy(update={"attempt": s.attempt.extended()}) for s in in_time])

    def only(self, submissions: list[Submission]) -> "Docket":
        return self.model_copy(update={"submissions": submissions})
