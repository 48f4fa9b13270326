"""Where a local stack keeps its state, and how other programs find it."""

import getpass
import os
from pathlib import Path

import platformdirs

from fanboard.environment import setting

# Those of a home's files that hold a key or a password.
SECRET_FILES = ("connection.json", "api_key", "encryption_key", "stack.json")


def home() -> Path:
    chosen = setting("FANBOARD_HOME")
    return Path(chosen).expanduser().absolute() if chosen else platformdirs.user_state_path("fanboard")


def connection_file() -> Path:
    return home() / "connection.json"


def local_actor() -> str:
    """Who the person at this machine is to the ledger."""
    try:
        return f"local:{getpass.getuser()}"
    except (KeyError, OSError):  # A container may run under an id that has no name.
        return f"local:{os.getuid()}"
