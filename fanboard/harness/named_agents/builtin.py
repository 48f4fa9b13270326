"""The built-in agent, as `fanboard agent`."""

import sys
from pathlib import Path

from fanboard.harness.named_agents.role import Role
from fanboard_domain.errors import Invalid

PROGRAM = sys.executable
DENIED = "every edit and every command"
# It keeps these from the commands that it runs.
VARIABLES: tuple[str, ...] = ("FANBOARD_SUMMARY_API_KEY", "FANBOARD_SUMMARY_OPTIONS")


def arguments(role: Role, home: Path) -> list[str]:
    """It reads the definition itself, and a `--model` is only its default."""
    role.require_whole_tools()
    return [
        *("-P", "-m", "fanboard", "agent"),
        "--yes" if role.may_change else "--read-only",
        *([f"--model={role.model}"] if role.model else []),
    ]


def require_usable(model: str) -> None:
    """For a definition's model. A name such as `sonnet` must not pick a hosted provider."""
    if "/" not in model:
        raise Invalid(f"it needs a model written as provider/model, unlike {model!r}.")
