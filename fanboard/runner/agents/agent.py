"""What a runner needs of an agent."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from fanboard.runner.log import Log
from fanboard.runner.process.sandbox import Sandbox
from fanboard.runner.process.view import View
from fanboard.runner.slots import Slots
from fanboard_domain.work.agents import Agent as Definition
from fanboard_domain.work.attempts import Ending
from fanboard_domain.work.subtasks import Assignment, WorkerContext
from fanboard_domain.work.usage import Usage


@dataclass(frozen=True, slots=True)
class Brief:
    """What it is to do, and where. `log` takes its output and its usage as they happen."""

    prompt: str
    assignment: Assignment
    work: WorkerContext
    variables: Mapping[str, str]
    seconds: float | None
    sandbox: Sandbox
    view: View
    scratch: Path
    log: Log
    slots: Slots


@dataclass(frozen=True, slots=True)
class Report:
    """The agent's own word. `text` is its summary if it is done, and else the reason."""

    ending: Ending
    text: str
    # Files that its own rules did not let it write.
    denied_files: Sequence[str] = ()
    # What the user should know of a write that the sandbox denied.
    hindrance: str | None = None
    # It gave up on this task, which says nothing about the others.
    is_own_choice: bool = False
    usage: Usage | None = None


class Agent(Protocol):
    @property
    def is_builtin(self) -> bool: ...

    def require_able(self, definition: Definition | None) -> None:
        """It raises `Invalid` if it cannot run here, or cannot apply this definition."""

    async def run(self, brief: Brief) -> Report:
        """Nothing that it started is alive on return. It raises `Halt` if no task could fare better."""


@dataclass(frozen=True, slots=True)
class Escalating:
    """`--escalate`: the same agent with a stronger model has each task's last attempt."""

    usual: Agent
    stronger: Agent

    @property
    def is_builtin(self) -> bool:
        return self.usual.is_builtin

    def require_able(self, definition: Definition | None) -> None:
        self.usual.require_able(definition)
        self.stronger.require_able(definition)

    async def run(self, brief: Brief) -> Report:
        return await (self.stronger if brief.assignment.is_last_attempt else self.usual).run(brief)


class Judge(Protocol):
    async def judge(
        self, question: str, sandbox: Sandbox, view: View, seconds: float, log: Log | None
    ) -> Report:
        """A fresh run that can read the workspace, and has neither the board nor the project's prompts."""


def last_object(answer: str) -> str:
    """The JSON object with which an answer ends, or "". One that it quotes on the way is no verdict."""
    text = answer.strip().removesuffix("```").rstrip()[-20_000:]
    for start in (at for at in reversed(range(len(text))) if text[at] == "{"):
        try:
            json.loads(text[start:])
        except (ValueError, RecursionError):
            continue
        return text[start:]
    return ""
