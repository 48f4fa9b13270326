"""One job after another, with checks, a flaky suite and merges, under `fanboard run` and a second runner."""

import asyncio
import json
import re
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bench.chaos.caller import RunStalled
from bench.chaos.record import LIVE_LEASE_SECONDS, Job, JobTask, Write
from bench.fork_server import ForkedChild
from bench.repository import git, start_empty
from fanboard.client import Client
from fanboard_domain.work.attempts import LAPSED

_TASKS, _SLOTS = 9, 2
_GIVE_UP_SECONDS = 300
# A request for work may still be granted this long after its runner was killed.
_IN_FLIGHT_SECONDS = 10
# It counts its own starts. Until its last planned one, what it writes fails the check or the suite.
_AGENT = """
echo >> "$JOB/$MODULE.starts"; printf %s "$FAULT" > "$MODULE.txt"
[ -e "$JOB/hurry" ] || sleep 4
[ "$(wc -l < "$JOB/$MODULE.starts")" -lt "$STARTS" ] || echo done > "$MODULE.txt"
"""
_CHECK = 'test -s "$MODULE.txt"'
_FAULTS = {"m0": "", "m4": "broken", "m8": ""}
# It is slow enough for batches to form, and flakes on its first run on one commit in four.
_SUITE = """
commit=$(git rev-parse HEAD); [ -e "$JOB/hurry" ] || sleep 3
case $commit in *[0-3]) ! mkdir "$JOB/flaked.$commit" 2>/dev/null || exit 1;; esac
! git grep -q broken && echo $commit >> "$JOB/passed"
"""
_OPTIONS = [
    "-j",
    str(_SLOTS),
    "--check",
    _CHECK,
    "--suite",
    _SUITE,
    "--merge-into",
    "agents",
    "--backoff",
    "0",
]
_OPTIONS += ["--lease-seconds", str(LIVE_LEASE_SECONDS), "--", "sh", "-c", _AGENT]
_LOADED = re.compile(r"Job ([0-9a-f-]{36}):")
_AS_LANDER = "Running the suite on the first"
_LOST = re.compile(r"^.* attempt \d+ (?:stopped|dropped).*$", re.MULTILINE)


