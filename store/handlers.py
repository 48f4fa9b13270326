"""Importing this binds a handler to every operation. `share_note` and `take_update` have their own paths."""

from store import (
    agents,
    credentials,
    endings,
    events,
    leases,
    ledger_calls,
    mission_commands,
    notes,
    page,
    sessions,
    spawning,
    subtasks,
    toolsets,
    workers,
)

__all__ = [
    "agents",
    "credentials",
    "endings",
    "events",
    "leases",
    "ledger_calls",
    "mission_commands",
    "notes",
    "page",
    "sessions",
    "spawning",
    "subtasks",
    "toolsets",
    "workers",
]
