"""Importing this binds a handler to every operation. `share_note` and `take_update` have their own paths."""

from store import dashboard
from store.board import notes
from store.ledger import served
from store.missions import commands
from store.sessions import endings, events, sessions, toolsets
from store.tenants import credentials
from store.work import agents, leases, spawning, subtasks, workers

__all__ = [
    "agents",
    "commands",
    "credentials",
    "dashboard",
    "endings",
    "events",
    "leases",
    "notes",
    "served",
    "sessions",
    "spawning",
    "subtasks",
    "toolsets",
    "workers",
]
