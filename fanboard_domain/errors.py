"""The refusals a caller can get. Each has a stable code, and a message that says what to do."""

from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from pydantic import ValidationError


class FanboardError(Exception):
    """Base of every refusal. `retry_after` is in seconds, and set when repeating the call may help."""

    code: ClassVar[str] = "internal"
    status: ClassVar[int] = 500

    def __init__(self, detail: str, *, retry_after: int | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.retry_after = retry_after


class Invalid(FanboardError):
    code = "invalid"
    status = 422

    @classmethod
    def from_validation(cls, error: "ValidationError") -> "Invalid":
        """Name the fields at fault. Their values are left out, since they may hold a secret."""
        faults = error.errors(include_url=False, include_input=False)
        return cls("; ".join(_describe(fault["loc"], fault["msg"]) for fault in faults[:5]))


class Unauthorized(FanboardError):
    code = "unauthorized"
    status = 401


class Forbidden(FanboardError):
    code = "forbidden"
    status = 403


class NotFound(FanboardError):
    code = "not_found"
    status = 404


class Conflict(FanboardError):
    code = "conflict"
    status = 409


class TooLarge(FanboardError):
    code = "too_large"
    status = 413


class Busy(FanboardError):
    """Nothing was done; try again after `retry_after`."""

    code = "busy"
    status = 429


class Unavailable(FanboardError):
    """The outcome is unknown; repeat the request with the same key."""

    code = "unavailable"
    status = 503


def error_of(code: str, detail: str, retry_after: int | None = None) -> FanboardError:
    kind = next((kind for kind in FanboardError.__subclasses__() if kind.code == code), FanboardError)
    return kind(detail, retry_after=retry_after)


def _describe(location: tuple[int | str, ...], message: str) -> str:
    path = ".".join(str(part)[:60] for part in location).encode(errors="replace").decode()
    message = message.removeprefix("Value error, ")
    return f"{path}: {message}" if path else message
