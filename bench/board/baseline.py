"""The usual way to build such a board, in one process with no HTTP and no queue.

Each request reads the board, makes one litellm call and inserts. It gets the same model, prompt, scans and
Postgres as Fanboard. It is spared what Fanboard adds: credentials, a lock, request records and cursors.
"""

import asyncio
from uuid import UUID, uuid4

from sqlalchemy import Engine, text

from bench.board.load import Run, fact, post_all
from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.verdicts import ADMIT, Candidate, SummaryModel
from fanboard_llm import completions
from store.db import engine
from verifier import judge, scans
from verifier.hosted import prompt

_TABLE = """
    CREATE TABLE IF NOT EXISTS baseline_notes (id bigserial PRIMARY KEY, board uuid, content text);
    CREATE INDEX IF NOT EXISTS baseline_notes_board ON baseline_notes (board)
"""
_READ = text("SELECT id, content FROM baseline_notes WHERE board = :board")
_INSERT = text("INSERT INTO baseline_notes (board, content) VALUES (:board, :content)")


async def measure(database_url: str, model_url: str, *, boards: int, each: int, notes_each: int) -> Run:
    model = SummaryModel(name="openai/stub", api_base=f"{model_url}/v1")
    database = engine.connect(database_url, pool_size=8)
    with database.begin() as connection:
        connection.exec_driver_sql(_TABLE)
    judge.warm_up(model)
    scans.warm_up()

    async def share(board: UUID) -> str:
        note = Candidate(NoteType.FACT, fact())
        if scans.scan(note.content) or note.content.casefold() in await asyncio.to_thread(
            _read, database, board
        ):
            return "refused"
        asked = prompt.with_ids([note])
        reply = await completions.acomplete(model, prompt.messages(asked), max_tokens=2048)
        if prompt.read_answer(reply.text, asked) != {note: ADMIT}:
            return "refused"
        await asyncio.to_thread(_insert, database, board, note.content)
        return "admitted"

    try:
        await share(uuid4())
        return await post_all(share, [uuid4() for _ in range(boards)] * each, notes_each)
    finally:
        database.dispose()


def _read(database: Engine, board: UUID) -> set[str]:
    with database.connect() as connection:
        return {content.casefold() for _, content in connection.execute(_READ, {"board": board})}


def _insert(database: Engine, board: UUID, content: str) -> None:
    with database.begin() as connection:
        connection.execute(_INSERT, {"board": board, "content": content})
