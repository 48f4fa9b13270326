"""How long a hook, a simple command and `fanboard mcp` keep their caller waiting, beside a bare Python.

Each is a new process that talks to a running stack, whose model is the stand-in.
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import click

from bench.stack import Stack, own_postgres, own_redis, running
from fanboard.client import Client

_HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}
_INITIALIZE = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": _HELLO}


@dataclass(frozen=True)
class Case:
    """`expected` must be in the output. A server is timed to its first line, and the others to their exit."""

    name: str
    arguments: Sequence[str]
    expected: str
    given: object = None
    is_server: bool = False


def cases(worker: str, home: Path) -> Iterator[Case]:
    """One round. Its note and its subagent are new."""
    command, hook = ["-m", "fanboard"], ["-m", "fanboard.harness.claude_code", str(home)]
    speaker = {"session_id": uuid4().hex, "agent_id": "a1", "agent_type": "Explore", "tool_input": {}}
    note = f"parse_{uuid4().hex[:8]} in lex.py drops tabs"
    yield Case("python -c pass (baseline)", ["-c", "pass"], "")
    yield Case("import click, httpx, pydantic", ["-c", "import click, httpx, pydantic.main"], "")
    yield Case("fanboard --help", [*command, "--help"], "Commands:")
    yield Case("fanboard share", [*command, "share", "FACT", note, "-s", worker], "admitted")
    yield Case("fanboard read", [*command, "read", "-s", worker], note)
    for event, expected in (
        ("PreToolUse", "updatedInput"),
        ("SubagentStart", "You are"),
        ("PostToolBatch", ""),
    ):
        yield Case(f"hook: {event}", hook, expected, speaker | {"hook_event_name": event})
    yield Case("fanboard mcp: initialize", [*command, "mcp"], "serverInfo", _INITIALIZE, is_server=True)


def seconds_of(case: Case, python: str, env: dict[str, str]) -> float:
    began, pipe = time.perf_counter(), subprocess.PIPE
    command = [python, "-P", *case.arguments]
    with subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        assert process.stdin
        assert process.stdout
        if case.is_server:
            print(json.dumps(case.given), file=process.stdin, flush=True)
            said, seconds = process.stdout.readline(), time.perf_counter() - began
            _, complaint = process.communicate()
        else:
            said, complaint = process.communicate(json.dumps(case.given))
            seconds = time.perf_counter() - began
    if process.returncode or complaint or case.expected not in said:
        raise click.ClickException(f"{case.name} went wrong: {said}{complaint}")
    return seconds


def measure(stack: Stack, python: str, rounds: int) -> dict[str, list[float]]:
    """The first round is not counted: it compiles the sources, and warms the worker."""
    key, times = stack.new_tenant().api_key, dict[str, list[float]]()
    env = stack.client_env(key)
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    with Client(stack.url, key) as client:
        for _ in range(rounds + 1):
            worker = client.create_session().spawn_worker("Read lex.py")
            for case in cases(str(worker), stack.folder / "hooks"):
                times.setdefault(case.name, []).append(seconds_of(case, python, env))
    return {name: each[1:] for name, each in times.items()}


@click.command(help=__doc__)
@click.option("--python", default=sys.executable, help="That of another environment, such as a light one.")
@click.option("--rounds", type=click.IntRange(1), default=9, show_default=True)
def main(python: str, rounds: int) -> None:
    with (
        own_postgres() as postgres,
        own_redis() as redis,
        running(postgres.new_database(), redis.url) as stack,
    ):
        times = measure(stack, python, rounds)
    click.echo(f"{'seconds':32}{'median':>8}{'best':>8}")
    for name, each in times.items():
        click.echo(f"{name:32}{statistics.median(each):8.3f}{min(each):8.3f}")


if __name__ == "__main__":
    main()
