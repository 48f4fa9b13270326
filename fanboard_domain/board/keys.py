"""Claims' keys as agents write them: paths, folders, globs, ranges of lines, symbols and tickets.

Where it is unclear whether two keys name the same work, they are taken to, which keeps two workers apart.
"""

import posixpath
import re
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from itertools import product
from math import prod
from typing import Any

# The store cannot find such a claim by its prefix, so it loads them all. It has a wildcard, a list or a part
# of a file.
NOT_A_PLAIN_PATH = r"[*?{:#,]|lines? ?\d"

_WILDCARD = re.compile(r"[*?]|\{[^{}]*,[^{}]*\}")
_CHOICES = re.compile(r"\{([^{}]*,[^{}]*)\}")
# Choices times folders. It bounds the cost of comparing two keys, which is done under the board's lock.
_MOST_NAMES = 64
# `a.py:40-80`, `a.py#L40`, `a.py (lines 40-80)`, `a.py::test_one` or `Makefile:4`. `issue:12` has no parts.
_PART = re.compile(r"(?P<file>.*?(?:\.\w+|[a-z]file))(?:(?::+|#) ?|,? (?=\(?lines? ?\d))(?P<part>[^/]+)")
_LINES = re.compile(r"(?:lines? ?|l)?(\d+)(?::\d+)?(?: ?(?:[-–]|\.\.|to) ?l?(\d+)(?::\d+)?)?")
_COMMA = re.compile(" ?, ?")
_PATH = re.compile(r"[^ {}]*(?:/|\.[a-z])[^ {}]*")
# These have nothing under them for `**` to find. Any other key may be a folder.
_NO_FOLDER = re.compile(r".*[^/]\.\w+|[a-z]*[-#]?\d+")


@lru_cache(8192)
def clean_key(typed: str) -> str:
    """`./Src//a.py`, `src\\a.py` and `src/b/../a.py` are one file."""
    key = unicodedata.normalize("NFC", " ".join(typed.split()).casefold()).strip("`'\"").replace("\\", "/")
    if not key:
        return ""
    path = posixpath.normpath(re.sub("/+", "/", key))
    return "/" if path in (".", "/") else path + "/" * key.endswith("/")


def keys_overlap(one: str, other: str) -> bool:
    """A key covers itself and what is under it. `/` alone covers everything."""
    if one == other or "/" in (one, other):
        return True
    start, other_start = literal_start(one), literal_start(other)
    if not (start.startswith(other_start) or other_start.startswith(start)):
        return False
    return any(_items_overlap(a, b) for a in _items(one) for b in _items(other))


@lru_cache(8192)
def literal_start(key: str) -> str:
    """Any key under `key` starts with this."""
    if len(_items(key)) > 1:
        return ""
    return _WILDCARD.split(_split(key)[0], maxsplit=1)[0].rstrip("/")


def folders_over(key: str) -> set[str]:
    """Every key without a wildcard that is `key`'s path or a folder over it."""
    path = _split(key)[0].rstrip("/") + "/"
    folders = {path[:end] for end, character in enumerate(path) if character == "/"}
    return {"/"} | folders | {f"{folder}/" for folder in folders}


def with_relative_keys(arguments: dict[str, Any], *folders: str) -> dict[str, Any]:
    """`share_note`'s arguments, with each key that lies in a working folder made relative to it."""
    notes = arguments.get("notes")
    if not isinstance(notes, list):
        return arguments
    return arguments | {"notes": [_relative(note, folders) for note in notes]}


def _relative(note: Any, folders: Sequence[str]) -> Any:
    if not (isinstance(note, dict) and isinstance(key := note.get("key"), str)):
        return note
    path = posixpath.normpath(key.strip().strip("`'\"").replace("\\", "/"))
    for folder in (posixpath.normpath(folder) for folder in folders if folder):
        if f"{path}/".startswith(f"{folder}/"):
            return note | {"key": path[len(folder) + 1 :] or "/"}
    return note


def _items(key: str) -> list[str]:
    """`a.py, b.py` holds both. Unless each item looks like a path, the commas are plain text."""
    items = _COMMA.split(key)
    return (
        [clean_key(item) for item in items] if len(items) > 1 and all(map(_PATH.fullmatch, items)) else [key]
    )


def _items_overlap(one: str, other: str) -> bool:
    (path, part), (other_path, other_part) = _split(one), _split(other)
    if part and other_part and path == other_path:
        return _parts_overlap(part, other_part)
    return any(_paths_overlap(a, b) for a in _readings(path) for b in _readings(other_path))


@lru_cache(8192)
def _split(key: str) -> tuple[str, str | None]:
    found = _PART.fullmatch(key)
    return (found["file"], found["part"]) if found else (key, None)


def _parts_overlap(one: str, other: str) -> bool:
    ranges, other_ranges = _ranges(one), _ranges(other)
    if ranges and other_ranges:
        return any(a.start < b.stop and b.start < a.stop for a in ranges for b in other_ranges)
    if ranges or other_ranges:
        return True  # A symbol may lie in any range of lines.
    # A class holds its methods.
    return all(a == b for a, b in zip(re.split("[:.]+", one), re.split("[:.]+", other), strict=False))


def _ranges(part: str) -> list[range]:
    """Of `40-80` or `40-80,95`. A symbol has none."""
    ranges = []
    for piece in _COMMA.split(part.strip("()")):
        if not (found := _LINES.fullmatch(piece)):
            return []
        first, last = sorted((int(found[1]), int(found[2] or found[1])))
        ranges.append(range(first, last + 1))
    return ranges


def _readings(path: str) -> list[str]:
    """Each choice of `{a,b}`. With too many, the key holds all that starts as it does."""
    pieces = _CHOICES.split(path)
    options = [piece.split(",") if place % 2 else [piece] for place, piece in enumerate(pieces)]
    if len(pieces) > 1 and prod(map(len, options)) * (path.count("/") + 1) > _MOST_NAMES:
        return [f"{pieces[0]}*"]
    return ["".join(chosen) for chosen in product(*options)]


def _paths_overlap(one: str, other: str) -> bool:
    a, b = one.rstrip("/").split("/"), other.rstrip("/").split("/")

    @cache
    def meet(i: int, j: int) -> bool:
        if i == len(a):
            return _may_hold(one, b, j)
        if j == len(b):
            return _may_hold(other, a, i)
        if "**" in (a[i], b[j]):
            return meet(i + 1, j) or meet(i, j + 1)
        return _names_overlap(a[i], b[j]) and meet(i + 1, j + 1)

    return meet(0, 0)


def _may_hold(path: str, segments: list[str], matched: int) -> bool:
    """Whether what is left of another key can lie under `path`."""
    rest = segments[matched:]
    return "**" not in rest or set(rest) == {"**"} or not _NO_FOLDER.fullmatch(path)


def _names_overlap(a: str, b: str) -> bool:
    """Whether some name fits both patterns. Brackets are plain text, as in `app/[id]/page.tsx`."""
    if not ("*" in a or "*" in b):
        return len(a) == len(b) and all(map(_fit, a, b))
    if "*" in a and "*" in b:
        starts, ends = (
            zip(x.split("*")[0], y.split("*")[0], strict=False) for x, y in ((a, b), (a[::-1], b[::-1]))
        )
        return all(_fit(x, y) for x, y in (*starts, *ends))
    pattern, name = (a, b) if "*" in a else (b, a)
    return fnmatchcase(name, pattern.replace("[", "[[]")) or "?" in name


def _fit(a: str, b: str) -> bool:
    return a == b or "?" in (a, b)
