"""How a local tool is declared, and what it has to work with."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from fanboard.agent.model_calls import ModelCaller
from fanboard.agent.resources import Resources
from fanboard.client import AsyncSession
from fanboard_domain.errors import Invalid
from fanboard_domain.schemas import inline_schema
from fanboard_domain.sessions.toolsets import Tool

A = TypeVar("A", bound=BaseModel)
C = TypeVar("C", contravariant=True)

MAX_OUTPUT_CHARS = 12_000


@dataclass(frozen=True, slots=True)
class FileContext:
    """All that the tools for files need."""

    resources: Resources


@dataclass(frozen=True, slots=True)
class AgentContext(FileContext):
    """One agent's place. `others` are the sessions, besides its own, whose events it may search."""

    session: AsyncSession
    label: str
    model_caller: ModelCaller
    others: Callable[[], Iterable[AsyncSession]] = tuple


@dataclass(frozen=True)
class LocalTool(Generic[C, A]):
    """One that is not `repeatable` is not run again if the process died while it may have been running."""

    name: str
    arguments: type[A]
    run: Callable[[C, A], Awaitable[str]]
    description: str
    repeatable: bool = True

    @cached_property
    def declared(self) -> Tool:
        return Tool(name=self.name, description=self.description, parameters=inline_schema(self.arguments))

    async def call(self, agent: C, arguments: dict[str, Any]) -> str:
        try:
            return await self.run(agent, self.arguments.model_validate(arguments))
        except ValidationError as error:
            raise Invalid.from_validation(error) from None
        except (OSError, UnicodeError) as error:
            raise Invalid(str(error)) from None
