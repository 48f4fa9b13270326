"""Whether a task costs the same in a job of 200 as in one of 20,000.

    python -m bench.job_size

For each size it loads a job, has the real command land 40 of its tasks with an agent and a check that take no
time, and stops it. Then it times the report, and a first load and a refresh of the dashboard's view.
Last it writes the rest of the night into the database, an attempt for each task, and times the views again.
"""

import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from uuid import UUID

import click
from sqlalchemy import text

from bench.repository import start_empty
from bench.stack import Stack, own_postgres, own_redis, running
from fanboard.client import Client
from fanboard_domain.operations import DASHBOARD_REVIEW, DASHBOARD_WORK, Operation

_FANBOARD = [sys.executable, "-P", "-m", "fanboard"]
_LANDED = 40
_LOADS = 21
# Of every 20 tasks one fails, for one of seven causes, one is doubted, and the rest are done.
_THE_REST_OF_THE_NIGHT = """
    UPDATE subtasks SET session_id = gen_random_uuid(), attempts = 1, checked = position % 20 > 1,
        status = CASE position % 20 WHEN 0 THEN 'failed' WHEN 1 THEN 'blocked' ELSE 'done' END,
        reason = CASE WHEN position % 20 < 2 THEN repeat(E'Collecting tests\\n', 100) || 'KeyError' END,
        doubts = CASE position % 20 WHEN 1 THEN '[{"text": "A skip."}]'::json END,
        cause = position % 7, ended_at = CASE WHEN position % 20 <> 1 THEN now() END
    WHERE board_id = :job AND status = 'ready';
    WITH made AS (
        INSERT INTO sessions (id, tenant_id, board_id, subtask_id, label, status, outcome, ref_provider,
                              ref_session_id, created_at, ended_at)
        SELECT session_id, tenant_id, board_id, id, name,
               CASE WHEN checked THEN 'completed' ELSE 'failed' END,
               reason, 'fanboard', session_id, now(), now()
        FROM subtasks WHERE board_id = :job ON CONFLICT DO NOTHING RETURNING id
    )
    INSERT INTO runner_attempts (session_id, has_check, tokens, cost) SELECT id, true, 1000, 0.01 FROM made;
    ANALYZE
"""


def _megabytes_at_its_end(process: subprocess.Popen[str]) -> float:
    return os.wait4(process.pid, 0)[2].ru_maxrss / 1024


def _land_some(folder: Path, tasks: int, variables: dict[str, str]) -> tuple[str, str]:
    lines = (json.dumps({"name": f"t{n}", "goal": f"Write file {n}. " * 10}) for n in range(tasks))
    (folder / "tasks.jsonl").write_text("\n".join(lines))
    start_empty(folder)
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
    said = f"report {time.perf_counter() - began:.1f} s and {megabytes:.0f} MB"
    with Client(stack.url, key) as client:
        said += f", {_page(client, group)}"
        with stack.engine.begin() as connection:
            for statement in _THE_REST_OF_THE_NIGHT.split(";"):
                connection.execute(text(statement), {"job": group})
        review, _ = _load(client, DASHBOARD_REVIEW, group)
        search, _ = _load(client, DASHBOARD_WORK, group, query="keyerror")
        return f"{said}; in the morning: {_page(client, group)}, review {review}, search {search}"


def _page(client: Client, group: str) -> str:
    first, view = _load(client, DASHBOARD_WORK, group)
    known = ".".join(each["digest"] for each in (*view["task_stretches"], *view["attempt_stretches"]))
    return f"dashboard {first}, refresh {_load(client, DASHBOARD_WORK, group, known=known)[0]}"


def _load(client: Client, view: Operation[Any, Any], group: str, **which: str) -> tuple[str, Any]:
    """The median time and the size, and the answer."""
    seconds = []
    for _ in range(_LOADS):
        began = time.perf_counter()
        answer = client.invoke(view, UUID(group), which)
        seconds.append(time.perf_counter() - began)
    return f"{statistics.median(seconds) * 1000:.0f} ms and {len(json.dumps(answer)) / 1000:.0f} KB", answer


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
