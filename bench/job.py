"""What `fanboard run` adds to a job's own time: 100 tasks that each write a file, with a check of one second.

    python -m bench.job

The baselines run the same agent and check with no clone, merge or service: as many at once as the job
has slots, which is the least that it could take, and one after another, as a queue without overlap would.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import click

from bench.repository import git, start_empty
from bench.stack import own_postgres, own_redis, running

AGENT = 'echo "$MODULE" > "$MODULE.txt"'
CHECK = 'sleep 1; test -s "$MODULE.txt"'


def bare(folder: Path, names: list[str], slots: int) -> None:
    def one(name: str) -> None:
        for script in AGENT, CHECK:
            subprocess.run(["sh", "-c", f"MODULE={name}; {script}"], cwd=folder, check=True)

    with ThreadPoolExecutor(slots) as pool:
        list(pool.map(one, names))


def as_a_job(env: Mapping[str, str], folder: Path, names: list[str], slots: int, *, merging: bool) -> None:
    tasks = folder / "tasks.jsonl"
    tasks.write_text(
        "\n".join(json.dumps({"name": n, "goal": f"Write {n}.", "vars": {"MODULE": n}}) for n in names)
    )
    start_empty(folder)
    options = ["-j", str(slots), "--check", CHECK, *(["--merge-into", "agents"] if merging else [])]
    subprocess.run(
        [sys.executable, "-P", "-m", "fanboard", "run", str(tasks), *options, "--", "sh", "-c", AGENT],
        cwd=folder,
        env=env,
        stdout=subprocess.DEVNULL,
        check=True,
    )
    if merging and (landed := len(git(folder, "rev-list", "HEAD..agents").split())) != len(names):
        raise click.ClickException(f"{landed} of {len(names)} tasks landed.")


def _timed(way: Callable[[Path, list[str], int], None], names: list[str], slots: int) -> float:
    with tempfile.TemporaryDirectory(prefix="fanboard-bench-") as folder:
        began = time.perf_counter()
        way(Path(folder), names, slots)
        return time.perf_counter() - began


@click.command()
@click.option("--tasks", default=100, show_default=True)
@click.option("--slots", "slot_counts", default=[6, 20], multiple=True, show_default=True)
@click.option("--serial/--no-serial", default=True, help="Also run them bare, one after another.")
def main(tasks: int, slot_counts: tuple[int, ...], serial: bool) -> None:
    names = [f"module_{number}" for number in range(tasks)]
    with (
        own_postgres(durable=True) as postgres,
        own_redis() as redis,
        running(postgres.url, redis.url) as stack,
    ):
        for slots in slot_counts:
            least = _timed(bare, names, slots)
            click.echo(f"{slots} at once, bare: {least:.1f} s")
            for label, merging in {"--check": False, "--check --merge-into": True}.items():
                env = stack.client_env(stack.new_tenant().api_key)
                seconds = _timed(partial(as_a_job, env, merging=merging), names, slots)
                click.echo(f"{slots} at once, {label}: {seconds:.1f} s, {seconds / least - 1:.0%} more")
    if serial:
        click.echo(f"One after another, bare: {_timed(bare, names, 1):.1f} s")


if __name__ == "__main__":
    main()
