import asyncio
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, nullcontext
from pathlib import Path

import click

from bench import fork_server
from bench.chaos import record
from bench.chaos.checks import check
from bench.chaos.history import RunHistory
from bench.chaos.report import report
from bench.chaos.run import RECORD, run

_CROWD, _CORES = 3, 2


@click.command()
@click.option("--faults", type=click.IntRange(min=0), default=200, show_default=True)
@click.option("--seed", type=int, default=1, show_default=True, help="Fixes the faults and their order.")
@click.option(
    "--pace",
    type=click.FloatRange(min=0),
    default=1.0,
    show_default=True,
    help="Mean seconds between faults.",
)
@click.option("--partitions/--no-partitions", default=True, help="Whether the faults include them.")
@click.option(
    "--overload",
    is_flag=True,
    help=f"Have {_CROWD} runs share {_CORES} cores, with this seed and the next ones.",
)
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the record and the logs.  [default: a new temporary one]",
)
@click.option(
    "--check",
    "earlier",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Run nothing, and check this record.",
)
def main(
    faults: int,
    seed: int,
    pace: float,
    partitions: bool,
    overload: bool,
    output: Path | None,
    earlier: Path | None,
) -> None:
    """Run a mixed load under seeded faults, on servers of its own, and check the record."""
    if (path := earlier) is None:
        folder = output or Path(tempfile.mkdtemp(prefix="fanboard-chaos-"))
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / RECORD
        click.echo(f"Recording in {folder}", err=True)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A script's background job ignores it.
        signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))  # Both clean up.
        if overload and sys.platform == "linux":
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:_CORES])
        # Importing libraries for each restart would take most of the run's CPU.
        with nullcontext() if fork_server.VARIABLE in os.environ else fork_server.serving():
            if overload:
                sys.exit(
                    _run_crowded(
                        folder,
                        seed,
                        [f"--faults={faults}", f"--pace={pace}", f"--{'no-' * (not partitions)}partitions"],
                    )
                )
            asyncio.run(run(folder, faults=faults, seed=seed, pace=pace, partitions=partitions))
    history = RunHistory(record.read(path))
    breaches = check(history)
    click.echo("\n".join(report(history, breaches)))
    sys.exit(any(breaches.values()))


def _run_crowded(folder: Path, first_seed: int, options: list[str]) -> bool:
    """Says whether any failed."""
    command = [sys.executable, "-m", "bench.chaos", *options]
    with ExitStack() as started:
        runs = []
        for seed in range(first_seed, first_seed + _CROWD):
            own = [f"--seed={seed}", f"--output={folder / str(seed)}"]
            runs.append(
                started.enter_context(subprocess.Popen(command + own, stdout=subprocess.PIPE, text=True))
            )
            started.callback(runs[-1].terminate)
        for each in runs:
            click.echo(each.communicate()[0])
    return any(each.returncode for each in runs)


main()
