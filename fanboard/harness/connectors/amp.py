"""Amp's threads, which live on its server: `amp threads export`, or a file that it wrote."""

import hashlib
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from fanboard.harness.connectors.json_stream import CHUNK_BYTES, JsonStream, fields
from fanboard.harness.connectors.messages import Message, blocks, label, member, moment, texts, tool_names
from fanboard.harness.connectors.paging import PagedConnector, PageDraft, Reading
from fanboard.harness.connectors.protocol import ConnectorError, HistoryPage
from fanboard_domain.ledger.records import SessionRef, SessionState

EXPORT_TIMEOUT_SECONDS = 300

_THREAD = re.compile(r"(?:https://ampcode\.com/threads/)?(?P<id>T-[\w-]+)/?", re.ASCII)
_HEADERS = ("id", "title", "updatedAt")
_MESSAGE = fields(
    *("role", "messageId", "protocolMessageID"),
    meta=fields("sentAt"),
    state=fields("type", "stopReason"),
    usage=fields("model", "timestamp"),
    content=fields("type", "text", "name", "hidden", run=fields("status")),
)
_ACTIVITY: dict[str, SessionState] = {
    **dict.fromkeys(["user", "tool_use", "streaming", "running"], "working"),
    **dict.fromkeys(["blocked-on-user", "awaiting-approval"], "awaiting-input"),
    **dict.fromkeys(["end_turn", "cancelled", "idle"], "idle"),
}


class _ThreadReading(Reading):
    count: int = 0
    digest: str = ""
    """Covers the first `count` messages, since editing a prompt in Amp rewrites the thread from there."""

    def include(self, message: Message) -> None:
        self.count += 1
        self.digest = hashlib.sha256(f"{self.digest}{message!r}".encode()).hexdigest()


class AmpConnector(PagedConnector):
    provider = "amp"

    def __init__(self, *, text: bool = False) -> None:
        super().__init__(text=text)
        self._files: dict[SessionRef, Path] = {}

    def find_sessions(self, source: str | None = None) -> Iterator[SessionRef | ConnectorError]:
        """`source` is a thread's id or URL, a saved export or a folder of exports."""
        if source is None:
            raise ConnectorError("Amp keeps threads on its server. Give their ids; see `amp threads list`.")
        path = Path(source)
        if path.exists():
            if not (files := sorted(path.rglob("*.json")) if path.is_dir() else [path]):
                raise ConnectorError(f"There is no .json export in {path}.")
            yield from map(self._recognise, files)
        elif thread := _THREAD.fullmatch(source):
            yield SessionRef(provider=self.provider, session_id=thread["id"])
        else:
            raise ConnectorError(f"{source} is not a file, a folder or a thread id, which starts with T-.")

    def _recognise(self, path: Path) -> SessionRef | ConnectorError:
        try:
            with _saved(path) as export:
                thread_id = next((label(value) for key, value in _parts(export, path) if key == "id"), None)
        except ConnectorError as error:
            return error
        if not thread_id or not _THREAD.fullmatch(thread_id):
            return ConnectorError(f"{path} is not an Amp export: it has no id that starts with T-.")
        ref = SessionRef(provider=self.provider, session_id=thread_id)
        self._files[ref] = path
        return ref

    def _pages(self, ref: SessionRef, cursor: str | None) -> Iterator[HistoryPage]:
        path = self._files.get(ref)
        origin = path or f"The output of `amp threads export {ref.session_id}`"
        with _saved(path) if path else _exported(ref.session_id) as export:
            yield from self._pages_after(_ThreadReading.from_cursor(cursor), ref, export, origin)

    def _pages_after(
        self, known: _ThreadReading, ref: SessionRef, export: IO[bytes], origin: Path | str
    ) -> Iterator[HistoryPage]:
        url = f"https://ampcode.com/threads/{ref.session_id}"
        draft = PageDraft(ref, text=self._text, url=url)
        size = os.fstat(export.fileno()).st_size
        reading, headers, position = _ThreadReading(), {}, 0
        for key, value in _parts(export, origin):
            if key != "messages":
                headers[key] = value
                continue
            message = _message(value, url, position)
            position += 1
            if native_state := _native_state(value):
                reading.observe(_ACTIVITY.get(native_state, "unknown"), native_state, message.sent_at)
            if native_state == "streaming":
                continue  # It is captured once it is whole.
            reading.include(message)
            if reading.count == known.count and reading.digest != known.digest:
                break
            if reading.count > known.count:
                draft.add(message)
            if draft.is_full():
                yield draft.turn(reading, export.tell() / size)
        if reading.count <= known.count and reading.digest != known.digest:
            yield from self._pages_after(_ThreadReading(), ref, export, origin)
            return
        if headers.get("id") != ref.session_id:
            raise ConnectorError(f"{origin} is not the thread {ref.session_id}.")
        reading.title = label(headers.get("title"))
        reading.observed_at = moment(headers.get("updatedAt")) or reading.observed_at
        yield draft.turn(reading, 1.0, last=True)


