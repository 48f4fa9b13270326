"""What a workspace costs each attempt after the first, in a repository of 20,000 files.

    python -m bench.workspace

It runs a job of one task and a job of many, with an agent and a check that take no time, and divides the
difference. The same jobs in a repository of one file give what is not the workspace's. The baseline is
release 0.1.0, with its own service.
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from bench.release import LAST_RELEASE, unpacked
from bench.repository import git
from bench.stack import Stack, own_postgres, own_redis, running

_FILES_A_FOLDER = 40
_BLOCK_BYTES = 512


def _repository(folder: Path, files: int) -> Path:
    for number in range(files):
        file = folder / f"package_{number // _FILES_A_FOLDER}" / f"module_{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"VALUE_{number} = {number}\n" * 50)
    for command in ["init"], ["add", "."], ["-c", "gc.auto=0", "commit", "--message", "Start"], ["gc"]:
        git(folder, *command)
    return folder


def _job(stack: Stack, source: Path | None, repository: Path, tasks: int) -> tuple[float, float]:
    """The seconds of CPU that the command and all that it started took, and the megabytes that they wrote."""
    tenant, file = stack.new_tenant(), repository.with_suffix(".jsonl")
    file.write_text("\n".join(json.dumps({"name": f"t{n}", "goal": "Write it."}) for n in range(tasks)))
    options = ["--merge-into", tenant.name, "--check", 'test -s "$FANBOARD_TASK_NAME"']
    agent = ["sh", "-c", 'echo written > "$FANBOARD_TASK_NAME"']
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, "-P", "-m", "fanboard", "run", str(file), *options, "--", *agent],
        cwd=repository,
        env=stack.client_env(tenant.api_key) | ({"PYTHONPATH": str(source)} if source else {}),
        stdout=subprocess.DEVNULL,
        check=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return seconds, (after.ru_oublock - before.ru_oublock) * _BLOCK_BYTES / 1e6


def _measure(label: str, source: Path | None, repositories: dict[int, Path], attempts: int) -> None:
    with (
        own_postgres() as postgres,
        own_redis() as redis,
        running(postgres.url, redis.url, source=source) as stack,
    ):
        for files, repository in repositories.items():
            _job(stack, source, repository, 1)  # It compiles the source, and fills the caches.
            one, many = (_job(stack, source, repository, tasks) for tasks in (1, attempts + 1))
            seconds, megabytes = ((more - fewer) / attempts for fewer, more in zip(one, many, strict=True))
            click.echo(
                f"{label}, {files:,} files: {seconds:.2f} s of CPU and {megabytes:.0f} MB an attempt. "
                f"A job of one task: {one[0]:.1f} s and {one[1]:.0f} MB."
            )


@click.command()
@click.option("--files", default=20_000, show_default=True)
@click.option("--attempts", default=20, show_default=True)
@click.option("--baseline/--no-baseline", default=True)
def main(files: int, attempts: int, baseline: bool) -> None:
    with tempfile.TemporaryDirectory(prefix="fanboard-bench-") as folder:
        repositories = {count: _repository(Path(folder, f"of{count}"), count) for count in (1, files)}
        _measure("Fanboard", None, repositories, attempts)
        if baseline:
            with unpacked(LAST_RELEASE) as source:
                _measure("Baseline", source, repositories, attempts)


if __name__ == "__main__":
    main()
