"""JSON of any size in bounded memory.

Streaming parsers hold each string whole, and one tool result can be most of a gigabyte. This one is
told which members to keep, and passes over the others without holding or checking them.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeAlias

Shape: TypeAlias = Mapping[str, "Shape"]
"""The members to keep, each with the shape of its own members. A list's items share the list's shape."""

CHUNK_BYTES = 64 * 1024
MAX_STRING_BYTES = 4 * 1024 * 1024

_MAX_VALUE_BYTES = 5 * 1024 * 1024
_SHORT_STRING_BYTES = 1024
_BYTES_PER_VALUE = 100

_SPACE = re.compile(rb"(?:\xef\xbb\xbf)?[ \t\r\n]*")
_STRING_BODY = re.compile(rb'[^"\\]*(?:\\.[^"\\]*)*', re.DOTALL)
_SCALAR = re.compile(rb"[-+.\w]*")
_FILLER = re.compile(rb'[^"\[\]{}]*')
_DECODER = json.JSONDecoder(strict=False)


class Clipped(str):
    """The start of a string that was too long to keep."""


def parse(source: bytes) -> Any:
    """Bytes that are not UTF-8 become lone surrogates, so they cost one character and not the record."""
    return _DECODER.decode(source.decode("utf-8", "surrogateescape").removeprefix("\ufeff"))


def fields(*names: str, **nested: Shape) -> Shape:
    return {name: {} for name in names} | nested


class JsonStream:
    """Raises ValueError where the JSON is broken or ends early."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._buffer = b""
        self._at = 0
        self._bytes_left = _MAX_VALUE_BYTES

    def read(self, shape: Shape) -> Any:
        """The next value, with only the members in `shape`."""
        self._bytes_left = _MAX_VALUE_BYTES
        return self._value(shape)

    def members(self) -> Iterator[str]:
        """The keys of the next value, an object. Read or skip each one's value before taking the next."""
        for _ in self._entries(b"{", b"}"):
            key = self._string(_SHORT_STRING_BYTES)
            self._take(b":")
            yield key

    def items(self) -> Iterator[None]:
        """As `members`, for a list."""
        return self._entries(b"[", b"]")

    def skip(self) -> None:
        depth = 0
        while True:
            first = self._peek()
            if first == b'"':
                self._raw_string(0)
            elif first in b"[{]}":
                depth += 1 if first in b"[{" else -1
                self._at += 1
            else:
                self._run(_FILLER if depth else _SCALAR, 0)
            if depth <= 0:
                return

    def end(self) -> None:
        """Refuse anything but white space after the last value."""
        if self._buffer[self._at :].strip() or any(chunk.strip() for chunk in self._chunks):
            raise ValueError("more follows its end")

    def _value(self, shape: Shape) -> Any:
        self._bytes_left -= _BYTES_PER_VALUE
        if self._bytes_left < -MAX_STRING_BYTES:
            raise ValueError("it has too many parts")
        match self._peek():
            case b"{":
                kept = {}
                for key in self.members():
                    if key in shape:
                        kept[key] = self._value(shape[key])
                    else:
                        self.skip()
                return kept
            case b"[":
                return [self._value(shape) for _ in self.items()]
            case b'"':
                return self._string(max(_SHORT_STRING_BYTES, min(self._bytes_left, MAX_STRING_BYTES)))
            case _:
                return parse(self._run(_SCALAR, _SHORT_STRING_BYTES))

    def _entries(self, opening: bytes, closing: bytes) -> Iterator[None]:
        self._take(opening)
        if self._peek() != closing:
            yield
            while self._peek() != closing:
                self._take(b",")
                yield
        self._take(closing)

    def _string(self, limit: int) -> str:
        raw = self._raw_string(limit + 1)
        self._bytes_left -= len(raw)
        if len(raw) <= limit:
            return str(parse(b'"%b"' % raw))
        for end in range(limit, limit - len(r"\u0000"), -1):
            with suppress(ValueError):  # The cut fell inside an escape.
                return Clipped(parse(b'"%b"' % raw[:end]))
        raise ValueError("a string has a bad escape")

    def _raw_string(self, limit: int) -> bytes:
        self._take(b'"')
        raw = self._run(_STRING_BODY, limit)
        while self._peek() == b"\\":  # A chunk ended between a backslash and what it escapes.
            self._refill()
            raw += self._run(_STRING_BODY, limit - len(raw))
        self._take(b'"')
        return raw

    def _run(self, pattern: re.Pattern[bytes], limit: int) -> bytes:
        """Pass over what `pattern` matches, across chunks, and return its first `limit` bytes."""
        kept = bytearray()
        while found := pattern.match(self._buffer, self._at):
            kept += self._buffer[self._at : min(found.end(), self._at + limit - len(kept))]
            self._at = found.end()
            if self._at < len(self._buffer):
                break
            self._refill()
        return bytes(kept)

    def _peek(self) -> bytes:
        first = self._buffer[self._at : self._at + 1]
        if first in b" \t\r\n\xef":
            self._run(_SPACE, 0)
            first = self._buffer[self._at : self._at + 1]
        return first

    def _take(self, expected: bytes) -> None:
        if self._peek() != expected:
            raise ValueError(f"expected {expected.decode()}")
        self._at += 1

    def _refill(self) -> None:
        chunk = next(self._chunks, b"")
        if not chunk:
            raise ValueError("it ends early")
        self._buffer, self._at = self._buffer[self._at :] + chunk, 0
