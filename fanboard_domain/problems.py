"""A refusal as it travels. It is apart from `errors`, so that hooks and commands start without pydantic."""

from typing import Self

from fanboard_domain.errors import FanboardError, error_of
from fanboard_domain.models import BaseModel


class Problem(BaseModel):
    """A refusal as it travels: an RFC 9457 problem document."""

    title: str
    status: int
    code: str
    detail: str
    retry_after: int | None = None

    @classmethod
    def of(cls, error: FanboardError) -> Self:
        return cls(
            title=error.code.replace("_", " ").capitalize(),
            status=error.status,
            code=error.code,
            detail=error.detail,
            retry_after=error.retry_after,
        )

    def as_error(self) -> FanboardError:
        return error_of(self.code, self.detail, self.retry_after)
