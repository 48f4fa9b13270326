"""Codex's `config.toml`. Its comments and layout are kept."""

import io
import sys
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

import tomlkit

from fanboard.environment import setting
from fanboard.harness.setup.edits import (
    SERVER_ARGUMENTS,
    SERVER_NAME,
    Edit,
    Table,
    reading,
    set_server,
    table_in,
    text_of,
)

_SECTION = "mcp_servers"
SERVER: dict[str, object] = {
    "command": sys.executable,
    # Its model sees a result whole, and would read the text and the structured content alike.
    "args": [*SERVER_ARGUMENTS, "--text-only"],
    # Otherwise `codex exec` starts its turn without the server, or refuses each call, and still exits with 0.
    "required": True,
    "default_tools_approval_mode": "approve",
}


def edits(home: Path, *, undo: bool) -> list[Edit]:
    """`home` is Fanboard's. A new text is used only if it means the old one, but for our server."""
    path = _config_file()
    server = {
        **SERVER,
        # Codex gives a server only the variables that are named.
        "env_vars": ["FANBOARD_URL", "FANBOARD_API_KEY", "FANBOARD_TOKEN"],
        "env": {"FANBOARD_HOME": str(home)},
    }
    with reading(path):
        before = _meaning(text := text_of(path))
        set_server(wanted := deepcopy(before), _SECTION, None if undo else server, path)
        if wanted == before:
            return []
        for draft in _drafts(text, None if undo else server, path):
            with suppress(tomllib.TOMLDecodeError):
                if _meaning(draft) == wanted:
                    return [Edit(path, draft)]
        raise ValueError(f"{_SECTION}.{SERVER_NAME} cannot be changed alone in this layout. Edit it by hand.")


def other_servers() -> dict[str, Table]:
    """The user's own MCP servers."""
    with reading(path := _config_file()):
        servers = table_in(_meaning(text_of(path)), _SECTION)
        return {name: table_in(servers, name) for name in servers if name != SERVER_NAME}


def _config_file() -> Path:
    return Path(setting("CODEX_HOME") or "~/.codex").expanduser() / "config.toml"


def _meaning(text: str) -> Table:
    """Floats stay text, since `nan` does not equal itself."""
    settings = tomllib.loads(text, parse_float=str)
    return {name: value for name, value in settings.items() if (name, value) != (_SECTION, {})}


def _drafts(text: str, server: Table | None, path: Path) -> Iterator[str]:
    """tomlkit comes last, for inline tables and for updates: it misplaces a new table among dotted keys."""
    yield _without_our_table(text) if server is None else _with_our_table(text, server)
    set_server(document := tomlkit.parse(text), _SECTION, server, path)
    yield tomlkit.dumps(document)


def _with_our_table(text: str, server: Table) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    gap = "" if not text else newline if text.endswith("\n") else newline * 2
    return text + gap + tomlkit.dumps({_SECTION: {SERVER_NAME: server}}).replace("\n", newline)


def _without_our_table(text: str) -> str:
    """Lines of comment stay, even inside it: they may be about what follows."""
    kept, inside = list[str](), False
    for statement, said in _statements(text):
        if statement.lstrip().startswith("["):
            inside = SERVER_NAME in said.get(_SECTION, ())
            if inside and kept and not kept[-1].strip():
                kept.pop()
        if not (inside and said):
            kept.append(statement)
    return "".join(kept)


def _statements(text: str) -> Iterator[tuple[str, Table]]:
    """Each header, pair, comment or empty line, and what it says by itself. A pair may span lines."""
    statement = ""
    for line in io.StringIO(text, newline="\n"):
        statement += line
        with suppress(tomllib.TOMLDecodeError):
            yield statement, tomllib.loads(statement)
            statement = ""
