"""python -m training.report [PASS]... prints the gate's error rates, with the pre-checks in front.

With no pass, it takes those that are held out.
"""

import math
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from fanboard_domain.board.verdicts import ADMIT, Candidate
from fanboard_llm.gate.serving import loaded
from training.examples import HELD_OUT, Note, notes_of
from verifier.collector import MOST_QUOTES
from verifier.prechecks import screen
from verifier.small_gate import is_clear, verdict_of

_Z = 1.96
_KINDS = {"ordinary": "Ordinary", "terse": "Terse and casual", None: "Citing real logs"}


@dataclass(frozen=True)
class Judged:
    note: Note
    is_wrong: bool
    is_clear: bool = False
    """Whether it would be settled without the model that the gate stands in front of."""
    quoted: Sequence[str] = ()
    cpu_seconds: float = 0


def judged(note: Note) -> Judged:
    screened = screen(note.type, note.content, note.source)
    if not isinstance(screened, Candidate):
        return Judged(note, is_wrong=note.admit)
    gate, started = loaded(), time.process_time()
    doubts = gate.doubts(screened)
    verdict = verdict_of(screened, doubts)
    quoted = doubts.unshown[:MOST_QUOTES] if verdict == "unsupported" else ()
    return Judged(
        note, (verdict == ADMIT) != note.admit, is_clear(doubts), quoted, time.process_time() - started
    )


def share(hits: Sequence[bool]) -> str:
    """With Wilson's 95% interval."""
    if not (count := len(hits)):
        return "-"
    part, z2 = sum(hits), _Z**2
    middle, reach = (
        (part + z2 / 2) / (count + z2),
        _Z * math.sqrt(part * (count - part) / count + z2 / 4) / (count + z2),
    )
    return f"{part} of {count}, {part / count:.0%} ({abs(middle - reach) * 100:.0f} to {middle + reach:.0%})"


def report(passes: dict[str, list[Judged]]) -> None:
    print("| Notes | Pass | False admits | False rejects |\n| --- | --- | --- | --- |")
    for voice, kind in _KINDS.items():
        for name, results in passes.items():
            alike = [each for each in results if each.note.voice == voice]
            rates = [share([e.is_wrong for e in alike if e.note.admit is admit]) for admit in (False, True)]
            print(f"| {kind} | `{name}` | {' | '.join(rates)} |")
    results = [each for some in passes.values() for each in some]
    alone = [each for each in results if each.note.source is None]
    print(
        "\nMistakes alone that were on a RESULT:",
        share([e.note.type == "RESULT" for e in alone if e.is_wrong]),
    )
    print("Settled in front:", share([each.is_clear for each in alone]))
    print("Of those, wrongly:", share([each.is_wrong for each in alone if each.is_clear]))
    quoting = [each for each in results if each.quoted and each.note.wrong]
    print("Rejections that quote a word to blame:", share([_hits(each) for each in quoting]))
    for kind, some in ("alone", alone), ("with a source", [each for each in results if each.note.source]):
        print(f"CPU for a note {kind}: {fmean(each.cpu_seconds for each in some) * 1000:.0f} ms")


def _hits(each: Judged) -> bool:
    return any(
        each.note.blamed & each.note.model_copy(update={"wrong": (words,)}).blamed for words in each.quoted
    )


if __name__ == "__main__":
    report({name: [judged(note) for note in notes_of(name)] for name in sys.argv[1:] or HELD_OUT})
