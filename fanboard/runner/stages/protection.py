"""`--protect`: the paths that no attempt may change."""

import posixpath
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from wcmatch import glob

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX


def protected(paths: Iterable[str], patterns: Sequence[str], subfolder: str = "") -> list[str]:
    """Those of `paths`, which start at the repository's top, that a pattern covers.

    A folder covers all that is in it, and a pattern with no slash counts at any depth. In doubt a path is
    protected: a pattern is tried from the top, and from the `subfolder` in which the user typed it.
    """
    globs = [each for pattern in patterns for each in _readings(pattern.strip().rstrip("/"), subfolder)]
    return [
        path
        for path in paths
        if any(
            glob.globmatch(str(each), globs, flags=_FLAGS) for each in (path, *PurePosixPath(path).parents)
        )
    ]


def _readings(pattern: str, subfolder: str) -> list[str]:
    if "/" not in pattern and pattern != ".":
        return [f"**/{pattern}"]
    return [posixpath.normpath(start + pattern.lstrip("/")) for start in ("", glob.escape(subfolder))]
