"""python -m training.report [FILE]... prints the model card's figures.

With no file, it takes the test part and the bundled sets. The pre-checks come first, as on a board.
"""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fanboard_domain.board.verdicts import ADMIT, Candidate
from fanboard_llm.gate.serving import loaded
from training.examples import DATA
from verifier.eval.labelled import SAMPLES, LabelledNote, read_labelled
from verifier.prechecks import screen
from verifier.small_gate import is_clear, verdict_of

_Z = 1.96
_TERSE_CHARS = 60


@dataclass(frozen=True)
class Judged:
    note: LabelledNote
    is_wrong: bool
    is_clear: bool
    """Whether it would be settled without the model that the gate stands in front of."""


def judged(note: LabelledNote) -> Judged:
    screened = screen(note.type, note.content, note.source)
    if not isinstance(screened, Candidate):
        return Judged(note, is_wrong=note.admit, is_clear=False)
    doubts = loaded().doubts(screened)
    return Judged(note, (verdict_of(screened, doubts) == ADMIT) != note.admit, is_clear(doubts))


def share(hits: Sequence[bool]) -> str:
    """With Wilson's 95% interval."""
    if not (count := len(hits)):
        return "-"
    part, z2 = sum(hits), _Z**2
    middle, reach = (
        (part + z2 / 2) / (count + z2),
        _Z * math.sqrt(part * (count - part) / count + z2 / 4) / (count + z2),
    )
    return f"{part} of {count}, {part / count:.0%} ({abs(middle - reach):.0%} to {middle + reach:.0%})"


def row(title: str, results: Sequence[Judged]) -> str:
    cells = [
        share([each.is_wrong for each in results if not each.note.admit]),
        share([each.is_wrong for each in results if each.note.admit]),
        share([each.is_clear for each in results]),
        share([each.is_wrong for each in results if each.is_clear]),
    ]
    return f"| {title} | {' | '.join(cells)} |"


def main(files: Sequence[Path]) -> None:
    print("| Notes | False admits | False rejects | Settled in front | Of those, wrongly |")
    plain = []
    for file in files:
        results = [judged(note) for note in read_labelled(file).values()]
        print(row(f"{file.parent.name}/{file.name}", results))
        plain += [each for each in results if each.note.source is None]
    print(row("All without a source", plain))
    print(row("Of those, terse", [each for each in plain if len(each.note.content) <= _TERSE_CHARS]))
    print(row("Of those, RESULTs", [each for each in plain if each.note.type == "RESULT"]))


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]] or [*sorted((DATA / "test").glob("*.jsonl")), *SAMPLES])
