"""`fanboard run` with checks and merges, one job after another, as a user would type it."""

import asyncio
import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from bench.chaos.caller import RunStalled
from bench.chaos.record import LIVE_LEASE_SECONDS, Job, JobTask, Write
from bench.fork_server import ForkedChild

_TASKS, _SLOTS = 9, 3
_GIVE_UP_SECONDS = 300
# It counts its own starts. Until its last planned one it leaves its file empty, which fails the check.
_AGENT = """
echo >> "$JOB/$MODULE.starts"; : > "$MODULE.txt"
[ -e "$JOB/hurry" ] || sleep 4
[ "$(wc -l < "$JOB/$MODULE.starts")" -lt "$STARTS" ] || echo done > "$MODULE.txt"
"""
_CHECK = 'test -s "$MODULE.txt"'
_GIT = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgsign=false"]


async def keep_running_jobs(env: Mapping[str, str], log: Path, write: Write, stop: asyncio.Event) -> None:
    while not stop.is_set():
        with tempfile.TemporaryDirectory(prefix="fanboard-job-") as folder:
            write(await _run_job(Path(folder), env, log, stop))


async def _run_job(folder: Path, env: Mapping[str, str], log: Path, stop: asyncio.Event) -> Job:
    planned = {f"m{number}": 2 if number % 4 == 0 else 1 for number in range(_TASKS)}
    repository = await asyncio.to_thread(_prepare, folder, planned)
    options = ["-j", str(_SLOTS), "--check", _CHECK, "--merge-into", "agents", "--backoff", "0", "--json"]
    options += ["--lease-seconds", str(LIVE_LEASE_SECONDS)]
    command = [sys.executable, "-P", "-m", "fanboard", "run", str(folder / "tasks.jsonl"), *options]
    running = ForkedChild(
        "job", [*command, "--", "sh", "-c", _AGENT], log, {**env, "JOB": str(folder)}, cwd=repository
    )
    await asyncio.to_thread(running.spawn)
    try:
        async with asyncio.timeout(_GIVE_UP_SECONDS):
            while running.pid:
                if stop.is_set():
                    (folder / "hurry").touch()
                await asyncio.sleep(0.2)
    except TimeoutError:
        raise RunStalled(running.failure("did not end").detail) from None
    finally:
        running.kill()
    # The report is the only text that it prints with a brace at the start of a line.
    if (start := (said := running.output()).find("\n{")) < 0:
        raise RunStalled(running.failure("printed no report").detail)
    report, _ = json.JSONDecoder().raw_decode(said, start + 1)
    return await asyncio.to_thread(_outcome, folder, planned, running.exit_code, report["tasks"])


def _prepare(folder: Path, planned: Mapping[str, int]) -> Path:
    lines = [
        json.dumps({"name": name, "goal": f"Write {name}.", "vars": {"MODULE": name, "STARTS": str(starts)}})
        for name, starts in planned.items()
    ]
    (folder / "tasks.jsonl").write_text("\n".join(lines))
    _git(folder, "init", "repository")
    _git(folder / "repository", "commit", "--allow-empty", "--message", "Start")
    return folder / "repository"


def _outcome(
    folder: Path, planned: Mapping[str, int], exit_code: int | None, tasks: list[dict[str, str]]
) -> Job:
    def witnessed(task: dict[str, str]) -> JobTask:
        name = task["name"]
        starts = folder / f"{name}.starts"
        seen = {
            "planned": planned[name],
            "starts": starts.read_text().count("\n") if starts.exists() else 0,
            "landed": _git(folder / "repository", "rev-list", "agents", "--", f"{name}.txt").split(),
        }
        return JobTask.model_validate({**task, **seen})

    return Job(exit_code=exit_code, tasks=[witnessed(task) for task in tasks])


def _git(folder: Path, *arguments: str) -> str:
    return subprocess.run([*_GIT, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout
