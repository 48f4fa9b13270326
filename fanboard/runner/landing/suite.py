"""Running `--suite`, the slow check that all tasks share."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from fanboard.runner.halt import Halt
from fanboard.runner.workspace.checking import check_commit
from fanboard.runner.workspace.clone import Clones
from fanboard_domain.work.attempts import CheckRun
from fanboard_domain.work.landing import Memory

# A run may take this many times as long as the last that passed, so that a change that hangs it is found.
_SLOWER = 10
_LEAST_SECONDS, _FIRST_SECONDS = 600, 24 * 3600


@dataclass(frozen=True, slots=True)
class Suite:
    command: str
    clones: Clones
    check_timeout: float | None
    say: Callable[[str], None]

    async def run(self, commit: str, tip: str, memory: Memory) -> CheckRun:
        usual = memory.suite_seconds
        seconds = max(
            self.check_timeout or _LEAST_SECONDS, _FIRST_SECONDS if usual is None else _SLOWER * usual
        )
        async with self.clones.one() as clone:
            return await check_commit(self.command, clone, commit, tip, seconds, {})

    async def confirmed_failure(self, commit: str, tip: str, memory: Memory) -> CheckRun | None:
        if (await self.run(commit, tip, memory)).passed:
            return None
        return None if (again := await self.run(commit, tip, memory)).passed else again

    async def require_green(
        self, tip: str, memory: Memory, report_flaky: Callable[[CheckRun], Awaitable[None]]
    ) -> CheckRun:
        """On the branch as it is. Raises `Halt` once a failure is confirmed."""
        self.say(f"Running the suite on {self.clones.branch} as it is, at {tip[:12]}.")
        failures = list[CheckRun]()
        while not (run := await self.run(tip, tip, memory)).passed:
            failures.append(run)
            if len(failures) > 1 + bool(memory.history.flakes):
                raise Halt(
                    f"The suite fails on {self.clones.branch} at {tip[:12]} with no task's change, so "
                    f"nothing could land. It {run.outcome}.\n$ {run.command}\n{run.output}"
                )
            self.say(f"The suite {run.outcome} there. It runs again, in case that was a flake.")
        if failures:
            await report_flaky(failures[0])
        return run
