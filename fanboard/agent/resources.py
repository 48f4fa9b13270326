"""What the built-in agent works with. Whoever starts it supplies these."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from fanboard.agent.budget import Meter
from fanboard.agent.folder import Folder
from fanboard.agent.model import Model
from fanboard_secrets.tokens import Secrets


class User(Protocol):
    """Both methods are given agents' text, and must show it as text."""

    def tell(self, label: str, text: str) -> None: ...

    async def ask(self, label: str, question: str) -> str | None:
        """None if no one answers."""


@dataclass(frozen=True, slots=True)
class CommandResult:
    """`status` is None if time ran out."""

    output: str
    status: int | None


class Shell(Protocol):
    """The agent's only way to run a program, or to read or write a file's content."""

    async def run(self, arguments: Sequence[str], seconds: float) -> CommandResult: ...

    async def read(self, file: Path, most_bytes: int) -> bytes: ...

    async def write(self, file: Path, content: bytes) -> None: ...


@dataclass(frozen=True, slots=True)
class Resources:
    model: Model
    meter: Meter
    folder: Folder
    shell: Shell
    user: User
    secrets: Secrets
    read_only: bool = False
