"""A workspace, as the programs that run in it are to see it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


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
    if old == new or str(old) not in text:
        return text
    return re.sub(rf"(?<![\w.~-]){re.escape(str(old))}(?![\w.~+-])", lambda _: str(new), text)
