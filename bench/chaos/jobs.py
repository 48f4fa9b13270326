"""`fanboard run` with checks, a flaky suite and merges, one job after another, as a user would type it."""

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
_GIT = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgsign=false"]


async def keep_running_jobs(env: Mapping[str, str], log: Path, write: Write, stop: asyncio.Event) -> None:
    while not stop.is_set():
        with tempfile.TemporaryDirectory(prefix="fanboard-job-") as folder:
            write(await _run_job(Path(folder), env, log, stop))


async def _run_job(folder: Path, env: Mapping[str, str], log: Path, stop: asyncio.Event) -> Job:
    planned = {f"m{number}": 1 + (f"m{number}" in _FAULTS) for number in range(_TASKS)}
    repository = await asyncio.to_thread(_prepare, folder, planned)
    options = ["-j", str(_SLOTS), "--check", _CHECK, "--merge-into", "agents", "--backoff", "0", "--json"]
    options += ["--suite", _SUITE, "--lease-seconds", str(LIVE_LEASE_SECONDS)]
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
    variables = {
        name: {"MODULE": name, "STARTS": str(starts), "FAULT": _FAULTS.get(name, "")}
        for name, starts in planned.items()
    }
    lines = [
        json.dumps({"name": name, "goal": f"Write {name}.", "vars": variables[name]}) for name in planned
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

    passed = (folder / "passed").read_text().split() if (folder / "passed").exists() else []
    moves = _git(folder / "repository", "reflog", "--format=%H", "agents").split()
    untested = [commit for commit in moves if commit not in passed]
    return Job(exit_code=exit_code, tasks=[witnessed(task) for task in tasks], untested=untested)


def _git(folder: Path, *arguments: str) -> str:
    return subprocess.run([*_GIT, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout
