"""Threads' names, which Codex keeps in one file beside its folders of rollouts."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from fanboard.harness.connectors.json_lines import open_lines
from fanboard.harness.connectors.json_stream import fields
from fanboard.harness.connectors.messages import label, member
from fanboard.harness.connectors.protocol import ConnectorError


def indexed_title(thread_id: str, *homes: Path) -> str | None:
    """From the first of Codex's `homes` whose index has the thread."""
    for index in (home / "session_index.jsonl" for home in homes):
        with suppress(OSError, ConnectorError):  # A rollout is whole without it.
            status = index.stat()
            if title := _titles(index, (status.st_size, status.st_mtime_ns)).get(thread_id):
                return title
    return None


@lru_cache(maxsize=4)
def _titles(index: Path, _version: tuple[int, int]) -> dict[str | None, str | None]:
    """Renaming a thread appends a line, so the last one counts."""
    with open_lines(index, fields("id", "thread_name")) as lines:
        return {
            label(member(entry, "id")): label(member(entry, "thread_name")) for _, entry in lines.records()
        }
