"""Finding what mended a failure, and which landed task is the most like another."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from fanboard_domain.work.causes import Place

FIX_CHARS = 360

_LINES_COMPARED = 2000
_LINE_CHARS = 160
_GOAL_CHARS = 400
_LEAST_LIKENESS = 0.3
# A difference of so few lines is shown whole. A word is rare if no more lines have it.
_FEW_LINES, _RARE = 6, 3
_HUNK = re.compile(r"@@ -(\d{1,9})\S* \+(\d{1,9})")
_WORD = re.compile(r"[^\W\d_]{2,}|\d+")
_FILE = re.compile(r"diff --git .* \"?b/(.*?)\"?$")


@dataclass(frozen=True, slots=True)
class _Line:
    path: str
    sign: str
    text: str
    order: int = field(compare=False)
    # The numbers of the last lines read, of the file before the patch and after it.
    old: int = field(compare=False)
    new: int = field(compare=False)


def fix_between(failed_patch: str, landed_patch: str, trouble: str, place: Place | None = None) -> str | None:
    """How the change that landed differs from the one that failed, in the lines that bear most on `trouble`.

    Lines are compared as sets, since the two patches seldom have the same base.
    """
    if any(patch and "diff --git " not in patch for patch in (failed_patch, landed_patch)):
        return None  # It was too large to keep.
    tried, kept = (list(islice(_changed(patch), _LINES_COMPARED)) for patch in (failed_patch, landed_patch))
    failed, landed = (dict.fromkeys(line for line in each if line.text) for each in (tried, kept))
    undone = [_undone(line, len(failed_patch)) for line in failed if line not in landed]
    lines = undone + [line for line in landed if line not in failed]
    if (culprit := place and _line_at(place, tried, kept)) and culprit in lines and len(lines) > _FEW_LINES:
        lines = _around(culprit, lines, trouble)
    else:
        lines = _most_bearing_first(lines, trouble)
    chosen: list[_Line] = []
    for line in lines[: FIX_CHARS // 10]:
        if len(_as_diff([*chosen, line])) <= FIX_CHARS:
            chosen.append(line)
    return _as_diff(chosen) or None


def start_of(patch: str, chars: int) -> str:
    """The lines that it changes, without their context, as far as they fit."""
    shown, path = list[str](), None
    for line in (line for line in _changed(patch) if line.text):
        new = [f"@@ {line.path}"] * (line.path != path) + [line.sign + line.text]
        if (chars := chars - sum(len(each) + 1 for each in new)) < 0:
            break
        shown, path = shown + new, line.path
    return "\n".join(shown)


def most_similar(goal: str, others: Sequence[str]) -> int | None:
    """Its place in `others`: the first of equals, and None if none shares enough of its words."""
    own = _words(goal[:_GOAL_CHARS])
    theirs = (_words(other[:_GOAL_CHARS]) for other in others)
    likeness = [len(own & words) / (len(own | words) or 1) for words in theirs]
    return likeness.index(best) if (best := max(likeness, default=0)) >= _LEAST_LIKENESS else None


def _changed(patch: str) -> Iterator[_Line]:
    path, is_in_hunk, old, new = "", False, 0, 0
    for order, line in enumerate(patch.split("\n")):
        if named := _FILE.match(line):
            path, is_in_hunk = named[1][-_LINE_CHARS:], False
        elif hunk := _HUNK.match(line):
            is_in_hunk, old, new = True, max(int(hunk[1]) - 1, 0), max(int(hunk[2]) - 1, 0)
        elif is_in_hunk:
            old, new = old + line.startswith((" ", "-")), new + line.startswith((" ", "+"))
            if line.startswith(("+", "-")):
                yield _Line(path, line[0], _shortened(line[1:]), order, old, new)


def _shortened(text: str) -> str:
    """To whole words, since no one could find and erase half of a secret."""
    if len(text) > _LINE_CHARS:
        text = text[:_LINE_CHARS].rpartition(" ")[0] + " …"
    return " ".join(text.splitlines()).rstrip()


def _undone(line: _Line, earlier_by: int = 0) -> _Line:
    return replace(line, sign="-" if line.sign == "+" else "+", order=line.order - earlier_by)


def _line_at(place: Place, failed: list[_Line], landed: list[_Line]) -> _Line | None:
    """As a removed line. The failed change either wrote it, or left it for the landed one to remove."""
    above = [line for line in failed if _name_of(line) == place.file and line.new <= place.number]
    if written := next((line for line in above if line.sign == "+" and line.new == place.number), None):
        return _undone(written)
    shift = next((line.old - line.new for line in reversed(above) if line.new < place.number), 0)
    removed = (line for line in landed if line.sign == "-" and _name_of(line) == place.file)
    return next((line for line in removed if line.old == place.number + shift), None)


def _around(culprit: _Line, lines: list[_Line], trouble: str) -> list[_Line]:
    """The line at fault, the one most like it that took its place, and those that belong with the two."""
    counts, own = Counter(word for line in lines for word in _words(line.text)), _words(culprit.text)
    heir = max(
        (line for line in lines if line.sign == "+" and line.path == culprit.path),
        key=lambda line: (
            sum(1 / counts[word] for word in _words(line.text) & own),
            -abs(line.new - culprit.new),
        ),
        default=culprit,
    )
    rare = {word for word in own | _words(heir.text) | _words(trouble) if counts[word] <= _RARE}
    belonging = [line for line in lines if _words(line.text) & rare or abs(line.order - heir.order) == 1]
    ends = [lines[lines.index(line)] for line in (culprit, heir)]
    return list(dict.fromkeys([*ends, *_most_bearing_first(belonging, trouble)]))


def _name_of(line: _Line) -> str:
    return line.path.rpartition("/")[2]


def _most_bearing_first(lines: list[_Line], trouble: str) -> list[_Line]:
    """By the words that each shares with the trouble, or with the line most like it. Rare ones weigh most."""
    words, named = [_words(line.text) for line in lines], _words(trouble)
    counts = Counter(word for each in words for word in each)
    direct = [sum(1 / counts[word] for word in each & named) for each in words]
    nearby = words[direct.index(max(direct))] if any(direct) else set()
    scores = [
        2 * score + sum(1 / counts[word] for word in each & nearby - named)
        for score, each in zip(direct, words, strict=True)
    ]
    in_named_file = [_name_of(line) in trouble for line in lines]
    order = sorted(range(len(lines)), key=lambda at: (-scores[at], not in_named_file[at]))
    return [lines[at] for at in order]


def _as_diff(lines: list[_Line]) -> str:
    shown = []
    for path in dict.fromkeys(line.path for line in lines):
        own = sorted(
            (line for line in lines if line.path == path), key=lambda line: (line.sign == "+", line.order)
        )
        shown += [f"@@ {path}", *(line.sign + line.text for line in own)]
    return "\n".join(shown)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))
