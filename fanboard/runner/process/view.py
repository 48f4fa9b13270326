"""A workspace, as the programs that run in it are to see it."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

_PATH = re.compile(r"""(?<![\w.~/-])/[^\s\0:;'"]{1,300}""")


@dataclass(frozen=True, slots=True)
class View:
    """A sandbox shows `folder` at `checkout`, so that editable installs and absolute paths lead to it."""

    folder: Path
    checkout: Path
    # Where programs start, below those two.
    subfolder: str = ""
    is_writable: bool = True
    # Folders to show within the workspace, by their paths there. What is written to them is thrown away.
    layers: Mapping[str, Path] = field(default_factory=dict)
    # Links, in the runner's folder, to what the workspace's git reads of the user's.
    borrowed: tuple[Path, ...] = ()
    read_only: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    # Files of settings, which are shown without their credentials.
    settings: tuple[Path, ...] = ()
    # What `--setup` wrote to the user's home. Only the run that `fills_home_layer` adds to it.
    home_layer: Path | None = None
    fills_home_layer: bool = False


def relocated(text: str, old: Path, new: Path) -> str:
    """With each path in or below `old` moved to `new`."""
    if old == new:
        return text
    spellings = {str(old), *(each for path in _PATH.findall(text) if (each := _spelling_of(old, path)))}
    either = "|".join(map(re.escape, sorted(spellings, reverse=True)))
    return re.sub(rf"(?<![\w.~-])(?:{either})(?![\w.~+-])", lambda _: str(new), text)


def _spelling_of(folder: Path, path: str) -> str | None:
    """The start of `path` that leads to `folder`, perhaps through a link."""
    starts = (*reversed(Path(path).parents), Path(path))
    return next((str(start) for start in starts if os.path.realpath(start) == str(folder)), None)
