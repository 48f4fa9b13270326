"""Judging by a small model, which cannot write verdicts for a batch but can answer one narrow question."""

import math
from collections.abc import Mapping, Sequence

from fanboard_domain.board.verdicts import ADMIT, Candidate, Verdict
from fanboard_llm.outages import Outage
from verifier.collector import VerdictCollector
from verifier.local import questions
from verifier.local.questions import Question

_LIKELIEST_TOKENS = 20
_LEAST_ON_TOPIC = 0.2
"""With less probability than this on all the answers together, the model is not answering the question."""


async def judge_one_by_one(collector: VerdictCollector, candidates: Sequence[Candidate]) -> None:
    """Short notes go first, so that a deadline cuts off as few as it can."""
    for note in sorted(candidates, key=lambda note: len(note.evidence or "")):
        if verdict := await _verdict(collector, note):
            collector.verdicts[note] = verdict


async def rehearse(collector: VerdictCollector) -> None:
    """Have the model read the fixed part of every question."""
    for question in questions.ALL:
        await _ask(collector, question, ".")


def read_odds(question: Question, logprobs: Mapping[str, float]) -> Verdict | None:
    """The verdict that the first token's odds amount to, or None if they are no answer."""
    chances = dict.fromkeys(question.answers.values(), 0.0)
    for token, logprob in logprobs.items():
        start = token.strip().lower()
        for word, verdict in question.answers.items():
            if start and word.startswith(start):
                chances[verdict] += math.exp(logprob)
    if not sum(chances.values()) >= _LEAST_ON_TOPIC:  # Also true of NaN.
        return None
    to_beat = {fault: chances[fault] * math.exp(odds) for fault, odds in question.thresholds.items()}
    worst = max(to_beat, key=to_beat.__getitem__)
    return ADMIT if chances[ADMIT] > to_beat[worst] else worst


async def _verdict(collector: VerdictCollector, note: Candidate) -> Verdict | None:
    for question in questions.questions_for(note):
        logprobs = await _ask(collector, question, question.shown(note))
        verdict = read_odds(question, logprobs)
        if verdict is None:
            collector.outages.append(Outage(f"{collector.model.name} answered, but not with a verdict."))
        if verdict != ADMIT:
            return verdict
    return ADMIT


async def _ask(collector: VerdictCollector, question: Question, shown: str) -> Mapping[str, float]:
    reply = await collector.ask(
        question.messages(shown), max_tokens=1, logprobs=True, top_logprobs=_LIKELIEST_TOKENS
    )
    return reply.logprobs
