"""Judging a verifier subtask's evidence against its mission's rubric."""

from fanboard_domain.board.verdicts import SummaryModel, Usage
from fanboard_domain.missions.judging import INSTRUCTIONS, question_on, read_evaluation
from fanboard_domain.missions.missions import Case, Evaluation
from fanboard_llm import completions
from fanboard_llm.providers import for_judging
from verifier.hosted.prompt import unwrapped


def judge_round(model: SummaryModel, case: Case, *, timeout: float) -> tuple[Evaluation | None, Usage]:
    """None for an answer that is cut off or malformed. Raises `Outage` if there is no answer."""
    messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": question_on(case)}]
    reply = completions.complete(model, messages, timeout=timeout, max_tokens=4000, **for_judging(model))
    return read_evaluation(unwrapped(reply.text)) if reply.finished else None, reply.usage
