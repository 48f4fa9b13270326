"""The state of one `judge` call. It fills as answers arrive, so a timeout loses only what was still open."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.verdicts import Candidate, Judgement, SummaryModel, Usage, Verdict
from fanboard_llm import completions
from fanboard_llm.outages import Outage
from fanboard_llm.providers import Message, for_judging


@dataclass
class VerdictCollector:
    model: SummaryModel
    verdicts: dict[Candidate, Verdict] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    outages: list[Outage] = field(default_factory=list)

    async def ask(
        self, messages: Sequence[Message], *, max_tokens: int, **options: Any
    ) -> completions.Completion:
        self.usage.calls += 1
        options = for_judging(self.model) | options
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
        )
