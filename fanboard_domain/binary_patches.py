"""Reading what `git diff --binary` packs: each way of a change is a hunk, deflated and in Base85."""

import re
import zlib
from base64 import b85decode
from collections.abc import Iterator

HEADING = "GIT binary patch"
# Its one group is the hunks. The first letter of a line of data says how many bytes the line holds.
PATCH = re.compile(rf"{HEADING}\r?\n((?:(?:literal|delta) \d+\r?\n(?:[A-Za-z]\S+(?:\r?\n|\Z))+(?:\r?\n)?)+)")
# What git writes for a file with no bytes.
EMPTY_HUNK = "literal 0\nHcmV?d00001\n\n"

_HUNK = re.compile(r"(literal|delta) \d+\s+(.*?)(?=(?:literal|delta) |\Z)", re.DOTALL)
_HIGH_BIT = 0x80


def contents(hunks: str) -> Iterator[bytes]:
    """All that can be read from each without the repository, even if it was cut short."""
    for kind, lines in _HUNK.findall(hunks):
        inflater, data = zlib.decompressobj(), bytearray()
        for line in lines.split():
            try:
                data += inflater.decompress(b85decode(line[1:]))
            except (ValueError, zlib.error):
                break
        yield bytes(data) if kind == "literal" else _inserted(data)


def _inserted(delta: bytearray) -> bytes:
    """A delta is two sizes, and then orders to copy from the old file or to insert up to 127 bytes."""
    at, sizes_left, inserted = 0, 2, bytearray()
    while at < len(delta):
        order, at = delta[at], at + 1
        if sizes_left:
            sizes_left -= order < _HIGH_BIT
        elif order >= _HIGH_BIT:
            at += (order - _HIGH_BIT).bit_count()
        else:
            inserted += delta[at : at + order]
            at += order
    return bytes(inserted)
