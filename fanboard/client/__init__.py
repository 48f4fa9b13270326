"""The Python client. `Client` blocks and `AsyncClient` is awaited; their methods are the same."""

from importlib import import_module
from typing import TYPE_CHECKING

from fanboard_domain.errors import (
    Busy,
    Conflict,
    FanboardError,
    Forbidden,
    Invalid,
    NotFound,
    TooLarge,
    Unauthorized,
    Unavailable,
)

if TYPE_CHECKING:
    from fanboard.client.asynchronous import AsyncClient, AsyncSession
    from fanboard.client.blocking import Client, Session
    from fanboard.client.claims import Claim, ClaimRefused
    from fanboard_domain.work.agents import Agent
else:
    # The typed layer loads on first use, so that hooks and quick commands can use `endpoint` without it.
    _TYPED = {
        "Agent": "fanboard_domain.work.agents",
        "AsyncClient": "fanboard.client.asynchronous",
        "AsyncSession": "fanboard.client.asynchronous",
        "Claim": "fanboard.client.claims",
        "ClaimRefused": "fanboard.client.claims",
        "Client": "fanboard.client.blocking",
        "Session": "fanboard.client.blocking",
    }

    def __getattr__(name):
        if name not in _TYPED:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_TYPED[name]), name)

    def __dir__():
        return sorted({*globals(), *_TYPED})


__all__ = [
    "Agent",
    "AsyncClient",
    "AsyncSession",
    "Busy",
    "Claim",
    "ClaimRefused",
    "Client",
    "Conflict",
    "FanboardError",
    "Forbidden",
    "Invalid",
    "NotFound",
    "Session",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
]
