"""Whether a task costs the same in a job of 200 as in one of 20,000.

    python -m bench.job_size

For each size it loads a job, has the real command land 40 of its tasks with an agent and a check that take no
time, and stops it. Then it times the report, and a first load and a refresh of the dashboard's view.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from uuid import UUID

import click

from bench.stack import Stack, own_postgres, own_redis, running
from fanboard.client import Client
from fanboard_domain.operations import DASHBOARD_WORK

_GIT = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgsign=false"]
_FANBOARD = [sys.executable, "-P", "-m", "fanboard"]
_LANDED = 40


def _megabytes_at_its_end(process: subprocess.Popen[str]) -> float:
    return os.wait4(process.pid, 0)[2].ru_maxrss / 1024


def _land_some(folder: Path, tasks: int, variables: dict[str, str]) -> tuple[str, str]:
    lines = (json.dumps({"name": f"t{n}", "goal": f"Write file {n}. " * 10}) for n in range(tasks))
    (folder / "tasks.jsonl").write_text("\n".join(lines))
    for command in ["init"], ["commit", "--allow-empty", "--message", "Start"]:
        subprocess.run([*_GIT, *command], cwd=folder, check=True, capture_output=True)
    options = ["-j6", "--merge-into=agents", "--check", 'test -e "$FANBOARD_TASK_NAME"']
    run = [*_FANBOARD, "run", "tasks.jsonl", *options, "--", "sh", "-c", 'touch "$FANBOARD_TASK_NAME"']
    began = time.perf_counter()
    process = subprocess.Popen(
        run, cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )
    assert process.stdout is not None
    group = process.stdout.readline().split()[1].rstrip(":")
    loaded, landings = time.perf_counter(), (line for line in process.stdout if "landed as" in line)
    for _ in range(_LANDED):
        next(landings)
    each = (time.perf_counter() - loaded) / _LANDED
    process.send_signal(signal.SIGINT)
    process.stdout.read()
    return (
        group,
        f"loaded in {loaded - began:.1f} s, {each:.2f} s a task, {_megabytes_at_its_end(process):.0f} MB",
    )


def _watch(stack: Stack, key: str, group: str) -> str:
    began = time.perf_counter()
    report = subprocess.Popen(
        [*_FANBOARD, "report", group], env=stack.client_env(key), stdout=subprocess.DEVNULL, text=True
    )
    megabytes = _megabytes_at_its_end(report)
    said = [f"report {time.perf_counter() - began:.1f} s and {megabytes:.0f} MB"]
    known = ""
    with Client(stack.url, key) as client:
        for label in "dashboard", "refresh":
            began = time.perf_counter()
            view = client.invoke(DASHBOARD_WORK, UUID(group), {"known": known})
            said.append(
                f"{label} {time.perf_counter() - began:.2f} s and {len(json.dumps(view)) / 1000:.0f} KB"
            )
            known = ".".join(each["digest"] for each in (*view["task_stretches"], *view["attempt_stretches"]))
    return ", ".join(said)


@click.command()
@click.option("--tasks", "sizes", default=[200, 20_000], multiple=True, show_default=True)
def main(sizes: tuple[int, ...]) -> None:
    with own_postgres() as postgres, own_redis() as redis, running(postgres.url, redis.url) as stack:
        for size in sizes:
            with tempfile.TemporaryDirectory(prefix="fanboard-bench-") as folder:
                key = stack.new_tenant().api_key
                group, landing = _land_some(Path(folder), size, stack.client_env(key))
                click.echo(f"{size:,} tasks: {landing}; {_watch(stack, key, group)}")


if __name__ == "__main__":
    main()
