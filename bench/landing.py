"""Landing through the real command, beside release 0.1.0 with its own service.

    python -m bench.landing [suite] [failing] [instant]

suite    200 tasks behind a suite of 5 s, which every fiftieth breaks on its first attempt. 0.1.0 has no
         --suite, so it gets that command as its --check.
failing  Eight tasks whose checks take 10 s and fail, four at once. The ideal is two waves of each run that
         the version makes: after the agent, and today also before it.
instant  200 tasks whose agent and check take no time.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from bench.release import LAST_RELEASE, unpacked
from bench.repository import git, start_empty
from bench.stack import Stack, own_postgres, own_redis, running

_WRITE = 'echo "$FANBOARD_TASK_NAME" > "$FANBOARD_TASK_NAME.txt"'
_CHECK = 'test -s "$FANBOARD_TASK_NAME.txt"'
_BREAK = 'case "$FANBOARD_TASK_NAME $FANBOARD_ATTEMPT" in t*[27]5\\ 1) touch broken;; esac'
_FAILING_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Version:
    stack: Stack
    source: Path | None

    def job(
        self, tasks: int, options: Sequence[str], agent: str, attempts: int = 3
    ) -> tuple[float, int, int]:
        """Its seconds, how many tasks landed, and how often a command added a line to `$RUNS`."""
        with tempfile.TemporaryDirectory(prefix="fanboard-bench-") as name:
            (repository := Path(name, "project")).mkdir()
            (runs := Path(name, "runs")).touch()
            lines = ({"name": f"t{n}", "goal": "Write it.", "max_attempts": attempts} for n in range(tasks))
            (file := Path(name, "tasks.jsonl")).write_text("\n".join(map(json.dumps, lines)))
            start_empty(repository)
            variables = self.stack.client_env(self.stack.new_tenant().api_key) | {"RUNS": str(runs)}
            command = [sys.executable, "-P", "-m", "fanboard", "run", str(file), "--merge-into=agents"]
            began = time.perf_counter()
            subprocess.run(
                [*command, "--backoff=0", "--max-quick-failures=0", *options, "--", "sh", "-c", agent],
                cwd=repository,
                env=variables | ({"PYTHONPATH": str(self.source)} if self.source else {}),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            seconds = time.perf_counter() - began
            landed = git(repository, "rev-list", "--count", "HEAD..agents")
            return seconds, int(landed), runs.read_text().count("\n")


def suite(version: Version) -> str:
    slow = 'echo >> "$RUNS"; sleep 5; test ! -e broken'
    checks = ["--check", slow] if version.source else ["--check", _CHECK, "--suite", slow]
    seconds, landed, runs = version.job(200, ["-j6", *checks], f"{_WRITE}; {_BREAK}")
    return f"{runs} runs of the suite, and {landed} of 200 landed, in {seconds:.0f} s"


def failing(version: Version) -> str:
    check = f'echo >> "$RUNS"; sleep {_FAILING_SECONDS}; false'
    seconds, _, runs = version.job(8, ["-j4", "--check", check], _WRITE, attempts=1)
    ideal = 2 * _FAILING_SECONDS * (1 if version.source else 2)
    return f"{seconds:.1f} s and {runs} starts, {seconds / ideal:.2f} times the ideal"


def instant(version: Version) -> str:
    seconds, landed, _ = version.job(200, ["-j6", "--check", _CHECK], _WRITE)
    return f"{landed} of 200 landed, {landed / seconds:.2f} a second"


_CASES = {case.__name__: case for case in (suite, failing, instant)}


def _measure(label: str, source: Path | None, cases: Sequence[str]) -> None:
    with (
        own_postgres(durable=True) as postgres,
        own_redis() as redis,
        running(postgres.url, redis.url, source=source) as stack,
    ):
        version = Version(stack, source)
        version.job(1, [], _WRITE)  # It compiles the source, and fills the caches.
        for name in cases:
            click.echo(f"{label}, {name}: {_CASES[name](version)}")


@click.command()
@click.argument("cases", type=click.Choice(list(_CASES)), nargs=-1)
@click.option("--baseline/--no-baseline", default=True)
def main(cases: tuple[str, ...], baseline: bool) -> None:
    _measure("Fanboard", None, cases or list(_CASES))
    if baseline:
        with unpacked(LAST_RELEASE) as source:
            _measure("Baseline", source, cases or list(_CASES))


if __name__ == "__main__":
    main()
