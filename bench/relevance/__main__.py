"""python -m bench.relevance

The baseline is a fixed board with its cap raised, which holds the same notes and shows the newest first.
"""

import random
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, product
from typing import Any, TypeVar

import click
from sqlalchemy import text

from bench.relevance.notes import Goal, Note, goals, others
from bench.stack import Stack, own_postgres, own_redis, running
from fanboard.client import Client, Session

T = TypeVar("T")

# As many as arrive between two turns of one of fifty workers.
_NOTES_A_TURN = 17


def post(writer: Session, notes: list[Note]) -> None:
    with ThreadPoolExecutor(8) as pool:
        shares = pool.map(
            writer.share_note, [notes[start : start + 20] for start in range(0, len(notes), 20)]
        )
        if rejected := [each for shared in shares for each in shared.rejected]:
            raise click.ClickException(f"A note was rejected: {rejected[0].reason}")


def timed(act: Callable[[], T], milliseconds: list[float]) -> T:
    began = time.perf_counter()
    result = act()
    milliseconds.append((time.perf_counter() - began) * 1000)
    return result


def measure(stack: Stack, client: Client, mode: str, size: int) -> dict[str, str]:
    root = client.create_session(board={"mode": mode})
    writer, filler = client.session(root.spawn_worker("Write")), others(seed=size)
    parts = {part: goals(part) for part in ("tuning", "unseen")}
    wanted = [goal for part in parts.values() for goal in part]
    notes = [note for goal in wanted for note in goal.notes]
    notes += islice(filler, size - len(notes))
    random.Random(size).shuffle(notes)
    post(writer, notes)
    with stack.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.execute(text("VACUUM ANALYZE"))  # As Postgres does by itself while a board grows.

    figures, snapshot_ms, readers = dict[str, str](), list[float](), list[tuple[Goal, Session]]()
    for (part, its_goals), names_a_file in product(parts.items(), (False, True)):
        found = list[tuple[bool, bool]]()
        for goal in its_goals:
            words = f"{goal.goal} Start in {goal.file}." if names_a_file else goal.goal
            reader = client.session(root.spawn_worker(words))
            snapshot = timed(reader.update, snapshot_ms)
            shown, texts = snapshot.content if snapshot else "", [note["content"] for note in goal.notes]
            found += [(content in shown, goal.file in content) for content in texts]
            if names_a_file:
                readers.append((goal, reader))
        on_its_file = statistics.mean(is_shown for is_shown, has_file in found if has_file)
        in_all = statistics.mean(is_shown for is_shown, _ in found)
        kind = "with its file" if names_a_file else "in words alone"
        figures[f"{part} goal {kind}"] = f"{in_all:.0%} ({on_its_file:.0%} of those on the file)"
    heard, delta_ms = next_updates(writer, filler, readers)
    return figures | {
        "FAIL in next update": f"{heard} of {len(readers)}",
        "snapshot": f"{statistics.median(snapshot_ms):.1f} ms",
        "delta": f"{statistics.median(delta_ms):.1f} ms",
    }


def next_updates(
    writer: Session, filler: Iterator[Note], readers: list[tuple[Goal, Session]]
) -> tuple[int, list[float]]:
    """Each turn, a FAIL about one reader's file is among the new notes, and every reader takes an update."""
    heard, delta_ms = 0, list[float]()
    for turn, (goal, concerned) in enumerate(readers):
        dead_end = f"Ran the linter's autofix on {goal.file}: SyntaxError at line {turn + 1}"
        notes = list(islice(filler, _NOTES_A_TURN - 1))
        notes.insert(turn % _NOTES_A_TURN, {"type": "FAIL", "content": dead_end})
        post(writer, notes)
        for _, reader in readers:
            update = timed(reader.update, delta_ms)
            heard += bool(reader is concerned and update and dead_end in update.content)
    return heard, delta_ms


@click.command(help=__doc__)
@click.option("--size", "sizes", default=[300, 3000, 30_000], multiple=True, show_default=True)
def main(sizes: tuple[int, ...]) -> None:
    with own_postgres(durable=True) as postgres, own_redis() as redis:
        roomy: dict[str, Any] = {"board_max_notes_per_group": 2 * max(sizes)}
        for mode, settings in ("rolling", {}), ("fixed", roomy):
            with (
                running(postgres.new_database(), redis.url, **settings) as stack,
                Client(stack.url, stack.new_tenant().api_key) as client,
            ):
                stack.model.control(latency=0)
                for size in sizes:
                    figures = measure(stack, client, mode, size)
                    click.echo(f"{mode}, {size:,} notes")
                    click.echo("\n".join(f"  {name}: {value}" for name, value in figures.items()))


if __name__ == "__main__":
    main()
