"""What all the agents of one process share."""

from dataclasses import dataclass
from typing import Protocol

from fanboard.harness.agent.budget import Meter
from fanboard.harness.agent.folder import Folder
from fanboard.harness.agent.model import Model


class User(Protocol):
    """Both methods are given agents' text, and must show it as text."""

    def tell(self, label: str, text: str) -> None: ...

    async def ask(self, label: str, question: str) -> str | None:
        """None if no one answers."""


@dataclass(frozen=True, slots=True)
class Resources:
    model: Model
    meter: Meter
    folder: Folder
    user: User
    read_only: bool = False
