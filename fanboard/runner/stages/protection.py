"""Which paths an attempt may change: not those of `--protect`, and only those of its task's `paths`."""

import posixpath
from collections.abc import Iterable, Sequence

from wcmatch import glob

from fanboard.runner.doubts import is_test

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX


def protected(paths: Iterable[str], patterns: Sequence[str], subfolder: str = "") -> list[str]:
    """Those of `paths`, which start at the repository's top, that a pattern covers.

    A folder covers all that is in it, and a pattern with no slash counts at any depth. In doubt a path is
    protected: a pattern is tried from the top, and from the `subfolder` in which the user typed it.
    """
    globs = [each for pattern in patterns for each in _readings(pattern.strip().rstrip("/"), subfolder)]
    return _covered(paths, globs)


def outside(paths: Sequence[str], patterns: Sequence[str], subfolder: str) -> list[str]:
    """In doubt a path is not allowed: a plain name counts only at the top, or in the `subfolder`."""
    anchored = (
        f"/{each}" if not glob.is_magic(each, flags=_FLAGS) and each[:1] != "/" else each for each in patterns
    )
    allowed = set(protected(paths, list(anchored), subfolder))
    return [path for path in paths if path not in allowed]


def names_it(patterns: Sequence[str], path: str, subfolder: str) -> bool:
    """Whether a pattern is about this test or file of settings. `**` and `*.py` only happen to cover one."""

    def is_about_it(pattern: str) -> bool:
        sample = pattern.replace("*", "x").rstrip("/")
        is_plain = posixpath.basename(sample) == posixpath.basename(path)
        return is_plain or is_test(sample) or is_test(f"{sample}/x.py")

    return any(is_about_it(pattern) and not outside([path], [pattern], subfolder) for pattern in patterns)


def _covered(paths: Iterable[str], globs: list[str]) -> list[str]:
    matches = glob.compile([*globs, *(f"{each}/**" for each in globs if each != ".")], flags=_FLAGS).match
    return [path for path in paths if "." in globs or matches(path)]


def _readings(pattern: str, subfolder: str) -> list[str]:
    if "/" not in pattern and pattern != ".":
        return [f"**/{pattern}"]
    return [posixpath.normpath(start + pattern.lstrip("/")) for start in ("", glob.escape(subfolder))]
