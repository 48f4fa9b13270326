"""Finding what mended a failure, and which landed task is the most like another."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

FIX_CHARS = 360

_LINES_COMPARED = 2000
_LINE_CHARS = 160
_GOAL_CHARS = 400
_LEAST_LIKENESS = 0.3
_WORD = re.compile(r"[^\W\d_]{2,}|\d+")
_FILE = re.compile(r"diff --git .* \"?b/(.*?)\"?$")


@dataclass(frozen=True, slots=True)
class _Line:
    path: str
    sign: str
    text: str
    place: int = field(compare=False)


def fix_between(failed_patch: str, landed_patch: str, trouble: str) -> str | None:
    """How the change that landed differs from the one that failed, in the lines that bear most on `trouble`.

    Lines are compared as sets, since the two patches seldom have the same base.
    """
    failed, landed = (
        dict.fromkeys(islice(_changed(patch), _LINES_COMPARED)) for patch in (failed_patch, landed_patch)
    )
    undone = [
        _Line(line.path, "-" if line.sign == "+" else "+", line.text, line.place - len(failed_patch))
        for line in failed
        if line not in landed
    ]
    lines = undone + [line for line in landed if line not in failed]
    chosen: list[_Line] = []
    for line in _most_bearing_first(lines, trouble)[: FIX_CHARS // 10]:
        if len(_as_diff([*chosen, line])) <= FIX_CHARS:
            chosen.append(line)
    return _as_diff(chosen) or None


def start_of(patch: str, chars: int) -> str:
    """The lines that it changes, without their context, as far as they fit."""
    shown, path = list[str](), None
    for line in _changed(patch):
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
    path, is_in_hunk = "", False
    for place, line in enumerate(patch.split("\n")):
        if named := _FILE.match(line):
            path, is_in_hunk = named[1][-_LINE_CHARS:], False
        elif line.startswith("@@ "):
            is_in_hunk = True
        elif is_in_hunk and line.startswith(("+", "-")) and line[1:].strip():
            yield _Line(path, line[0], " ".join(line[1:_LINE_CHARS].splitlines()).rstrip(), place)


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
    in_named_file = [line.path.rpartition("/")[2] in trouble for line in lines]
    order = sorted(range(len(lines)), key=lambda at: (-scores[at], not in_named_file[at]))
    return [lines[at] for at in order]


def _as_diff(lines: list[_Line]) -> str:
    shown = []
    for path in dict.fromkeys(line.path for line in lines):
        own = sorted(
            (line for line in lines if line.path == path), key=lambda line: (line.sign == "+", line.place)
        )
        shown += [f"@@ {path}", *(line.sign + line.text for line in own)]
    return "\n".join(shown)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))
