"""A batch's place in the line. Its notes may go in several calls, each with notes of other batches."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from uuid import UUID

import fanboard_tracing as tracing
from fanboard_domain.board.verdicts import Candidate, Usage, Verdict


@dataclass(eq=False)
class Ticket:
    """Times are on the monotonic clock. It is `done` when none of its notes waits or is at the model."""

    tenant_id: UUID
    start_by: float
    give_up_at: float
    open_notes: int
    spans: Sequence[object] = field(default_factory=tracing.in_hand)
    done: threading.Event = field(default_factory=threading.Event)

    verdicts: dict[Candidate, Verdict] = field(default_factory=dict)
    unshown: dict[Candidate, list[str]] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    # The mutations whose callers have hung up.
    gone: set[UUID] = field(default_factory=set)
    # The longest of its calls, or None if it had none.
    seconds: float | None = None
    retry_after: float | None = None
    outage: str | None = None

    def close_note(self) -> None:
        self.open_notes -= 1
        if not self.open_notes:
            self.done.set()


@dataclass(eq=False, slots=True)
class WaitingNote:
    ticket: Ticket
    mutation_id: UUID
    note: Candidate
    refusals: int = 0


def shares_of(usage: Usage, sizes: Sequence[int]) -> list[Usage]:
    """In proportion to `sizes`, and adding up to the whole."""
    bounds = [0, *(size / sum(sizes) for size in accumulate(sizes))]

    def share(start: float, end: float) -> Usage:
        counts = usage.calls, usage.prompt_tokens, usage.completion_tokens
        calls, read, written = (round(count * end) - round(count * start) for count in counts)
        return Usage(calls, read, written, usage.cost * (end - start))

    return [share(start, end) for start, end in pairwise(bounds)]
