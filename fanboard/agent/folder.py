"""The folder that the user agreed to."""

import os
from pathlib import Path

from fanboard_domain.errors import Forbidden


class Folder:
    """This process finds it at `real`. The agent and its commands find it at `root`."""

    def __init__(self, real: Path, root: Path) -> None:
        self.real, self.root = real.resolve(), root

    def holds(self, real_path: Path) -> bool:
        return Path(os.path.realpath(real_path)).is_relative_to(self.real)

    def find(self, name: str) -> Path:
        """Where `name` leads for the agent, with every link followed. It need not exist yet."""
        given = Path(name)
        path = Path(
            os.path.realpath(
                self.real / (given.relative_to(self.root) if given.is_relative_to(self.root) else given)
            )
        )
        if not self.holds(path):
            raise Forbidden(f"{name} leads outside the working folder, {self.root}.")
        return self.root / path.relative_to(self.real)
