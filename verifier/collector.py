"""The state of one `judge` call. It fills as answers arrive, so a timeout loses only what was still open."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.verdicts import Candidate, Judgement, SummaryModel, Usage, Verdict
from fanboard_llm import completions
from fanboard_llm.gate.support import missing_words
from fanboard_llm.gate.terms import claimed
from fanboard_llm.outages import Outage, RateLimited
from fanboard_llm.providers import Message, for_judging

MOST_QUOTES = 3


@dataclass
class VerdictCollector:
    model: SummaryModel
    next_turn: Callable[[], float] | None = None
    verdicts: dict[Candidate, Verdict] = field(default_factory=dict)
    unshown: dict[Candidate, list[str]] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    outages: list[Outage] = field(default_factory=list)
    _one_turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def ask(self, messages: Sequence[Message], *, max_tokens: int) -> completions.Completion:
        if self.usage.calls and self.next_turn:
            async with self._one_turn:
                await asyncio.sleep(await asyncio.to_thread(self.next_turn))
        self.usage.calls += 1
        options = for_judging(self.model)
        reply = await completions.acomplete(self.model, messages, max_tokens=max_tokens, **options)
        self.usage.prompt_tokens += reply.usage.prompt_tokens
        self.usage.completion_tokens += reply.usage.completion_tokens
        self.usage.cost += reply.usage.cost
        return reply

    def judgement(self, candidates: Sequence[Candidate]) -> Judgement:
        waits = [outage.retry_after for outage in self.outages if outage.retry_after is not None]
        return Judgement(
            verdicts=[self.verdicts.get(note, Reason.VERIFIER_UNAVAILABLE) for note in candidates],
            usage=replace(self.usage),
            retry_after=max(waits, default=None),
            outage=self.outages[0].detail if self.outages else None,
            rate_limited=any(isinstance(outage, RateLimited) for outage in self.outages),
            unshown={
                note: self._unshown(note)
                for note in candidates
                if self.verdicts.get(note) is Reason.UNSUPPORTED
            },
        )

    def _unshown(self, note: Candidate) -> list[str]:
        """A hosted model gives only a code, so this looks for names and numbers that the evidence lacks."""
        said, _ = claimed(note.type, note.content)
        words = self.unshown.get(note) or missing_words(said, note.evidence or "")
        return list(dict.fromkeys(words))[:MOST_QUOTES]
