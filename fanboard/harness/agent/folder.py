"""The folder that the user agreed to."""

import os
from pathlib import Path

from fanboard_domain.errors import Forbidden


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def holds(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.root)

    def find(self, name: str) -> Path:
        """Where `name` really leads, with every link followed. It need not exist yet."""
        path = Path(os.path.realpath(self.root / name))
        if not self.holds(path):
            raise Forbidden(f"{name} leads outside the working folder, {self.root}.")
        return path
