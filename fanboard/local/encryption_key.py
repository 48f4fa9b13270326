"""The key that encrypts provider keys: the environment's, or else a home's, for its own database."""

import os
import secrets
from pathlib import Path

from pydantic import SecretStr

from fanboard.local.files import write_private
from fanboard_domain.settings import Settings

_FILE = "encryption_key"


def is_kept_in_home() -> bool:
    """Not for a database of the user's own, which processes on other machines may have to read."""
    settings = Settings.read(os.environ)
    return not (settings.encryption_key or settings.database_url)


def find(home: Path) -> SecretStr | None:
    if is_kept_in_home() and (home / _FILE).exists():
        return SecretStr((home / _FILE).read_text().strip())
    return Settings.read(os.environ).encryption_key


def find_or_make(home: Path) -> SecretStr | None:
    if is_kept_in_home() and not (home / _FILE).exists():
        write_private(home / _FILE, secrets.token_hex(24))
    return find(home)


def add(home: Path, keys: str) -> None:
    """Let the home read what another one encrypted."""
    own = find(home)
    write_private(home / _FILE, f"{own.get_secret_value()},{keys}" if own else keys)
