"""A refusal as it travels."""

from fanboard_domain.errors import FanboardError, error_of
from fanboard_domain.models import BaseModel


class Problem(BaseModel):
    """A refusal as it travels: an RFC 9457 problem document."""

    title: str
    status: int
    code: str
    detail: str
    retry_after: int | None = None

    def as_error(self) -> FanboardError:
        return error_of(self.code, self.detail, self.retry_after)
