"""Claude Code or Codex, started by name, as a worker or as a mission's coordinator."""

import signal
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from fanboard.concurrency import uninterrupted
from fanboard.runner.agents import claude, codex
from fanboard.runner.agents.agent import Brief, Report
from fanboard.runner.agents.command import require_program, run_agent, session_variables
from fanboard.runner.agents.events import Reader
from fanboard.runner.agents.output import Output
from fanboard.runner.agents.role import Role, ToolEntry, refusing, role_for
from fanboard.runner.log import Log
from fanboard.runner.process.credentials import Grant
from fanboard.runner.process.program import Program
from fanboard.runner.process.sandbox import Sandbox
from fanboard.runner.process.scratch import write_private
from fanboard.runner.process.view import View
from fanboard_domain.work.agents import Agent as Definition

_COORDINATION_TOOLS = (ToolEntry("Skill"), ToolEntry("TodoWrite"))


class Kind(Protocol):
    """Each is a module of this package."""

    PROGRAM: str
    STOP_SIGNAL: signal.Signals
    # The tools with which it reads files.
    READING: tuple[ToolEntry, ...]

    def Events(self) -> Reader: ...  # noqa: N802  It is a class.

    def arguments(self, role: Role, home: Path) -> list[str]:
        """Those after the program. If it cannot play `role`, it raises `Invalid` with the reason."""

    def writes(self, role: Role) -> bool:
        """False if its workspace is to be read-only."""

    def grant(self, folder: Path) -> Grant: ...


_KINDS: dict[str, Kind] = {"claude": claude, "codex": codex}


@dataclass(frozen=True, slots=True)
class Named:
    """`model` is for work whose definition names none. `may_change` is `--yes`."""

    name: str
    model: str | None
    may_change: bool
    url: str
    folder: Path
    is_builtin = False

    @property
    def grant(self) -> Grant:
        return self._kind.grant(self.folder)

    def require_able(self, definition: Definition | None) -> None:
        with refusing(self.name, definition):
            self._kind.arguments(
                role_for(definition, definition.tools if definition else None, self.model, self.may_change),
                Path(),
            )
        require_program(self._kind.PROGRAM)

    async def run(self, brief: Brief) -> Report:
        with refusing(self.name, brief.work.agent):
            role = role_for(brief.work.agent, brief.work.host_tools, self.model, self.may_change)
            role = replace(role, is_sandboxed=brief.sandbox.bubblewrap is not None)
            program = self.program(role, brief.prompt, brief.scratch, session_variables(self.url, brief))
        view = replace(brief.view, is_writable=self._kind.writes(role))
        return await run_agent(
            replace(program, seconds=brief.seconds), view, self.grant, self.output(brief.log), brief
        )

    async def judge(
        self, question: str, sandbox: Sandbox, view: View, seconds: float, log: Log | None
    ) -> Report:
        role = Role(
            self._kind.READING, self.model, is_sandboxed=sandbox.bubblewrap is not None, is_judge=True
        )
        output = self.output(log)
        async with sandbox.scratch() as scratch:
            program = replace(self.program(role, question, scratch, {}), seconds=seconds)
            try:
                report = output.report(
                    await sandbox.run(program, view, self.grant, scratch, output), sandbox.secrets
                )
            finally:
                usage = await uninterrupted(output.usage())
        return replace(report, usage=usage)

    def coordinating(self, playbook: str, conversation: str | None, *, is_sandboxed: bool) -> Role:
        return Role(
            _COORDINATION_TOOLS,
            self.model,
            playbook=playbook,
            conversation=conversation,
            is_sandboxed=is_sandboxed,
        )

    def program(self, role: Role, prompt: str, scratch: Path, variables: dict[str, str]) -> Program:
        kind = self._kind
        arguments = [require_program(kind.PROGRAM), *kind.arguments(role, scratch)]
        return Program(
            arguments,
            None,
            variables,
            write_private(scratch / "prompt.md", prompt),
            stop_signal=kind.STOP_SIGNAL,
        )

    def output(self, log: Log | None) -> Output:
        return Output([self._kind.Events()], log, is_wrapped=False)

    @property
    def _kind(self) -> Kind:
        return _KINDS[self.name]
