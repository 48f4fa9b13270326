"""Peak memory and time of `fanboard capture --text` on large transcripts, beside a tiny one.

python -m bench.capture_memory --megabytes 1000
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import repeat
from pathlib import Path

import click
import zstandard

from fanboard.coordination import Coordination
from fanboard.local.postgres import Postgres
from store.db.engine import connect

_OUTPUT = "tests/orders/test_totals.py::test_tax_is_rounded_once PASSED\n" * 800
_REPLY = "The totals agree with the invoices, so the next step is the refunds. " * 7


def _line(kind: str, **payload: object) -> bytes:
    return (
        json.dumps({"timestamp": "2026-11-03T13:10:00Z", "type": kind, "payload": payload}).encode() + b"\n"
    )


def _reply(*texts: str) -> bytes:
    content = [{"type": "output_text", "text": text} for text in texts]
    return _line("response_item", type="message", role="assistant", content=content)


def _turns(thread: str, size: int) -> Iterator[bytes]:
    """A short reply for every 50 KB of tool output."""
    yield _line("session_meta", id=thread)
    turn = _reply(_REPLY) + _line("response_item", type="function_call_output", output=_OUTPUT)
    for _ in range(size // len(turn) + 1):
        yield turn


def _one_message(thread: str, size: int) -> Iterator[bytes]:
    """The worst case: ten blocks of visible text, whose emoji make Python take four bytes a character."""
    start, *joints, end = _reply(*"@" * 10).split(b"@")
    piece = json.dumps(f"😀 {_OUTPUT}").encode()[1:-1]
    yield _line("session_meta", id=thread) + start
    for joint in [*joints, end]:
        yield from repeat(piece, size // 10 // len(piece) + 1)
        yield joint
    yield _reply(_REPLY)


def _amp_export(thread: str, size: int) -> Iterator[bytes]:
    content = [{"type": "text", "text": _REPLY}, {"type": "tool_use", "name": "edit", "input": _OUTPUT}]
    message = json.dumps({"role": "assistant", "content": content}).encode()
    yield b'{"id": "%b", "messages": [%b' % (thread.encode(), message)
    for _ in range(size // len(message)):
        yield b"," + message
    yield b"]}"


def _capture(provider: str, path: Path, env: dict[str, str]) -> tuple[int, float, float]:
    """Artifacts added, seconds, and peak resident megabytes."""
    command = [sys.executable, "-m", "fanboard", "capture", provider, str(path), "--text", "--json"]
    started = time.monotonic()
    with tempfile.TemporaryFile() as printed, subprocess.Popen(command, env=env, stdout=printed) as process:
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise click.ClickException(f"The capture of {path.name} failed.")
        printed.seek(0)
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return json.load(printed)["added"], time.monotonic() - started, peak / 1e6


@click.command(help=__doc__)
@click.option("--megabytes", type=click.IntRange(min=1), default=1000, show_default=True)
def main(megabytes: int) -> None:
    size = megabytes * 1_000_000
    cases: list[tuple[str, str, Callable[[str, int], Iterator[bytes]], int]] = [
        ("codex", "tiny.jsonl", _turns, 0),
        ("codex", "turns.jsonl", _turns, size),
        ("codex", "turns.jsonl.zst", _turns, size),
        ("codex", "one-line.jsonl", _one_message, size),
        ("amp", "export.json", _amp_export, size),
    ]
    with tempfile.TemporaryDirectory() as state, tempfile.TemporaryDirectory() as folder:
        postgres = Postgres(Path(state))
        try:
            postgres.start()
            url = postgres.new_database()
            engine = connect(url)
            Coordination(engine, "bench")
            engine.dispose()
            env = os.environ | {"FANBOARD_DATABASE_URL": url, "FANBOARD_HOME": folder}
            for number, (provider, name, make, wanted) in enumerate(cases):
                path = Path(folder, name)
                with zstandard.open(path, "wb") if path.suffix == ".zst" else path.open("wb") as file:
                    for chunk in make(f"T-{number}", wanted):
                        file.write(chunk)
                added, seconds, peak = _capture(provider, path, env)
                _, again, _ = _capture(provider, path, env)
                click.echo(
                    f"{name:16} {added:7,} artifacts {peak:4.0f} MB {seconds:6.1f} s, again {again:.1f} s"
                )
                path.unlink()
        finally:
            postgres.stop()


if __name__ == "__main__":
    main()