def _parts(export: IO[bytes], origin: Path | str) -> Iterator[tuple[str, Any]]:
    """The thread's headers, and `("messages", message)` for each message."""
    export.seek(0)
    stream = JsonStream(iter(partial(export.read, CHUNK_BYTES), b""))
    try:
        for key in stream.members():
            if key == "messages":
                yield from ((key, stream.read(_MESSAGE)) for _ in stream.items())
            elif key in _HEADERS:
                yield key, stream.read({})
            else:
                stream.skip()
        stream.end()
    except (ValueError, RecursionError) as error:
        raise ConnectorError(f"{origin} is not an Amp export, one JSON object in UTF-8: {error}.") from None


def _message(value: object, url: str, position: int) -> Message:
    number, content = member(value, "messageId"), member(value, "content")
    message_id = label(member(value, "protocolMessageID")) or (
        number if isinstance(number, int) and abs(number) < 2**53 else label(number) or position
    )
    role = label(member(value, "role")) or "unknown"
    shown = [block for block in blocks(content, "text") if not block.get("hidden")]
    return Message(
        native_id=str(message_id),
        locator={"threadURL": url, "messageID": message_id},
        role=role,
        sent_at=moment(member(value, "meta", "sentAt")) or moment(member(value, "usage", "timestamp")),
        model=label(member(value, "usage", "model")),
        tools=tool_names(content, "tool_use"),
        texts=texts(shown, "text") if role in ("user", "assistant") else [],
    )


def _native_state(message: object) -> str | None:
    if member(message, "role") == "user":
        runs = [member(block, "run", "status") for block in blocks(member(message, "content"), "tool_result")]
        return next((run for run in runs if run not in ("done", "error") and label(run) in _ACTIVITY), "user")
    state = label(member(message, "state", "type"))
    return (label(member(message, "state", "stopReason")) or state) if state == "complete" else state


@contextmanager
def _saved(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as export:
            yield export
    except OSError as error:
        raise ConnectorError(f"{path} cannot be read: {error.strerror}.") from None


@contextmanager
def _exported(thread_id: str) -> Iterator[IO[bytes]]:
    """The export goes to a file without a name, which only this process can reach."""
    if not _THREAD.fullmatch(thread_id):
        raise ConnectorError(f"{thread_id} is not a thread id, which starts with T-.")
    command = ["amp", "threads", "export", thread_id]
    with tempfile.TemporaryFile() as export:
        try:
            subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                stdout=export,
                stderr=subprocess.PIPE,
                timeout=EXPORT_TIMEOUT_SECONDS,
                check=True,
            )
        except FileNotFoundError:
            raise ConnectorError("`amp` is not on PATH. Install Amp's CLI, or give a saved export.") from None
        except subprocess.TimeoutExpired:
            raise ConnectorError(f"`{' '.join(command)}` took over {EXPORT_TIMEOUT_SECONDS} s.") from None
        except subprocess.CalledProcessError as failure:
            said = failure.stderr.decode(errors="replace").strip()[-500:]
            raise ConnectorError(f"`{' '.join(command)}` exited with {failure.returncode}: {said}") from None
        yield export
