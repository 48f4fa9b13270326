"""Codex's `config.toml`. Its comments and layout are kept."""

import os
import sys
from pathlib import Path

import tomlkit

from fanboard.harness.setup.edits import SERVER_ARGUMENTS, Edit, reading, set_server, text_of


def edits(home: Path, *, undo: bool) -> list[Edit]:
    """`home` is Fanboard's."""
    path = Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser() / "config.toml"
    server = {
        "command": sys.executable,
        "args": SERVER_ARGUMENTS,
        # Codex gives a server only the variables that are named.
        "env_vars": ["FANBOARD_URL", "FANBOARD_API_KEY", "FANBOARD_TOKEN"],
        "env": {"FANBOARD_HOME": str(home)},
    }
    with reading(path):
        settings = tomlkit.parse(text_of(path))
        before = settings.unwrap()
        set_server(settings, "mcp_servers", None if undo else server, path)
        text = tomlkit.dumps(settings)
        if tomlkit.parse(text).unwrap() == before:
            return []
    return [Edit(path, text)]
