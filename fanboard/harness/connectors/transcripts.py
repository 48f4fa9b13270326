"""What the harnesses that append to a JSON Lines file have in common: finding it, and resuming in it."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field
from zstandard import ZstdError

from fanboard.harness.connectors.json_lines import JsonLines, Mark, open_lines
from fanboard.harness.connectors.json_stream import Shape
from fanboard.harness.connectors.messages import Message
from fanboard.harness.connectors.paging import PagedConnector, PageDraft, Reading
from fanboard.harness.connectors.protocol import ConnectorError, HistoryPage
from fanboard_domain.ledger.records import SessionRef

_HEAD_RECORDS = 1000
_PAGE_BYTES = 16 * 1024 * 1024
_SUFFIXES = (".jsonl", ".jsonl.zst")


class TranscriptReading(Reading):
    mark: Mark | None = None
    records: int = 0
    summaries: dict[str, str] = Field(default_factory=dict)
    """Titles that wait for the record that they summarise, by its id."""
    latest_ids: list[str] = Field(default_factory=list)
    title_rank: int = 0
    first_own_ordinal: int | None = None
    model: str | None = None
    finished: tuple[int, int] | None = None
    """The size and modification time of an archive that was read to its end, and need not be unpacked."""


class TranscriptConnector(PagedConnector):
    _shape: ClassVar[Shape]
    """Every member that `_identify` and `_interpret` look at."""

    def __init__(self, *, text: bool = False) -> None:
        super().__init__(text=text)
        self._paths: dict[SessionRef, Path] = {}

    @abstractmethod
    def _folders(self) -> list[Path]:
        """Where the harness keeps its transcripts."""

    @abstractmethod
    def _identify(self, path: Path, record: dict[str, Any]) -> str | None:
        """The session's id, if this record of the file settles it."""

    @abstractmethod
    def _interpret(
        self, ref: SessionRef, record: dict[str, Any], reading: TranscriptReading
    ) -> Message | None:
        """Update `reading`, and return the record's message if it has one."""

    def _companions(self, path: Path) -> list[Path]:
        """The transcripts that come along when this one is named."""
        return []

    def _read_beside(self, ref: SessionRef, path: Path, reading: TranscriptReading) -> None:
        """Update `reading` with what the harness keeps outside the transcript."""

    def find_sessions(self, source: str | None = None) -> Iterator[SessionRef | ConnectorError]:
        """`source` is a transcript, a folder of them or a session id."""
        if source is None:
            yield from self._found_in(self._folders())
        elif Path(source).is_dir():
            yield from self._found_in([Path(source)])
        else:
            ref = self._recognise(Path(source)) if Path(source).is_file() else self._search(source)
            if ref is None:
                raise ConnectorError(self._unrecognised(Path(source)))
            yield ref
            yield from self._recognise_all(self._companions(self._paths[ref]))

    def _found_in(self, folders: list[Path]) -> Iterator[SessionRef | ConnectorError]:
        found = self._recognise_all(transcripts_in(*folders))
        if (first := next(found, None)) is None:
            raise ConnectorError(f"There is no {self.provider} transcript in {_either(folders)}.")
        yield first
        yield from found

    def _recognise_all(self, paths: list[Path]) -> Iterator[SessionRef | ConnectorError]:
        for path in paths:
            try:
                if ref := self._recognise(path):
                    yield ref
            except ConnectorError as error:
                yield error

    def _search(self, session_id: str) -> SessionRef:
        name = session_id.rpartition("/")[2]
        candidates = [path for path in transcripts_in(*self._folders()) if name in path.name]
        for found in self._recognise_all(candidates):
            if isinstance(found, ConnectorError):
                raise found
            if found.session_id == session_id:
                return found
        raise ConnectorError(
            f"{session_id} is not a file, a folder or the id of a session in {_either(self._folders())}."
        )

    def _recognise(self, path: Path) -> SessionRef | None:
        """None for a file that is empty, or holds some other kind of record."""
        with open_lines(path, self._shape) as lines:
            kinds = set()
            for _, record in islice(lines.records(), _HEAD_RECORDS):
                kinds.add(type(record))
                if record and (session_id := self._identify(path, record)):
                    ref = SessionRef(provider=self.provider, session_id=session_id)
                    self._paths[ref] = path
                    return ref
        if kinds and dict not in kinds:
            raise ConnectorError(self._unrecognised(path))
        return None

    def _unrecognised(self, path: Path) -> str:
        return (
            f"{path} is not a {self.provider} transcript: no record names a session."
            " It must be UTF-8, with one JSON object on each line."
        )

    def _pages(self, ref: SessionRef, cursor: str | None) -> Iterator[HistoryPage]:
        if ref not in self._paths or not self._paths[ref].exists():
            self._search(ref.session_id)
        path = self._paths[ref]
        reading = TranscriptReading.from_cursor(cursor)
        self._read_beside(ref, path, reading)
        draft = PageDraft(ref, text=self._text)
        with open_lines(path, self._shape) as lines:
            status = path.stat()
            archive = (status.st_size, status.st_mtime_ns) if path.suffix == ".zst" else None
            if not archive or archive != reading.finished:
                if reading.mark and not lines.skip_to(reading.mark):
                    yield from self._pages(ref, None)
                    return
                reading.finished = None
                try:
                    yield from self._full_pages(ref, lines, reading, draft)
                except ZstdError:  # What came before the damage is still worth having.
                    reading.mark = lines.mark()
                    yield draft.turn(reading, lines.progress())
                    raise
                reading.mark, reading.finished = lines.mark(), archive
                if lines.half_written:
                    draft.warn(f"line {lines.line} is not whole, and is left for the next capture")
        yield draft.turn(reading, 1.0, last=True)

    def _full_pages(
        self, ref: SessionRef, lines: JsonLines, reading: TranscriptReading, draft: PageDraft
    ) -> Iterator[HistoryPage]:
        page_start = lines.offset
        for number, record in lines.records():
            reading.records += 1
            if record is None:
                draft.warn(f"line {number} is not a readable JSON object, and was skipped")
            elif message := self._interpret(ref, record, reading):
                draft.add(message)
            if draft.is_full() or lines.offset - page_start >= _PAGE_BYTES:
                reading.mark, page_start = lines.mark(), lines.offset
                yield draft.turn(reading, lines.progress())


def transcripts_in(*folders: Path) -> list[Path]:
    found = (path for folder in folders for path in sorted(folder.rglob("*.jsonl*")))
    return [path for path in found if path.name.endswith(_SUFFIXES) and path.is_file()]


def _either(folders: list[Path]) -> str:
    return " or ".join(map(str, folders))
