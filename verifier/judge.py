"""The model's half of the gate. It fails closed: no well-formed, positive verdict means no admission."""

import logging
from collections.abc import Callable, Sequence

from fanboard_domain.board.verdicts import Candidate, Judgement, SummaryModel
from fanboard_llm import completions, local
from fanboard_llm.outages import Outage
from verifier.collector import VerdictCollector
from verifier.hosted.batches import judge_in_batches
from verifier.local.one_by_one import judge_one_by_one, rehearse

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
    method = judge_one_by_one if model.is_local else judge_in_batches
    try:
        completions.run(method(collector, list(dict.fromkeys(candidates))), timeout=timeout)
    except Outage as outage:
        collector.outages.append(outage)
    if collector.outages:
        _log.warning("Some notes got no verdict. %s", collector.outages[0].detail)
    return collector.judgement(candidates)


def warm_up(model: SummaryModel | None) -> None:
    """Do now what would slow the first verdict, or raise a `FanboardError` that says why there will be none.

    A hosted model is not called. A local one is loaded, and stays so for as long as this process lives.
    """
    completions.prepare(model)
    if model is not None and model.is_local:
        local.prepare(model.name, _log.info)
        completions.run(rehearse(VerdictCollector(model)), timeout=_LONGEST_WARM_UP_SECONDS)
