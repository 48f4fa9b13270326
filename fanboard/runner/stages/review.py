"""`--review`: a second agent reads the goal and the diff, and not the author's account of them."""

from dataclasses import replace
from typing import Literal

from pydantic import ValidationError

from fanboard.runner import prompt
from fanboard.runner.agents.agent import last_object
from fanboard.runner.stages.doubt import doubted
from fanboard.runner.stages.stage import Attempt, Outcome
from fanboard.runner.workspace.change import Change
from fanboard_domain.arguments import Text
from fanboard_domain.board.evidence import excerpt
from fanboard_domain.models import BaseModel
from fanboard_domain.work.attempts import Doubt, Ending

_REASON_CHARS = 3000


class Verdict(BaseModel):
    verdict: Literal["approve", "reject"]
    reason: Text = ""


async def review(attempt: Attempt, change: Change) -> Change | Outcome:
    candidate, clone, sandbox = change.candidate, attempt.clone, attempt.site.sandbox
    if attempt.reviewer is None or change.is_trusted or candidate is None:
        return change
    diff = await clone.repository.git(
        "diff-tree", "--patch", "--stat", "-M", candidate.base, candidate.commit
    )
    question = prompt.review_prompt(await attempt.context(), sandbox.secrets.mask(diff), candidate.base)
    await clone.check_out(candidate.commit)
    view = replace(await clone.view(), is_writable=False)
    attempt.log.start_next_run("The review:")
    report = await attempt.reviewer.judge(question, sandbox, view, attempt.check_seconds, attempt.log)
    if report.ending is not Ending.DONE:
        return Outcome(report.ending, f"The review did not finish. {report.text}", keeps_change=True)
    try:
        said = Verdict.model_validate_json(last_object(report.text))
    except ValidationError:
        text = f"The review gave no verdict, so there is no approval. It said: {excerpt(report.text)}"
        return Outcome(Ending.FAILED, text, keeps_change=True)
    if said.verdict == "approve":
        return change
    reason = excerpt(said.reason.strip() or "It gave no reason.", _REASON_CHARS)
    return await doubted(attempt, change, [Doubt(text=f"The reviewer sent it back: {reason}")])
