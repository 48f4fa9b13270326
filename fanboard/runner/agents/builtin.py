"""The built-in agent, which runs in the runner's own process. Its tools run in the sandbox."""

import asyncio
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

from fanboard.agent.budget import Meter, OverBudget, Spent
from fanboard.agent.folder import Folder
from fanboard.agent.history import History
from fanboard.agent.judge import judge
from fanboard.agent.model import LoginRefused, Model, ModelAway, NoAnswer
from fanboard.agent.resources import CommandResult, Resources, User
from fanboard.agent.tools.tool import MAX_OUTPUT_CHARS
from fanboard.agent.worker import work
from fanboard.client import AsyncClient
from fanboard.runner.agents.agent import Brief, Report
from fanboard.runner.agents.role import refusing, role_for
from fanboard.runner.halt import Halt
from fanboard.runner.log import Log
from fanboard.runner.process.credentials import PROXIES
from fanboard.runner.process.program import Listener, Program
from fanboard.runner.process.sandbox import Sandbox
from fanboard.runner.process.view import View
from fanboard_domain.arguments import made_storable
from fanboard_domain.errors import Invalid, NotFound, TooLarge
from fanboard_domain.work.agents import Agent as Definition
from fanboard_domain.work.attempts import Ending
from fanboard_domain.work.subtasks import SubtaskStatus
from fanboard_secrets.tokens import Secrets

_FILE_SECONDS = 60
_NO_FILE = 3
_READ = f'[ -f "$1" ] || exit {_NO_FILE}; head -c "$3" -- "$1" > "$2"'
_WRITE = f'[ -f "$1" ] || [ ! -e "$1" ] || exit {_NO_FILE}; mkdir -p -- "${{1%/*}}" && cat -- "$2" > "$1"'


@dataclass(frozen=True, slots=True)
class Builtin:
    """`client` must outlast any outage. `is_strict` refuses a definition that it cannot apply in full."""

    client: AsyncClient
    model: Model
    meter: Meter
    user: User
    may_change: bool
    is_strict: bool = True
    is_builtin = True

    def require_able(self, definition: Definition | None) -> None:
        if definition and self.is_strict:
            with refusing("builtin", definition):
                role = role_for(definition, definition.tools, None, self.may_change)
                role.require_whole_tools()
                # A name such as `sonnet` must not pick a hosted provider.
                if role.model and "/" not in role.model:
                    raise Invalid(f"it needs a model written as provider/model, unlike {role.model!r}.")

    def resources(self, shell: "SandboxedShell") -> Resources:
        view = shell.view
        folder = Folder(view.folder / view.subfolder, shell.sandbox.top(view) / view.subfolder)
        return Resources(
            self.model, self.meter, folder, shell, self.user, shell.sandbox.secrets, not self.may_change
        )

    async def run(self, brief: Brief) -> Report:
        self.require_able(brief.work.agent)
        resources = self.resources(SandboxedShell(brief.sandbox, brief.view, brief.scratch, brief.variables))
        session = self.client.session(brief.assignment.session_id)
        history = await History.load(session, resources.secrets, brief.log.write)

        async def working() -> Report:
            status = await work(
                resources, session, brief.work, brief.prompt, history, brief.slots.standing_by
            )
            # It is still running if its word is only a report, on which a check or a landing follows.
            if status in (SubtaskStatus.RUNNING, SubtaskStatus.DONE):
                return Report(Ending.DONE, "It is done.")
            return Report(Ending.FAILED, f"It is {status}.", is_own_choice=True)

        try:
            return await _within(brief.seconds, working())
        finally:
            brief.log.spend(spent.usage if (spent := self.meter.of(session.id)).calls else None)

    async def judge(
        self, question: str, sandbox: Sandbox, view: View, seconds: float, log: Log | None
    ) -> Report:
        calls = list[Spent]()

        async def judging() -> Report:
            async with sandbox.scratch() as scratch:
                answer = await judge(
                    self.resources(SandboxedShell(sandbox, view, scratch, {})), question, calls.append
                )
            return Report(Ending.DONE, sandbox.secrets.mask_output(made_storable(answer)))

        try:
            report = await _within(seconds, judging())
        finally:
            usage = sum(calls, Spent()).usage if calls else None
            if log:
                log.spend(usage)
        return replace(report, usage=usage)


async def _within(seconds: float | None, run: Awaitable[Report]) -> Report:
    try:
        async with asyncio.timeout(seconds):
            return await run
    except TimeoutError:
        return Report(Ending.FAILED, f"It was stopped at its time limit, {seconds:g} s.")
    except (OverBudget, LoginRefused) as error:
        raise Halt(str(error)) from None
    except ModelAway as outage:
        return Report(Ending.POSTPONED, str(outage))
    except NoAnswer as error:
        return Report(Ending.FAILED, str(error), is_own_choice=True)


@dataclass(frozen=True, slots=True)
class SandboxedShell:
    """Files go through it too, so that the agent's tools see just what its commands do."""

    sandbox: Sandbox
    view: View
    scratch: Path
    variables: Mapping[str, str]

    async def run(self, arguments: Sequence[str], seconds: float) -> CommandResult:
        output = _BothEnds()
        program = Program(arguments, seconds, self.variables, one_stream=True)
        ran = await self.sandbox.run(program, self.view, PROXIES, self.scratch, output)
        return CommandResult(output.shown(self.sandbox.secrets), ran.status)

    async def read(self, file: Path, most_bytes: int) -> bytes:
        copy = self.scratch / uuid4().hex
        try:
            if not await self._on_file(_READ, file, copy, str(most_bytes + 1)):
                raise NotFound(f"There is no file {file}.")
            if copy.stat().st_size > most_bytes:
                raise TooLarge(f"{file} is over {most_bytes // 2**20} MB. Use search_files or a command.")
            return copy.read_bytes()
        finally:
            copy.unlink(missing_ok=True)

    async def write(self, file: Path, content: bytes) -> None:
        (copy := self.scratch / uuid4().hex).write_bytes(content)
        try:
            if not await self._on_file(_WRITE, file, copy):
                raise Invalid(f"{file} is not a regular file.")
        finally:
            copy.unlink(missing_ok=True)

    async def _on_file(self, script: str, *arguments: Path | str) -> bool:
        ran = await self.run(["sh", "-c", script, "sh", *map(str, arguments)], _FILE_SECONDS)
        if ran.status not in (0, _NO_FILE):
            raise Invalid(ran.output.strip() or f"{arguments[0]} could not be reached.")
        return ran.status == 0


class _BothEnds(Listener):
    """More of each than the model is shown, so that the cut falls in text whose secrets are gone."""

    def __init__(self) -> None:
        self._start, self._end, self._size = "", "", 0

    def hear(self, lines: str, *, is_error: bool) -> None:
        room = 2 * MAX_OUTPUT_CHARS - len(self._start)
        self._start += lines[:room]
        self._end = (self._end + lines[room:])[-2 * MAX_OUTPUT_CHARS :]
        self._size += len(lines)

    def shown(self, secrets: Secrets) -> str:
        text, half = secrets.mask(self._start + self._end), MAX_OUTPUT_CHARS // 2
        if len(text) <= MAX_OUTPUT_CHARS:
            return text
        return f"{text[:half]}\n[... {self._size - 2 * half} characters left out ...]\n{text[-half:]}"
