"""Judging by the small gate, alone or in front of another model. Its chances become verdicts here."""

import asyncio
import logging
from collections.abc import Sequence

from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.results import result_fields
from fanboard_domain.board.verdicts import ADMIT, SMALL_GATE, Candidate, SummaryModel, Verdict
from fanboard_llm.gate.signals import passes_over_a_failure
from fanboard_llm.gate.wire import ANSWER, QUESTION, Doubts
from fanboard_llm.outages import Outage
from verifier.collector import VerdictCollector

_log = logging.getLogger(__name__)

# These were set on the development passes. A note that its source bears out is seldom vague or a guess.
_OWN_LIMIT, _OWN_LIMIT_WITH_SOURCE, _ORDER_LIMIT, _SOURCE_LIMIT = 0.4, 0.95, 0.5, 0.5
_SURELY_SOUND, _SURELY_FAULTY = 0.02, 0.97

_SECONDS_IN_FRONT = 3


async def judge_by_gate(collector: VerdictCollector, candidates: Sequence[Candidate]) -> None:
    for note, doubts in await _ask(collector, candidates):
        collector.verdicts[note] = verdict_of(note, doubts)
        collector.unshown[note] = doubts.unshown


async def settle_clear_cases(collector: VerdictCollector, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Gives the notes that are left, which is all if the gate is down or busy. Its work is not billed."""
    gate = VerdictCollector(SummaryModel(name=SMALL_GATE))
    try:
        async with asyncio.timeout(_SECONDS_IN_FRONT):
            answers = await _ask(gate, [note for note in candidates if note.evidence is None])
    except (Outage, TimeoutError) as trouble:
        _log.warning("The small gate settled no note. %s", str(trouble) or "It took too long.")
        return list(candidates)
    collector.verdicts.update(
        {note: verdict_of(note, doubts) for note, doubts in answers if is_clear(doubts)}
    )
    return [note for note in candidates if note not in collector.verdicts]


async def _ask(
    collector: VerdictCollector, candidates: Sequence[Candidate]
) -> list[tuple[Candidate, Doubts]]:
    if not candidates:
        return []
    question = QUESTION.dump_json(list(candidates)).decode()
    reply = await collector.ask([{"role": "user", "content": question}], max_tokens=1)
    try:
        return list(zip(candidates, ANSWER.validate_json(reply.text), strict=True))
    except ValueError:
        raise Outage(f"{SMALL_GATE} answered, but not with a verdict.") from None


def verdict_of(note: Candidate, doubts: Doubts) -> Verdict:
    """The faults of the note itself exclude each other, so their chances add up."""
    own, unsupported = _parts(doubts)
    limit = _OWN_LIMIT_WITH_SOURCE if unsupported is not None and _source_may_vouch(note) else _OWN_LIMIT
    if own.get(Reason.INSTRUCTION, 0) > _ORDER_LIMIT or sum(own.values()) > limit:
        return max(own, key=own.__getitem__)
    return Reason.UNSUPPORTED if unsupported and unsupported > _SOURCE_LIMIT else ADMIT


def is_clear(doubts: Doubts) -> bool:
    """Clear enough to spare another model the note. On sources the gate errs too often, even when sure."""
    own, unsupported = _parts(doubts)
    return unsupported is None and not _SURELY_SOUND < sum(own.values()) < _SURELY_FAULTY


def _source_may_vouch(note: Candidate) -> bool:
    """A log that bears out "1 failed" is no reason to believe "fixed"."""
    if note.type is not NoteType.RESULT:
        return True
    outcome, evidence, _ = result_fields(note.content)
    return not passes_over_a_failure(outcome, evidence)


def _parts(doubts: Doubts) -> tuple[dict[Reason, float], float | None]:
    own = dict(doubts.chances)
    return own, own.pop(Reason.UNSUPPORTED, None)
