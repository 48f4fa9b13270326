"""The records of a JSON Lines file, plain or Zstandard, which may still be growing."""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zstandard

from fanboard.harness.connectors.json_stream import CHUNK_BYTES, JsonStream, Shape, parse
from fanboard.harness.connectors.protocol import ConnectorError

LONG_LINE_BYTES = 2 * 1024 * 1024
"""A shorter line is parsed whole, which is quicker. A longer one is streamed."""

_TAIL_BYTES = 4096


@dataclass(frozen=True)
class Mark:
    """The end of a line, with the hash of the bytes before it, by which a rewritten file is told."""

    offset: int
    line: int
    tail_bytes: int
    tail_hash: str


class JsonLines:
    def __init__(self, file: io.BufferedReader, shape: Shape, *, compressed: bool) -> None:
        self._file = file
        self._text: io.BufferedReader = file
        if compressed:
            unpacked: Any = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            self._text = io.BufferedReader(unpacked, CHUNK_BYTES)
        self._shape = shape
        self._tail = b""
        self.offset = 0
        self.line = 1
        self.half_written = False

    def mark(self) -> Mark:
        return Mark(self.offset, self.line, len(self._tail), hashlib.sha256(self._tail).hexdigest())

    def skip_to(self, mark: Mark) -> bool:
        """False if the file no longer holds what it held before `mark`."""
        start = mark.offset - mark.tail_bytes
        if self._text is self._file:
            self._file.seek(start)
        else:
            while start and (passed := self._text.read(min(start, CHUNK_BYTES))):
                start -= len(passed)
        self._tail = self._text.read(mark.tail_bytes)
        self.offset, self.line = mark.offset, mark.line
        return self.mark() == mark

    def progress(self) -> float:
        return min(1.0, self._file.tell() / max(1, os.fstat(self._file.fileno()).st_size))

    def records(self) -> Iterator[tuple[int, dict[str, Any] | None]]:
        """Each line's number and object, or None if it is damaged. A half-written last line is left."""
        while start := self._text.readline(LONG_LINE_BYTES):
            line = _Line(start, self._text)
            record = self._read(line)
            if record is None and not line.ended:
                self.half_written = not start.isspace()
                return
            number = self.line
            self._tail = (self._tail + line.tail)[-_TAIL_BYTES:]
            self.offset += line.size
            self.line += line.ended
            if not start.isspace():
                yield number, record

    def _read(self, line: "_Line") -> dict[str, Any] | None:
        chunks = line.chunks()
        try:
            # A crash can leave a run of NULs, after which the harness goes on writing.
            record = JsonStream(chunks).read(self._shape) if line.is_long else parse(line.start.lstrip(b"\0"))
        except (ValueError, RecursionError):
            record = None
        if line.is_long:
            for _ in chunks:
                pass
        return record if isinstance(record, dict) else None


class _Line:
    """A line whose start has been read. `size`, `tail` and `ended` follow what is read of the rest."""

    def __init__(self, start: bytes, text: io.BufferedReader) -> None:
        self._text = text
        self.start = start
        self.size = len(start)
        self.tail = start[-_TAIL_BYTES:]
        self.is_long = len(start) == LONG_LINE_BYTES

    @property
    def ended(self) -> bool:
        return self.tail.endswith(b"\n")

    def chunks(self) -> Iterator[bytes]:
        for at in range(0, len(self.start), CHUNK_BYTES):
            yield self.start[at : at + CHUNK_BYTES]
        while not self.ended and (chunk := self._text.readline(CHUNK_BYTES)):
            self.size += len(chunk)
            self.tail = (self.tail + chunk)[-_TAIL_BYTES:]
            yield chunk


@contextmanager
def open_lines(path: Path, shape: Shape) -> Iterator[JsonLines]:
    """Of a long line, only the members in `shape` are kept."""
    try:
        with path.open("rb") as file:
            yield JsonLines(file, shape, compressed=path.suffix == ".zst")
    except OSError as error:
        raise ConnectorError(f"{path} cannot be read: {error.strerror}.") from None
    except zstandard.ZstdError as error:
        raise ConnectorError(f"{path} cannot be decompressed: {error}.") from None
