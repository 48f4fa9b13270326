"""python -m bench.turns [PART]... prints each part's figures, and the first release's, as lines of JSON."""

import json
from collections.abc import Callable, Coroutine
from functools import partial

import click
import uvloop

from bench.board.load import Figures
from bench.board.rig import Rig, rig
from bench.release import unpacked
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
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--baseline/--no-baseline", default=True, help="Run the first release too, from git's history.")
def main(parts: tuple[str, ...], baseline: bool) -> None:
    wanted = parts or list(PARTS)
    with rig() as running:
        for part in wanted:
            click.echo(json.dumps({part: uvloop.run(PARTS[part](running))}))
    if baseline:
        with unpacked() as source, rig(source) as running:
            for part in filter(IN_BOTH.__contains__, wanted):
                click.echo(json.dumps({f"{part}, baseline": uvloop.run(PARTS[part](running))}))


if __name__ == "__main__":
    main()
