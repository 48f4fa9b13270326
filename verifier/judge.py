"""The model's half of the gate. It fails closed: no well-formed, positive verdict means no admission."""

import logging
from collections.abc import Callable, Sequence

from fanboard_domain.board.verdicts import SMALL_GATE, Candidate, Judgement, SummaryModel
from fanboard_llm import completions
from fanboard_llm.outages import Outage
from verifier.collector import VerdictCollector
from verifier.hosted.batches import SOUND_NOTE, judge_in_batches
from verifier.small_gate import judge_by_gate, settle_clear_cases

_log = logging.getLogger(__name__)

_LONGEST_WARM_UP_SECONDS = 1800


def judge(
    model: SummaryModel,
    candidates: Sequence[Candidate],
    *,
    timeout: float,
    next_turn: Callable[[], float] | None = None,
) -> Judgement:
    """Judge notes of one tenant, within `timeout` seconds in all.

    Before each call but the first, `next_turn` gives the seconds to wait for the provider.
    Trouble with the model raises nothing: a note left without a verdict gets `VERIFIER_UNAVAILABLE`.
    """
    collector = VerdictCollector(model, next_turn)
    try:
        completions.run(_judge(collector, list(dict.fromkeys(candidates))), timeout=timeout)
    except Outage as outage:
        collector.outages.append(outage)
    if collector.outages:
        _log.warning("Some notes got no verdict. %s", collector.outages[0].detail)
    return collector.judgement(candidates)


async def _judge(collector: VerdictCollector, candidates: Sequence[Candidate]) -> None:
    model = collector.model
    if model.has_gate_first:
        candidates = await settle_clear_cases(collector, candidates)
    if model.is_small_gate:
        await judge_by_gate(collector, candidates)
    else:
        await judge_in_batches(collector, candidates)


def warm_up(model: SummaryModel | None) -> None:
    """Do now what would slow the first verdict, or raise a `FanboardError` that says why there will be none.

    A hosted model is not called. The small gate is loaded, and stays so for as long as this process lives.
    """
    completions.prepare(model)
    if model is None:
        return
    if model.is_small_gate or model.has_gate_first:
        gate = VerdictCollector(SummaryModel(name=SMALL_GATE))
        completions.run(judge_by_gate(gate, [SOUND_NOTE]), timeout=_LONGEST_WARM_UP_SECONDS)
