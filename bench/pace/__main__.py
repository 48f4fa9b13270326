"""python -m bench.pace [PART]... prints the service's CPU for each part, and the last release's."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import click
import uvloop

from bench import cpu
from bench.board.load import Figures
from bench.board.rig import Rig, rig
from bench.job import as_a_job
from bench.release import LAST_RELEASE, unpacked
from bench.stack import ROOT, clean_environment
from bench.turns.costs import of_a_lone_turn, of_a_turn

_TASKS, _SLOTS = 36, 6
_RUNNERS, _ATTEMPTS_EACH = 20, 50
# Twice the time between renewals.
_IDLE_SECONDS = 10


def a_turn(running: Rig, _: Path) -> Figures:
    """500 workers take a turn every 5 s."""
    return uvloop.run(of_a_turn(running, "fixed", in_one_request=False, seconds_a_turn=5))


def a_landed_task(running: Rig, source: Path) -> Figures:
    """All that the service spends while `fanboard run` lands a job. A small one warms it up first."""
    for tasks in _SLOTS, _TASKS:
        names = [f"module_{number}" for number in range(tasks)]
        before, began = running.service_cpu_ms(), time.monotonic()
        with tempfile.TemporaryDirectory(prefix="fanboard-bench-") as folder:
            as_a_job(_of_a_user(running, source), Path(folder), names, _SLOTS, merging=True)
    return _each(running, before, _TASKS) | {"seconds": round(time.monotonic() - began, 1)}


def a_second_of_idle_attempts(running: Rig, source: Path) -> Figures:
    script = [str(Path(__file__).with_name("idle_runners.py")), str(_RUNNERS), str(_ATTEMPTS_EACH)]
    env = _of_a_user(running, source)
    with subprocess.Popen([sys.executable, "-P", *script], env=env, stdout=subprocess.PIPE) as runners:
        try:
            assert runners.stdout is not None
            runners.stdout.readline()
            before = running.service_cpu_ms()
            time.sleep(_IDLE_SECONDS)
            if runners.poll() is not None:
                raise click.ClickException("The runners lost a lease.")
            return _each(running, before, _IDLE_SECONDS)
        finally:
            runners.kill()


PARTS: dict[str, Callable[[Rig, Path], Figures]] = {
    "task": a_landed_task,
    "lone_turn": lambda running, _: uvloop.run(of_a_lone_turn(running)),
    "turn": a_turn,
    "idle": a_second_of_idle_attempts,
}


def _of_a_user(running: Rig, source: Path) -> dict[str, str]:
    service = {"FANBOARD_URL": running.connection.url, "FANBOARD_API_KEY": running.connection.api_key}
    return clean_environment() | service | {"PYTHONPATH": str(source)}


def _each(running: Rig, before: Counter[str], count: int) -> Figures:
    by_part = cpu.each(running.service_cpu_ms() - before, count)
    return {"cpu_ms": round(sum(by_part.values()), 2), "by_part": by_part}


def _run(parts: list[str], source: Path, remark: str) -> dict[str, float]:
    costs = {}
    with rig(source) as running:
        for part in parts:
            figures = PARTS[part](running, source) | {"load_average": round(os.getloadavg()[0], 1)}
            click.echo(json.dumps({part + remark: figures}))
            costs[part] = figures["cpu_ms"]
    return costs


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--baseline/--no-baseline", default=True, help="Run the last release too, from git's history.")
def main(parts: tuple[str, ...], baseline: bool) -> None:
    wanted = [part for part in PARTS if part in parts or not parts]
    now = _run(wanted, ROOT, "")
    if baseline:
        with unpacked(LAST_RELEASE) as source:
            then = _run(wanted, source, ", baseline")
        for part in wanted:
            click.echo(f"{part}: {now[part]:g} ms against {then[part]:g}, or {now[part] / then[part]:.0%}")


if __name__ == "__main__":
    main()
