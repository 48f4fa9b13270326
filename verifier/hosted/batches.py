"""Judging by a model that can take many notes in one call."""

import asyncio
import math
from collections.abc import Iterable, Sequence

from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.verdicts import Candidate
from fanboard_llm.completions import Outage, PromptRefused
from verifier.collector import VerdictCollector
from verifier.hosted import prompt

MAX_BATCH = 24
_TOKENS_TO_THINK = 2048
_TOKENS_A_VERDICT = 16


async def judge_in_batches(collector: VerdictCollector, candidates: Sequence[Candidate]) -> None:
    """Every re-asking is of fewer notes, so n notes cost 2n - 1 calls at the very worst."""
    alone = [[note] for note in candidates if note.evidence is not None]
    together = [note for note in candidates if note.evidence is None]
    await _ask_all(collector, alone + _split(together, math.ceil(len(together) / MAX_BATCH)))


def _split(notes: Sequence[Candidate], parts: int) -> list[list[Candidate]]:
    return [list(notes[start::parts]) for start in range(parts)]


async def _ask_all(collector: VerdictCollector, batches: Iterable[Sequence[Candidate]]) -> None:
    await asyncio.gather(*(_ask(collector, batch) for batch in batches if batch))


async def _ask(collector: VerdictCollector, batch: Sequence[Candidate]) -> None:
    notes = prompt.with_ids(batch)
    try:
        reply = await collector.ask(
            prompt.messages(notes), max_tokens=_TOKENS_TO_THINK + _TOKENS_A_VERDICT * len(batch)
        )
    except Outage as outage:
        # One note can spoil a prompt. But more calls are the last thing that a struggling provider needs.
        if isinstance(outage, PromptRefused) and len(batch) > 1:
            await _ask_all(collector, _split(batch, 2))
        else:
            collector.outages.append(outage)
        return
    verdicts = prompt.read_answer(reply.text, notes) if reply.finished else None
    if verdicts is None and len(batch) == 1:
        collector.outages.append(
            Outage(f"{collector.model.name} answered, but not with a well-formed verdict.")
        )
    elif verdicts is None:
        await _ask_all(collector, _split(batch, 2))
    elif orders := {note: verdict for note, verdict in verdicts.items() if verdict is Reason.INSTRUCTION}:
        # A note that gives orders may have been obeyed, so its neighbours are judged again without it.
        collector.verdicts.update(orders)
        await _ask_all(collector, [[note for note in batch if note not in orders]])
    else:
        collector.verdicts.update(verdicts)
