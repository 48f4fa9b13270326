"""Where PostgreSQL and Redis are: as the environment says, else where the running local stack has them."""

import os

from pydantic import SecretStr

from fanboard.home import home
from fanboard.local.state import State
from fanboard_domain.errors import Invalid
from fanboard_domain.settings import Settings


def database_url() -> str:
    return _find("database_url")


def redis_url() -> str:
    return _find("redis_url")


def _find(setting: str) -> str:
    configured: SecretStr | None = getattr(Settings.read(os.environ), setting)
    if configured:
        return configured.get_secret_value().strip()
    state = State.read(home())
    if state and state.supervisor.alive and (url := getattr(state, setting)):
        return str(url)
    raise Invalid(
        f"FANBOARD_{setting.upper()} is not set, and no local stack is running in {home()}. "
        "Set it, or start one with `fanboard up`."
    )
