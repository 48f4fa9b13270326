"""python -m bench.turns [PART]... prints each part's figures, and the first release's, as lines of JSON."""

import json
from collections.abc import Callable, Coroutine
from functools import partial
from pathlib import Path

import click
import uvloop

from bench.board.load import Figures
from bench.board.rig import Rig, rig
from bench.release import unpacked
from bench.stack import ROOT
from bench.turns.contention import contention
from bench.turns.costs import of_a_note_to_many, of_a_turn

Part = Callable[[Rig], Coroutine[None, None, Figures]]

IN_BOTH: dict[str, Part] = {
    "turn": partial(of_a_turn, mode="fixed", in_one_request=False),
    "turn_every_5_s": partial(of_a_turn, mode="fixed", in_one_request=False, seconds_a_turn=5),
    "note_to_500": partial(of_a_note_to_many, mode="fixed"),
}
PARTS: dict[str, Part] = {
    **IN_BOTH,
    "turn_in_one_request": partial(of_a_turn, mode="fixed", in_one_request=True),
    "rolling_turn_in_one_request": partial(of_a_turn, mode="rolling", in_one_request=True),
    "rolling_note_to_500": partial(of_a_note_to_many, mode="rolling"),
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice([*PARTS, "contention"]))
@click.option("--baseline/--no-baseline", default=True, help="Run the first release too, from git's history.")
def main(parts: tuple[str, ...], baseline: bool) -> None:
    wanted = parts or [*PARTS, "contention"]
    _run([part for part in wanted if part in PARTS], ROOT, "")
    if baseline:
        with unpacked() as source:
            _run([part for part in wanted if part in IN_BOTH], source, ", baseline")
    if "contention" in wanted:
        click.echo(json.dumps({"contention": uvloop.run(contention())}))


def _run(parts: list[str], source: Path, remark: str) -> None:
    if parts:
        with rig(source) as running:
            for part in parts:
                click.echo(json.dumps({part + remark: uvloop.run(PARTS[part](running))}))


if __name__ == "__main__":
    main()
