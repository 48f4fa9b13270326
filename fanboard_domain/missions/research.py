"""What a research run has measured. Tasks report numbers in the `metadata` of `worker_complete`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self
from uuid import UUID

from fanboard_domain.errors import Invalid
from fanboard_domain.models import BaseModel

HYPOTHESES_AT_ONCE = 2

Metadata = Mapping[str, Any]


class Research(BaseModel, frozen=True):
    baseline: float | None = None
    higher_is_better: bool = True
    best: float | None = None
    best_task_id: UUID | None = None

    @classmethod
    def of(cls, reports: Sequence[tuple[UUID, Metadata]]) -> Self:
        """`reports` are oldest first. The first baseline stands, so no one makes a gain by lowering it."""
        first = next((report for _, report in reports if _number(report, "baseline") is not None), None)
        if first is None:
            return cls()
        higher = first["higher_is_better"]
        scores = {task: score for task, report in reports if (score := _number(report, "score")) is not None}
        best = (max if higher else min)(scores, key=scores.__getitem__) if scores else None
        return cls(
            baseline=_number(first, "baseline"),
            higher_is_better=higher,
            best=scores[best] if best else None,
            best_task_id=best,
        )

    def shortfall(self, verified: Metadata) -> str | None:
        """Why the run cannot be satisfied, given its verifier's metadata."""
        report, confirmed = verified.get("report"), _number(verified, "score")
        if self.baseline is None:
            return "No baseline was measured. A task must report metadata.baseline and higher_is_better."
        if self.best is None or not self._beats(self.best, self.baseline):
            return f"No hypothesis has reported a metadata.score that beats the baseline, {self.baseline:g}."
        if confirmed is not None and not self._beats(confirmed, self.baseline):
            return f"The verifier measured {confirmed:g}, which is no gain over {self.baseline:g}."
        if not isinstance(report, str) or not report.strip():
            return "There is no report. The verifier must give its text as metadata.report."
        return None

    def _beats(self, score: float, other: float) -> bool:
        return score > other if self.higher_is_better else score < other


def check_measurements(metadata: Metadata) -> None:
    """Refuse a report that cannot be read, while its writer can still mend it."""
    _number(metadata, "score")
    if _number(metadata, "baseline") is not None and not isinstance(metadata.get("higher_is_better"), bool):
        raise Invalid("With metadata.baseline, give metadata.higher_is_better as true or false.")


def _number(metadata: Metadata, name: str) -> float | None:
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
