"""Batches of several boards, which share one task and one commit."""

from typing import Generic, Self, TypeVar
from uuid import UUID

from fanboard_domain.board.shares import ShareBatch
from fanboard_domain.messages import Batch, Message, Mutation

B = TypeVar("B", Batch, ShareBatch)


class Bundle(Message, Generic[B]):
    """One batch for each board, all of one tenant and from one API."""

    batches: list[B]
    # It holds renewals or claims, which wait for no other work.
    is_urgent: bool = False

    @property
    def tenant_id(self) -> UUID:
        return self.batches[0].tenant_id

    @property
    def reply_to(self) -> str:
        return self.batches[0].reply_to

    @property
    def mutations(self) -> list[Mutation]:
        return [mutation for batch in self.batches for mutation in batch.mutations]

    def halves(self) -> list[Self]:
        if middle := len(self.batches) // 2:
            return [self.only(self.batches[:middle]), self.only(self.batches[middle:])]
        return [self.only([half]) for half in self.batches[0].halves()]

    def only(self, batches: list[B]) -> Self:
        return self.model_copy(update={"batches": batches})
