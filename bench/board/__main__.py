"""python -m bench.board [PART]... prints each part's figures as a line of JSON."""

import json
from collections.abc import Callable, Coroutine, Mapping
from pathlib import Path

import click
import uvloop

from bench.board import costs, growth, scaling, speed
from bench.board.load import Figures
from bench.board.plot import plot
from bench.board.real_verifier import real_verifier
from bench.board.rig import Rig, rig

ON_DEFAULTS = {
    "idle": speed.idle,
    "throughput": speed.throughput,
    "costs": costs.costs,
    "waking": speed.waking,
    "overload": speed.overload,
    "baseline": speed.plain_baseline,
}
WITH_THE_CAP_RAISED = {"one_board": speed.one_board, "growth": growth.growth}
RIGS: list[tuple[Mapping[str, Callable[[Rig], Coroutine[None, None, Figures]]], Mapping[str, object]]] = [
    (ON_DEFAULTS, {}),
    (WITH_THE_CAP_RAISED, growth.SETTINGS),
]
PARTS = [*(part for benchmarks, _ in RIGS for part in benchmarks), "scaling", "real_verifier"]


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option(
    "--plot", "picture", type=click.Path(path_type=Path), help="Draw the throughputs in this SVG file."
)
def main(parts: tuple[str, ...], picture: Path | None) -> None:
    wanted, measured = parts or PARTS, dict[str, Figures]()

    def report(part: str, figures: Figures) -> None:
        measured[part] = figures
        click.echo(json.dumps({part: figures}))

    for benchmarks, settings in RIGS:
        if chosen := [part for part in benchmarks if part in wanted]:
            with rig(**settings) as running:
                for part in chosen:
                    report(part, uvloop.run(benchmarks[part](running)))
    if "scaling" in wanted:
        report("scaling", uvloop.run(scaling.scaling()))
    if "real_verifier" in wanted:
        report("real_verifier", uvloop.run(real_verifier()))
    if picture:
        plot(measured, picture)


if __name__ == "__main__":
    main()
