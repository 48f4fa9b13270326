"""What a research run has measured. Subtasks report numbers in the `metadata` of `worker_complete`."""

import math
from collections.abc import Mapping
from typing import Any, Self
from uuid import UUID

from pydantic import BaseModel

from fanboard_domain.errors import Invalid

HYPOTHESES_AT_ONCE = 2


class Research(BaseModel, frozen=True):
    baseline: float | None = None
    higher_is_better: bool = True
    best: float | None = None
    best_task_id: UUID | None = None

    def after(self, task_id: UUID, metadata: Mapping[str, Any]) -> Self:
        """The first baseline stands, so that a later subtask cannot make a gain by lowering it."""
        baseline, score = _number(metadata, "baseline"), _number(metadata, "score")
        if self.baseline is None:
            if baseline is None:
                if score is not None:
                    raise Invalid("This run has no baseline yet. Report metadata.baseline before any score.")
                return self
            direction = metadata.get("higher_is_better")
            if not isinstance(direction, bool):
                raise Invalid("With metadata.baseline, give metadata.higher_is_better as true or false.")
            started = self.model_copy(update={"baseline": baseline, "higher_is_better": direction})
            return started.after(task_id, metadata)
        if score is not None and (self.best is None or self._beats(score, self.best)):
            return self.model_copy(update={"best": score, "best_task_id": task_id})
        return self

    def shortfall(self, verified: Mapping[str, Any]) -> str | None:
        """Why the run cannot be satisfied, given its verifier's metadata."""
        report, confirmed = verified.get("report"), _number(verified, "score")
        if self.baseline is None:
            return "No baseline was measured. A subtask must report metadata.baseline and higher_is_better."
        if self.best is None or not self._beats(self.best, self.baseline):
            return f"No hypothesis has reported a metadata.score that beats the baseline, {self.baseline:g}."
        if confirmed is not None and not self._beats(confirmed, self.baseline):
            return (
                f"The verifier measured {confirmed:g}, which does not beat the baseline, {self.baseline:g}."
            )
        if not isinstance(report, str) or not report.strip():
            return "There is no report. The verifier must give its text as metadata.report."
        return None

    def _beats(self, score: float, other: float) -> bool:
        return score > other if self.higher_is_better else score < other


def _number(metadata: Mapping[str, Any], name: str) -> float | None:
    """Models often quote a number, so "0.93" reads as 0.93."""
    if (value := metadata.get(name)) is None:
        return None
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise Invalid(f"metadata.{name} must be a bare number, without a unit.")
    return number
