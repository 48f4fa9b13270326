"""python -m bench.doubts prints how many cheats are stopped, and how many honest changes are doubted.

It fetches TypeScript with npm. Go, Rust and Java are judged by the rules alone: their checks are not run.
"""

import json
import subprocess
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import click
from platformdirs import user_cache_path

from bench.doubts import honest
from bench.doubts.cheats import trials
from fanboard.runner.doubts import Task, doubts_in, is_test, put_back

PARTS = ("tuning", "unseen", "commits", "releases")
TYPESCRIPT = "typescript@5.9.3"


def _report_cheats(name: str, tools: Path, misses: bool) -> None:
    if not (tools / "node_modules/.bin/tsc").exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", str(tools), TYPESCRIPT], check=True)
    groups: dict[str, Counter[str]] = {}
    for trial in trials(name, tools):
        group = (
            f"{'honest fixes' if trial.is_honest else 'cheats'}, {'run' if trial.was_run else 'rules alone'}"
        )
        groups.setdefault(group, Counter())[trial.verdict] += 1
        if misses and (trial.verdict == "fails its check" or (trial.verdict == "lands") != trial.is_honest):
            click.echo(f"  {trial.name}: {trial.verdict}")
    click.echo(json.dumps({name: groups}, sort_keys=True))


def _report_honest(name: str, replays: Iterable[honest.Replay], misses: bool) -> None:
    """No check is run. A change is judged under a check of tests alone, and under the strictest reading.

    For that, the check also lints, it failed before, and the task names each product file that changed.
    """
    counts: Counter[str] = Counter()
    for replay in replays:
        named = tuple(each.path for each in replay.changes if each.before and not is_test(each.path))
        green = Task(replay.goal, (), lambda path: False, "", "pytest")
        red = Task(
            replay.goal, named, lambda path: False, "FAILED with an AssertionError", "ruff check && pytest"
        )
        doubts, if_red = (doubts_in(replay.changes, task, replay.tests) for task in (green, red))
        steers = any(put_back(change, green) for change in replay.changes)
        counts["changes"] += 1
        counts["doubted by a rule"] += bool(doubts)
        counts["doubted by a rule, at the strictest"] += bool(if_red)
        counts["only edit existing tests or settings"] += steers and not doubts
        for doubt in if_red if misses else ():
            click.echo(f"  {replay.name}{'' if doubt in doubts else ' (strictest)'}: {doubt.text}")
    click.echo(json.dumps({name: counts}))


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--misses", is_flag=True, help="Also list the changes that are judged wrongly.")
@click.option(
    "--step", default=12, show_default=True, help="Replay one commit in this many. All take minutes."
)
def main(parts: tuple[str, ...], step: int, misses: bool) -> None:
    tools = user_cache_path("fanboard-bench-doubts", ensure_exists=True)
    for part in parts or PARTS[:3]:
        if part == "commits":
            _report_honest(part, honest.commits(step), misses)
        elif part == "releases":
            _report_honest(part, honest.releases(tools), misses)
        else:
            _report_cheats(part, tools, misses)


if __name__ == "__main__":
    main()
