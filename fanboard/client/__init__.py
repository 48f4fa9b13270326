"""The Python client. `Client` blocks and `AsyncClient` is awaited; their methods are the same."""

from fanboard.client.asynchronous import AsyncClient, AsyncSession
from fanboard.client.blocking import Client, Session
from fanboard.client.claims import Claim, ClaimRefused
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
from fanboard_domain.work.agents import Agent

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
