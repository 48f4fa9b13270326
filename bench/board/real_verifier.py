"""The default verifier, with no stand-in: its start, its memory, and notes a second."""

import asyncio
import itertools
import tempfile
import time
from collections.abc import Awaitable, Iterator
from pathlib import Path

from bench import cpu
from bench.board.load import Figures, Member, Run, Web, milliseconds, post_all, web
from bench.board.rig import megabytes_of
from fanboard.local.stack import running_stack
from fanboard.local.state import State
from fanboard_domain.board.verdicts import SMALL_GATE
from verifier.eval.labelled import SAMPLES, read_labelled

BOARDS, WRITERS_EACH = 8, 8

_LOG_BYTES = 3000
_DEFAULTS = {
    f"FANBOARD_{name}": "" for name in ("SUMMARY_MODEL", "SUMMARY_OPTIONS", "DATABASE_URL", "REDIS_URL")
}
_VERDICTS = {"admitted", "vague", "instruction", "not_observed", "no_check", "contradicted", "unsupported"}


async def real_verifier() -> Figures:
    with tempfile.TemporaryDirectory(prefix="fanboard-bench-") as folder:
        home = Path(folder)
        with running_stack(home, env=_DEFAULTS):
            pass  # The first start makes the database, and may download.
        started = time.perf_counter()
        with running_stack(home, env=_DEFAULTS) as connection:
            figures: Figures = {
                "model": SMALL_GATE,
                "second_start_seconds": round(time.perf_counter() - started, 1),
            }
            state = State.read(home)
            assert state is not None
            async with web(connection) as client:
                figures["alone_p50_ms"] = milliseconds((await _plain(client, 1, 1, 40)).latencies)
                figures["plain"] = await _measured(state, _plain(client, BOARDS, WRITERS_EACH, 12))
                figures["with_3_kb_ref"] = await _measured(state, _citing(client, 3))
            return figures | {"megabytes": megabytes_of(state).total()}


async def _measured(state: State, load: Awaitable[Run]) -> Figures:
    """A rejection takes the model as long as an admission, so both count."""
    worker = [(child.name, child.pid) for child in state.children if child.name == "verifier"]
    before = cpu.so_far(worker)
    run = await load
    judged = sum(count for outcome, count in run.outcomes.items() if outcome in _VERDICTS)
    return run.figures() | {
        "notes_a_second": round(judged / run.seconds),
        "cpu_ms_a_note": cpu.each(cpu.so_far(worker) - before, judged),
    }


async def _plain(client: Web, boards: int, each: int, notes_each: int) -> Run:
    notes = _sound_notes()
    writers = await client.writers(boards, each)
    return await post_all(lambda writer: client.share_notes(writer, [next(notes)]), writers, notes_each)


def _sound_notes() -> Iterator[dict[str, str]]:
    """The bundled samples, numbered so that none is a duplicate. No CLAIMs: a writer may hold only two."""
    samples = [note for note in read_labelled(SAMPLES[0]).values() if note.admit and note.type != "CLAIM"]
    for number, note in enumerate(itertools.cycle(samples)):
        yield {"type": note.type, "content": f"{note.content} ({number})"}


async def _citing(client: Web, notes_each: int) -> Run:
    """The logs are recorded before the clock starts."""
    writers, serial = await client.writers(BOARDS, WRITERS_EACH), itertools.count()

    async def record(writer: Member) -> list[dict[str, object]]:
        notes: list[dict[str, object]] = []
        for number in itertools.islice(serial, notes_each):
            log, content = _test_run(number)
            event = await client.post(writer, "/events", {"type": "evidence", "data": {"content": log}})
            ref = {"kind": "event", "session_id": writer.id, "event_id": event["id"]}
            notes.append({"type": "FAIL", "content": content, "ref": ref})
        return notes

    waiting = dict(
        zip((writer.id for writer in writers), await asyncio.gather(*map(record, writers)), strict=True)
    )
    return await post_all(
        lambda writer: client.share_notes(writer, [waiting[writer.id].pop()]), writers, notes_each
    )


def _test_run(number: int) -> tuple[str, str]:
    """A log in pytest's form, and a true note about it."""
    file, lines = f"tests/test_part_{number}.py", list[str]()
    while sum(map(len, lines)) < _LOG_BYTES:
        lines.append(f"{file}::test_case_{len(lines)} PASSED\n")
    ending = f"FAILED {file}::test_rounding - assert 100 == 101\n1 failed, {len(lines)} passed in 0.31s\n"
    note = f"Tried round() for the cents, and test_rounding in {file} still fails with 100 instead of 101."
    return f"$ pytest -v {file}\n{''.join(lines)}{ending}", note
