"""The ledger as an operator looks through it: units with their reasons, and artifacts with their matches."""

import re
from collections.abc import Collection

from pydantic import Field

from fanboard_domain.arguments import Arguments
from fanboard_domain.dashboard.board import Query
from fanboard_domain.dashboard.fanouts import Offset
from fanboard_domain.ledger.canonical import canonical_json
from fanboard_domain.ledger.records import (
    Artifact,
    ArtifactSummary,
    Bookmark,
    Page,
    Unit,
    UnitEvent,
    UnitStatus,
)
from fanboard_domain.ledger.search import fold
from fanboard_domain.ledger.values import Filled
from fanboard_domain.models import BaseModel

_CHARS_BEFORE, _CHARS_AFTER = 80, 160


class FindUnits(Arguments):
    query: Query = ""
    status: UnitStatus | None = None
    offset: Offset = 0


class ShowUnit(Arguments):
    id: Filled
    history_offset: Offset = 0
    bookmarks_offset: Offset = 0


class FindArtifacts(Arguments):
    query: Query = ""
    provider: Query = ""
    kind: Query = ""
    offset: Offset = 0


class ExplainedUnit(BaseModel):
    unit: Unit
    status_change: UnitEvent | None = Field(description="The event that gave it its status.")


class DashboardUnits(BaseModel):
    items: list[ExplainedUnit]
    next_offset: int | None


class DashboardUnit(ExplainedUnit):
    history: Page[UnitEvent] = Field(description="Newest first.")
    bookmarks: Page[Bookmark] = Field(description="Newest first.")


class UnitLink(BaseModel):
    id: str
    title: str


class FoundArtifact(BaseModel):
    artifact: ArtifactSummary
    excerpt: str
    unit: UnitLink | None = Field(description="That of its session.")
    pinned_to: list[UnitLink]


class DashboardArtifacts(BaseModel):
    items: list[FoundArtifact]
    next_offset: int | None


def has_words(found: ExplainedUnit, query: str) -> bool:
    """As on a board, `svc2` is no part of `svc20`."""
    unit, reason = found.unit, found.status_change and found.status_change.reason
    texts = [unit.id, unit.title, unit.objective, unit.acceptance, str(unit.lead), reason or ""]
    searched = fold("\n".join(texts))
    patterns = (re.escape(word) + (r"(?!\d)" if word[-1].isdigit() else "") for word in fold(query).split())
    return all(re.search(pattern, searched) for pattern in patterns)


def spelling_of(typed: str, known: Collection[str]) -> str:
    """The ledger's names have a case, which a person who types one may not know."""
    return typed if typed in known else next((name for name in known if fold(name) == fold(typed)), typed)


def excerpt_at_match(artifact: Artifact, query: str) -> str:
    """From the text, unless only the metadata matches. With no query it is the start."""
    texts = [artifact.text or "", canonical_json(artifact.metadata) if artifact.metadata else ""]
    text = next((text for text in texts if text and fold(query) in fold(text)), texts[0])
    match = max(fold(text).find(fold(query)), 0)
    start, end = max(match - _CHARS_BEFORE, 0), match + len(query) + _CHARS_AFTER
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