@dataclass
class Jobs:
    """`env` is a user's. The runners' logs go to `folder`."""

    env: Mapping[str, str]
    folder: Path
    _runners: dict[str, ForkedChild] = field(default_factory=dict)
    _killed: set[ForkedChild] = field(default_factory=set)
    _kill_times: list[float] = field(default_factory=list)

    async def keep_running(self, write: Write, stop: asyncio.Event) -> None:
        while not stop.is_set():
            with tempfile.TemporaryDirectory(prefix="fanboard-job-") as folder:
                write(await self._run_job(Path(folder), stop))

    async def next_lander(self) -> ForkedChild:
        """The runner that is the next to start the suite on a batch."""
        seen = {runner: runner.output().count(_AS_LANDER) for runner in self._runners.values()}
        while True:
            await asyncio.sleep(0.1)
            for runner in self._runners.values():
                if runner.output().count(_AS_LANDER) > seen.get(runner, 0):
                    return runner

    def kill(self, runner: ForkedChild) -> bool:
        """It is started again a moment later. Says whether it was still running."""
        if is_running := runner.pid is not None:
            self._killed.add(runner)
            runner.kill()
            self._kill_times.append(time.time())
        return is_running

    async def _run_job(self, folder: Path, stop: asyncio.Event) -> Job:
        planned = {f"m{number}": 1 + (f"m{number}" in _FAULTS) for number in range(_TASKS)}
        repository, started = await asyncio.to_thread(_prepare, folder, planned), list[ForkedChild]()
        said: list[str] = []

        async def start(name: str, *arguments: str) -> None:
            if earlier := self._runners.get(name):
                said.append(earlier.output())
            command = [sys.executable, "-P", "-m", "fanboard", name, *arguments, *_OPTIONS]
            env = {**self.env, "JOB": str(folder)}
            started.append(
                runner := ForkedChild(name, command, self.folder / f"{name}.log", env, cwd=repository)
            )
            await asyncio.to_thread(runner.spawn)
            self._runners[name] = runner

        try:
            async with asyncio.timeout(_GIVE_UP_SECONDS):
                await start("run", str(folder / "tasks.jsonl"), "--json")
                while not (loaded := _LOADED.search(started[0].output())) and started[0].pid:  # noqa: ASYNC110
                    await asyncio.sleep(0.1)
                if not loaded:
                    raise RunStalled(started[0].failure("loaded no job").detail)
                again = {"run": ["--resume", loaded[1], "--json"], "runner": ["--group", loaded[1]]}
                await start("runner", *again["runner"])
                while (run := self._runners["run"]).pid or run in self._killed:
                    if stop.is_set():
                        (folder / "hurry").touch()
                    await asyncio.sleep(0.2)
                    for name, runner in list(self._runners.items()):
                        if runner in self._killed:
                            await start(name, *again[name])
                        elif name == "runner" and not runner.pid:
                            raise RunStalled(runner.failure("ended by itself").detail)
        except TimeoutError:
            raise RunStalled(self._runners["run"].failure("did not end").detail) from None
        finally:
            said += [runner.output() for runner in self._runners.values()]
            self._runners = {}
            for runner in started:
                runner.kill()
        # The report is the only text that it prints with a brace at the start of a line.
        if (start_of_report := run.output().find("\n{")) < 0:
            raise RunStalled(run.failure("printed no report").detail)
        tasks = json.JSONDecoder().raw_decode(run.output(), start_of_report + 1)[0]["tasks"]
        for task in tasks:
            task["killed"] = await asyncio.to_thread(self._attempts_killed, task["task_id"])
        job = await asyncio.to_thread(_outcome, folder, planned, run.exit_code, tasks)
        return job.model_copy(update={"lost": _LOST.findall("\n".join(said))})

    def _attempts_killed(self, task_id: str) -> int:
        """Those that were under way when a runner was killed, and lapsed."""
        with Client(self.env["FANBOARD_URL"], self.env["FANBOARD_API_KEY"]) as client:
            lapsed = [run for run in client.find_task(task_id).runs if run.outcome == LAPSED]
        return sum(
            any(
                -_IN_FLIGHT_SECONDS <= at - run.created_at.timestamp() <= run.seconds
                for at in self._kill_times
            )
            for run in lapsed
        )


def _prepare(folder: Path, planned: Mapping[str, int]) -> Path:
    variables = {
        name: {"MODULE": name, "STARTS": str(starts), "FAULT": _FAULTS.get(name, "")}
        for name, starts in planned.items()
    }
    lines = [
        json.dumps({"name": name, "goal": f"Write {name}.", "vars": variables[name], "max_attempts": 10})
        for name in planned
    ]
    (folder / "tasks.jsonl").write_text("\n".join(lines))
    (repository := folder / "repository").mkdir()
    start_empty(repository)
    return repository


def _outcome(
    folder: Path, planned: Mapping[str, int], exit_code: int | None, tasks: list[dict[str, str]]
) -> Job:
    def witnessed(task: dict[str, str]) -> JobTask:
        name = task["name"]
        starts = folder / f"{name}.starts"
        seen = {
            "planned": planned[name],
            "starts": starts.read_text().count("\n") if starts.exists() else 0,
            "landed": git(folder / "repository", "rev-list", "agents", "--", f"{name}.txt").split(),
        }
        return JobTask.model_validate({**task, **seen})

    passed = (folder / "passed").read_text().split() if (folder / "passed").exists() else []
    moves = git(folder / "repository", "reflog", "--format=%H", "agents").split()
    untested = [commit for commit in moves if commit not in passed]
    return Job(exit_code=exit_code, tasks=[witnessed(task) for task in tasks], untested=untested)
