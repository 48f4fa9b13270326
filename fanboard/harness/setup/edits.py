"""Changing a user's settings file, and nothing in it but Fanboard's entries."""

import shutil
import tempfile
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tomlkit.exceptions import TOMLKitError

from fanboard_domain.errors import Conflict, Invalid

SERVER_NAME = "fanboard"
# With -P, a `tasks.py` or `store.py` in the agent's folder cannot shadow ours.
SERVER_ARGUMENTS = ["-P", "-m", "fanboard", "mcp"]

Table = MutableMapping[str, Any]


@dataclass(frozen=True, slots=True)
class Edit:
    """A file's new text. A file that is left with nothing in it is removed."""

    path: Path
    text: str

    def apply(self) -> None:
        """In one step. A symbolic link and the file's mode are kept."""
        target = self.path.resolve()
        with reading(self.path):
            if self.text.strip() in ("", "{}") and not self.path.is_symlink():
                target.unlink(missing_ok=True)
                return
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=target.parent, delete=False) as draft:
                # JSON may hold a lone surrogate, which this spells as JSON does.
                draft.write(self.text.encode(errors="backslashreplace"))
            if target.exists():
                shutil.copymode(target, draft.name)
            Path(draft.name).replace(target)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in any fault of its reading, parsing or writing."""
    try:
        yield
    except (OSError, ValueError, TOMLKitError) as error:
        raise Invalid(f"{path} was left as it is: {error}") from None


def text_of(path: Path) -> str:
    return path.read_bytes().decode("utf-8-sig") if path.exists() else ""


def table_in(settings: Table, name: str) -> Table:
    if not isinstance(table := settings.get(name, {}), MutableMapping):
        raise ValueError(f"its {name!r} is not a table of settings")
    return table


def set_server(settings: Table, section: str, server: Table | None, path: Path) -> None:
    """None removes it. The user's additions to the entry stay, and an entry of their own is left alone."""
    servers = table_in(settings, section)
    present = table_in(servers, SERVER_NAME)
    is_ours = list(present.get("args", ()))[: len(SERVER_ARGUMENTS)] == SERVER_ARGUMENTS
    if server is None:
        if is_ours:
            del servers[SERVER_NAME]
            if not servers:
                del settings[section]
    elif is_ours:
        server["env"] = {**table_in(present, "env"), **server["env"]}
        present.update({name: value for name, value in server.items() if present.get(name) != value})
    elif present:
        raise Conflict(f"{path} has an MCP server {SERVER_NAME!r} that setup did not write. Rename it first.")
    elif section in settings:
        servers[SERVER_NAME] = server
    else:
        settings[section] = {SERVER_NAME: server}
