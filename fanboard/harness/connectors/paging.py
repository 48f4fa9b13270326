"""Serving `read_history` from one pass over a transcript, so that no page reads its start again."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from typing import ClassVar, Self

from pydantic import BaseModel, ValidationError

from fanboard.harness.connectors.messages import Message
from fanboard.harness.connectors.protocol import Capabilities, HistoryPage, SessionSnapshot, Unsupported
from fanboard_domain.ledger.records import ArtifactInput, Observation, SessionRef, SessionState

_PAGE_ENTRIES = 200
_PAGE_CHARS = 1_000_000


class Reading(BaseModel):
    """What the messages read so far say of their session. As JSON, it is the cursor."""

    title: str | None = None
    state: SessionState = "unknown"
    native_state: str | None = None
    observed_at: str | None = None

    @classmethod
    def from_cursor(cls, cursor: str | None) -> Self:
        """A cursor that cannot be read starts over, which is always safe."""
        try:
            return cls.model_validate_json(cursor or "{}")
        except ValidationError:
            return cls()

    def observe(self, state: SessionState, native_state: str | None, at: str | None) -> None:
        self.state, self.native_state, self.observed_at = state, native_state, at or self.observed_at

    def snapshot(self, ref: SessionRef, url: str | None = None) -> SessionSnapshot:
        observation = None
        if self.observed_at:
            observation = Observation(
                session=ref, state=self.state, observed_at=self.observed_at, native_state=self.native_state
            )
        return SessionSnapshot(ref=ref, url=url, title=self.title, observation=observation)


class PageDraft:
    def __init__(self, ref: SessionRef, *, text: bool, url: str | None = None) -> None:
        self._ref, self._text, self._url = ref, text, url
        self._artifacts: list[ArtifactInput] = []
        self._warnings: list[str] = []
        self._chars = 0

    def add(self, message: Message) -> None:
        self._artifacts.append(message.as_artifact(self._ref, text=self._text))
        self._chars += len(self._artifacts[-1].text or "")
        if self._text and (warning := message.text_warning()):
            self.warn(warning)

    def warn(self, warning: str) -> None:
        self._warnings.append(warning)

    def is_full(self) -> bool:
        return len(self._artifacts) + len(self._warnings) >= _PAGE_ENTRIES or self._chars >= _PAGE_CHARS

    def turn(self, reading: Reading, progress: float, *, last: bool = False) -> HistoryPage:
        """Give the page, and start an empty one."""
        cursor = reading.model_dump_json()
        page = HistoryPage(
            artifacts=self._artifacts,
            next_cursor=None if last else cursor,
            resume_cursor=cursor,
            snapshot=reading.snapshot(self._ref, self._url),
            warnings=self._warnings,
            progress=progress,
        )
        self._artifacts, self._warnings, self._chars = [], [], 0
        return page


class PagedConnector(ABC):
    """Keeps its pass open between pages, so give each thread a connector of its own."""

    provider: ClassVar[str]
    capabilities = Capabilities(activity=True, full_history=True, artifact_content=True)

    def __init__(self, *, text: bool = False) -> None:
        self._text = text
        self._paused: dict[tuple[SessionRef, str | None], Iterator[HistoryPage]] = {}

    def read_session(self, ref: SessionRef) -> SessionSnapshot | Unsupported:
        if ref.provider != self.provider:
            return self._foreign(ref)
        [last] = deque(self._pages(ref, None), maxlen=1)
        return last.snapshot or SessionSnapshot(ref=ref)

    def read_history(self, ref: SessionRef, cursor: str | None = None) -> HistoryPage | Unsupported:
        if ref.provider != self.provider:
            return self._foreign(ref)
        pages = self._paused.pop((ref, cursor), None) or self._pages(ref, cursor)
        page = next(pages)
        self._paused = {(ref, page.next_cursor): pages} if page.next_cursor else {}
        return page

    def _foreign(self, ref: SessionRef) -> Unsupported:
        return Unsupported(f"The {self.provider} connector cannot read a session of {ref.provider}.")

    @abstractmethod
    def _pages(self, ref: SessionRef, cursor: str | None) -> Iterator[HistoryPage]:
        """At least one page, of which only the last has no `next_cursor`."""
