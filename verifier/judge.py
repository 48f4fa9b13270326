"""The model's half of the gate. It fails closed: no well-formed, positive verdict means no admission."""

import logging
from collections.abc import Sequence

from fanboard_domain.verdicts import Candidate, Judgement, SummaryModel
from verifier import llm
from verifier.batches import judge_in_batches
from verifier.hearing import Hearing

_log = logging.getLogger(__name__)


def judge(model: SummaryModel, candidates: Sequence[Candidate], *, timeout: float) -> Judgement:
    """Judge notes of one board, within `timeout` seconds in all.

    Trouble with the model raises nothing: a note left without a verdict gets `VERIFIER_UNAVAILABLE`.
    """
    hearing = Hearing(model)
    try:
        llm.run(judge_in_batches(hearing, list(dict.fromkeys(candidates))), timeout=timeout)
    except llm.Outage as outage:
        hearing.outages.append(outage)
    if hearing.outages:
        _log.warning("Some notes got no verdict. %s", hearing.outages[0].detail)
    return hearing.judgement(candidates)


def warm_up(model: SummaryModel | None) -> None:
    """Do now what would slow the first verdict. A hosted model is not called."""
    llm.prepare(model)
