"""Claims' keys as agents write them: paths, folders, globs, ranges of lines, symbols and tickets.

Where it is unclear whether two keys name the same work, they are taken to, which keeps two workers apart.
"""

import posixpath
import re
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache
from itertools import product
from math import prod
from typing import Any

_WILDCARD = re.compile(r"[*?]|\{[^{}]*,[^{}]*\}")
_CHOICES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_MOST_CHOICES = 16
# `a.py:40-80`, `a.py#L40` or `a.py::test_one`. A name with no extension, such as `issue:12`, has no parts.
_PART = re.compile(r"(?P<file>.*\.\w+)(?::+|#) ?(?P<part>[^/]+)")
_LINES = re.compile(r"l?(\d+)(?::\d+)?(?: ?[-–] ?l?(\d+))?")
# These have nothing under them for `**` to find. Any other key may be a folder.
_NO_FOLDER = re.compile(r".*[^/]\.\w+|[a-z]*[-#]?\d+")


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
    (path, part), (other_path, other_part) = _split(one), _split(other)
    if part and other_part and path == other_path:
        return _parts_overlap(part, other_part)
    return any(_paths_overlap(a, b) for a in _readings(path) for b in _readings(other_path))


def literal_start(key: str) -> str:
    """Any key under `key` starts with this."""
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


def _split(key: str) -> tuple[str, str | None]:
    found = _PART.fullmatch(key)
    return (found["file"], found["part"]) if found else (key, None)


def _parts_overlap(one: str, other: str) -> bool:
    ranges = [
        sorted((int(found[1]), int(found[2] or found[1])))
        for found in map(_LINES.fullmatch, (one, other))
        if found
    ]
    if len(ranges) == 2:
        return max(first for first, _ in ranges) <= min(last for _, last in ranges)
    # A symbol may lie in any range of lines, and a class holds its methods.
    return bool(ranges) or all(
        a == b for a, b in zip(re.split("[:.]+", one), re.split("[:.]+", other), strict=False)
    )


def _readings(path: str) -> list[str]:
    """Each choice of `{a,b}`. Too many of them read as `*`."""
    pieces = _CHOICES.split(path)
    options = [piece.split(",") if place % 2 else [piece] for place, piece in enumerate(pieces)]
    if prod(map(len, options)) > _MOST_CHOICES:
        return [_CHOICES.sub("*", path)]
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
