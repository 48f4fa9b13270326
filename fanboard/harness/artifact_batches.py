"""Fitting artifacts into requests of at most 20 items and 1 MiB."""

import json
from collections.abc import Iterable, Iterator

from fanboard_domain.arguments import MAX_BODY_BYTES
from fanboard_domain.ledger.records import PAGE_SIZE, ArtifactInput

_ROOM_BYTES = MAX_BODY_BYTES - 4096
# JSON takes at most 12 bytes for a character, so a part always fits, with room for its metadata.
_PART_CHARS = 64_000


def fits(artifact: ArtifactInput) -> bool:
    return _size(artifact) <= _ROOM_BYTES


def in_parts(artifact: ArtifactInput) -> list[ArtifactInput]:
    """The artifact if it fits in a request, else numbered parts whose texts add up to its text."""
    if not artifact.text or len(artifact.text) <= _PART_CHARS or fits(artifact):
        return [artifact]
    pieces = list(_pieces(artifact.text))
    return [
        artifact.model_copy(
            update={"text": piece, "metadata": artifact.metadata | {"part": number, "parts": len(pieces)}}
        )
        for number, piece in enumerate(pieces, start=1)
    ]


def in_batches(artifacts: Iterable[ArtifactInput]) -> Iterator[list[ArtifactInput]]:
    batch: list[ArtifactInput] = []
    used = 0
    for artifact in artifacts:
        size = _size(artifact)
        if batch and (len(batch) == PAGE_SIZE or used + size > _ROOM_BYTES):
            yield batch
            batch, used = [], 0
        batch.append(artifact)
        used += size
    if batch:
        yield batch


def _pieces(text: str) -> Iterator[str]:
    """Cut after a line or a word where one is near, because a search cannot match across parts."""
    start = 0
    while len(text) - start > _PART_CHARS:
        limit = start + _PART_CHARS
        ends = (text.rfind(space, limit - _PART_CHARS // 8, limit) + 1 for space in "\n ")
        end = next(filter(None, ends), limit)
        yield text[start:end]
        start = end
    yield text[start:]


def _size(artifact: ArtifactInput) -> int:
    return len(json.dumps(artifact.to_wire()))
