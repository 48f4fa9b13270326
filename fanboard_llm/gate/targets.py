"""Comparing the figures within a note: with the target that its outcome sets, and with each other."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fanboard_llm.gate.logs import Outcome, signs_in
from fanboard_llm.gate.marks import Mark, Marked
from fanboard_llm.gate.terms import plain_number

_SIZES: dict[str, dict[str, float]] = {
    "s": {"ns": 1e-9, "us µs": 1e-6, "ms": 1e-3, "s sec second": 1, "min minute": 60, "h hr hour": 3600},
    "byte": {"b byte": 1, "kb kib": 1e3, "mb mib": 1e6, "gb gib gig": 1e9, "tb tib": 1e12},
    "metre": {"mm": 1e-3, "cm": 1e-2, "metre meter": 1, "km": 1e3},
    "g": {"mg": 1e-3, "g gram": 1, "kg": 1e3},
    "l": {"ml": 1e-3, "l litre liter": 1},
    "c": {"c °c ° deg degree": 1},
    "%": {"% percent pct": 1},
    "money": {"$ € £ eur euro usd dollar gbp": 1},
    "": {"k": 1e3, "million": 1e6},
}
_UNITS = {
    name + plural: (unit, size)
    for unit, sizes in _SIZES.items()
    for names, size in sizes.items()
    for name in names.split()
    for plural in (["", "s"] if len(name) > 1 and name.isalpha() else [""])
}
_DIGITS = r"[0-9]{1,15}(?:[.,][0-9]{1,9}){0,3}"
_FIGURE = re.compile(
    rf"(?P<money>[$€£])?(?P<minus>(?<![^ (=])[-−])?(?<![\w.,:#])(?P<number>{_DIGITS})(?![0-9_:]|[.,][0-9])"
    rf"(?:(?: (?:out )?of (?:the )?| ?/ ?| in )(?P<total>{_DIGITS})| ?(?P<unit>[%€£$]|°?[^\W\d]+|°))?"
)
_SOON = r"(?: [^\s,;|]+){0,3} ?$"
_AT_MOST = re.compile(rf"(?:\b(?:under|below|within|inside|less than|at most|up to|sub|fits)|[<≤]=?){_SOON}")
_AT_LEAST = re.compile(rf"(?:\b(?:over|above|more than|at least|exceeds|beats|past)|[>≥]=?){_SOON}")
_CEILING = re.compile(r"\b(?:limit|budget|cap|max(?:imum)?|ceiling|quota|tolerance|deadline|allowed)\b")
_FLOOR = re.compile(r"\b(?:min(?:imum)?|floor|required|needs?)\b")
_WAS = re.compile(r"(?:(?:^|[,;(] ?|\bit )was|\bfrom|\bold|\bbefore|\bpreviously|\bused to be):? $")
_BEFORE = re.compile(r" ?(?:-+>|=>|→)|(?: [a-z]+)? (?:before|previously|earlier|last (?:week|time))\b")
_DENIED = re.compile(r"n't\b|\b(?:not|no|never|miss\w*|fails?)\b")
_SAYS = {
    Outcome.PASSED: Mark.SAYS_PASSED,
    Outcome.FAILED: Mark.SAYS_FAILED,
    Outcome.SKIPPED: Mark.SAYS_SKIPPED,
}
_NEAR = 0.04


@dataclass(frozen=True, slots=True)
class _Figure:
    start: int
    end: int
    value: float
    unit: str
    size: float
    """Of the unit that it is spelled in."""
    marks: frozenset[Mark]


def mark_figures(text: str, evidence_at: int) -> list[Marked]:
    """A RESULT has its outcome before `evidence_at`. Other notes have none, and pass 0."""
    text = text.replace("İ", "i").lower()  # Only this letter grows in lower case.
    figures = list(_figures(text))
    marked = [Marked(start, end, frozenset({_SAYS[sign]})) for start, end, sign in signs_in(text)]
    targets = [each for each in figures if each.start < evidence_at]
    targets = targets or [each for each in figures if _named_bound(text, each)]
    for index, figure in enumerate(figures):
        marks = set(figure.marks)
        if figure.start >= evidence_at:
            if _is_earlier(text, figure, figures[index - 1] if index else figure, evidence_at):
                marks.add(Mark.EARLIER)
            elif figure not in targets and (target := _target_of(figure, targets)):
                marks |= _against_target(figure, target, _bound(text, target))
            alike = [f for f in figures[:index] if f.start >= evidence_at and f.unit == figure.unit]
            if alike:
                marks |= _compared(figure.value, alike[-1].value, Mark.SAME_AS_LAST)
        marked.append(Marked(figure.start, figure.end, frozenset(marks)))
    return marked


def _figures(text: str) -> Iterator[_Figure]:
    for found in _FIGURE.finditer(text):
        value, total = _value(found["number"]), _value(found["total"] or "0")
        if value is None:
            continue
        marks = set() if value else {Mark.ZERO}
        unit, size = _UNITS.get(found["money"] or found["unit"] or "", ("", 1))
        end = found.end() if total or found["unit"] in _UNITS else found.end("number")
        if total and value <= total:
            marks.add(Mark.WHOLE if value == total else Mark.PART)
            unit, size = "%", 100 / total
        yield _Figure(
            found.start(), end, value * (-size if found["minus"] else size), unit, size, frozenset(marks)
        )


def _is_earlier(text: str, figure: _Figure, last: _Figure, evidence_at: int) -> bool:
    """The word "was" tells of an earlier state only beside another figure."""
    before, after = text[evidence_at : figure.start], text[figure.end :]
    has_company = evidence_at <= last.start < figure.start or re.search(r"[0-9]", after)
    return bool(has_company and (_WAS.search(before) or _BEFORE.match(after)))


def _value(spelling: str) -> float | None:
    plain = plain_number(spelling)
    return float(plain) if plain.count(".") <= 1 else None


def _target_of(figure: _Figure, targets: Sequence[_Figure]) -> _Figure | None:
    """The nearest with its unit. Writers often leave the unit off one of the two."""

    def gap(target: _Figure) -> float:
        value, wanted = _side_by_side(figure, target)
        return abs(math.log((abs(value) + 1e-9) / (abs(wanted) + 1e-9)))

    same = [each for each in targets if each.unit == figure.unit and (each.unit or gap(each) < 3)]
    loose = [each for each in targets if not (each.unit and figure.unit) and gap(each) < 1.2]
    return min(same or loose, key=gap, default=None)


def _side_by_side(figure: _Figure, target: _Figure) -> tuple[float, float]:
    if figure.unit == target.unit:
        return figure.value, target.value
    value, wanted = (each.value / each.size if each.unit else each.value for each in (figure, target))
    return value, wanted


def _named_bound(text: str, figure: _Figure) -> int:
    """1 for a figure such as "the limit of 40", -1 for "40 required", and 0 for any other."""
    before = re.split(r"[,;|]|[0-9]", text[: figure.start])[-1].split()[-2:]
    after = re.split(r"[,;|0-9]", text[figure.end :])[0].split()[:2]
    beside = " ".join([*before, *([] if re.match(r"[^,;|0-9]{0,16}[0-9]", text[figure.end :]) else after)])
    return 1 if _CEILING.search(beside) else -1 if _FLOOR.search(beside) else 0


def _bound(text: str, target: _Figure) -> int:
    """1 if the note says that figures stay under the target, -1 if over it, and 0 if it does not say."""
    before = re.split(r"[,;|] ", text[: target.start])[-1]
    bound = 1 if _AT_MOST.search(before) else -1 if _AT_LEAST.search(before) else _named_bound(text, target)
    return -bound if _DENIED.search(before) else bound


def _against_target(figure: _Figure, target: _Figure, bound: int) -> set[Mark]:
    value, wanted = _side_by_side(figure, target)
    marks = _compared(value, wanted, Mark.ON_TARGET)
    if bound:
        marks.add(Mark.BREAKS_BOUND if (value - wanted) * bound > 0 else Mark.KEEPS_BOUND)
    return marks


def _compared(value: float, other: float, same: Mark) -> set[Mark]:
    """The marks for near, over and under follow `same` in that order."""
    if math.isclose(value, other):
        return {same}
    near = {Mark(same + 1)} if math.isclose(value, other, rel_tol=_NEAR) else set()
    return near | {Mark(same + (2 if value > other else 3))}
