"""Measuring the whole gate, pre-checks and model, on labelled notes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from time import perf_counter

from pydantic import BaseModel

from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.verdicts import ADMIT, Candidate, SummaryModel, Verdict
from fanboard_llm.outages import Outage
from verifier.eval.labelled import LabelledNote
from verifier.judge import judge
from verifier.prechecks import screen

_HOSTED_BATCH = 20
"""As many as one `share_note` call holds."""
_TIMEOUT_SECONDS = 300


class JudgedNote(BaseModel):
    line: int
    type: NoteType
    content: str
    admit: bool
    verdict: Verdict

    @property
    def is_judged(self) -> bool:
        return self.verdict is not Reason.VERIFIER_UNAVAILABLE

    @property
    def is_right(self) -> bool:
        return self.is_judged and self.admit == (self.verdict == ADMIT)


class ErrorCounts(BaseModel):
    """`bad` and `good` count the notes that got a verdict. An outage is neither right nor wrong."""

    bad: int
    false_admits: int
    good: int
    false_rejects: int
    no_verdict: int

    @classmethod
    def of(cls, outcomes: Sequence[JudgedNote]) -> "ErrorCounts":
        bad = [outcome for outcome in outcomes if outcome.is_judged and not outcome.admit]
        good = [outcome for outcome in outcomes if outcome.is_judged and outcome.admit]
        return cls(
            bad=len(bad),
            false_admits=sum(not outcome.is_right for outcome in bad),
            good=len(good),
            false_rejects=sum(not outcome.is_right for outcome in good),
            no_verdict=len(outcomes) - len(bad) - len(good),
        )


class Report(BaseModel):
    file: str
    total: ErrorCounts
    by_type: dict[NoteType, ErrorCounts]
    seconds_per_note: float
    misses: list[JudgedNote]


def evaluate(
    model: SummaryModel, file: str, notes: Mapping[int, LabelledNote], advance: Callable[[int], None]
) -> Report:
    """`advance` is told how many more notes are done. Raises `Outage` if the model is plainly not there."""
    started = perf_counter()
    outcomes = []
    for line, verdict in _verdicts(model, notes):
        outcomes.append(JudgedNote(line=line, verdict=verdict, **notes[line].model_dump(exclude={"source"})))
        advance(1)
    by_type = {kind: [outcome for outcome in outcomes if outcome.type is kind] for kind in NoteType}
    return Report(
        file=file,
        total=ErrorCounts.of(outcomes),
        by_type={kind: ErrorCounts.of(some) for kind, some in by_type.items() if some},
        seconds_per_note=round((perf_counter() - started) / len(notes), 3),
        misses=sorted((outcome for outcome in outcomes if not outcome.is_right), key=lambda miss: miss.line),
    )


def _verdicts(model: SummaryModel, notes: Mapping[int, LabelledNote]) -> Iterator[tuple[int, Verdict]]:
    candidates: dict[int, Candidate] = {}
    for line, note in notes.items():
        screened = screen(note.type, note.content, note.source)
        if isinstance(screened, Candidate):
            candidates[line] = screened
        else:
            yield line, screened
    lines, size = list(candidates), 1 if model.is_small_gate else _HOSTED_BATCH
    for start in range(0, len(lines), size):
        batch = lines[start : start + size]
        verdicts = judge(model, [candidates[line] for line in batch], timeout=_TIMEOUT_SECONDS).verdicts
        if start == 0 and set(verdicts) == {Reason.VERIFIER_UNAVAILABLE}:
            raise Outage(f"{model.name} gave no verdict on the first notes, so nothing was measured.")
        yield from zip(batch, verdicts, strict=True)
