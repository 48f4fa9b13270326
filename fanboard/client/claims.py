"""A claim that is held for the length of a `with` block."""

import time
from contextlib import suppress

from fanboard.client.methods import SessionMethods
from fanboard.client.steps import Steps, in_time_for
from fanboard_domain.board.sharing import Rejected
from fanboard_domain.errors import Busy, Conflict, FanboardError, Unavailable

DEFAULT_TTL_SECONDS = 60


class ClaimRefused(Conflict):
    """The claim was not won, or was lost. `reason` is the rejection's code, such as `claim_held`."""

    def __init__(self, rejection: Rejected) -> None:
        super().__init__(rejection.reason, retry_after=1 if rejection.retryable else None)
        self.reason = rejection.code


class Claim:
    """`held` is false while renewals are overdue, and for good once one is refused."""

    note_id: int

    def __init__(self, session: SessionMethods, content: str, key: str | None, ttl_seconds: int) -> None:
        self._session, self._content, self._key, self._ttl_seconds = session, content, key, ttl_seconds
        self._loss: FanboardError | None = None
        self._sent_at = self._lapses_at = 0.0

    @property
    def held(self) -> bool:
        return self._loss is None and time.monotonic() < self._lapses_at

    @property
    def _renewal_seconds(self) -> float:
        """Counted from the last sending, since that may have taken effect long before its answer came."""
        return max(self._sent_at + self._ttl_seconds / 3 - time.monotonic(), 0)

    def _take(self) -> Steps[None]:
        """A late answer may repeat a lost one, about a claim that has lapsed since. So it asks again."""
        yield from self._post()
        if not self.held:
            yield from self._post()

    def _post(self) -> Steps[None]:
        self._sent_at = sent_at = time.monotonic()
        shared = yield from SessionMethods.share.steps(
            self._session, "CLAIM", self._content, key=self._key, ttl_seconds=self._ttl_seconds
        )
        if shared.rejected:
            raise ClaimRefused(shared.rejected[0])
        self._lapses_at = sent_at + self._ttl_seconds
        self.note_id = shared.admitted[0].id if shared.admitted else shared.renewed_claims[0]

    def _renew(self) -> Steps[None]:
        """An outage does not use the claim up, so only a definite refusal counts as its loss."""
        try:
            yield from in_time_for(self._ttl_seconds, self._post())
        except (Busy, Unavailable):
            pass
        except FanboardError as refusal:
            self._loss = refusal

    def _release(self) -> Steps[None]:
        """If this fails, the claim lapses by itself."""
        with suppress(FanboardError):
            yield from SessionMethods.retract_note.steps(self._session, self.note_id)

    def _raise_if_lost(self) -> None:
        """A session that ended inside the block gave its claim up, and did not lose it to anyone."""
        if isinstance(self._loss, ClaimRefused):
            raise self._loss
