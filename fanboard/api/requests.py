"""A caller's request and its answer, whichever transport they came by."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from fanboard_domain.credentials import Caller
from fanboard_domain.operations import Operation


@dataclass(frozen=True, slots=True)
class Request:
    """`id` names this one HTTP request, in the logs too. `key` is the caller's Idempotency-Key."""

    id: UUID
    caller: Caller
    operation: Operation[Any, Any]
    session_id: UUID | None
    body: Any
    key: str | None = None


@dataclass(frozen=True, slots=True)
class Answer:
    """`json` is None when there is nothing to give."""

    json: str | None
    retry_after: int | None = None
