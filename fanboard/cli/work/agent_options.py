"""What `mission`, `research` and `agent` share: their options, the user's consent, and how they stop."""

import math
import signal
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from fanboard.cli.output import plain

if TYPE_CHECKING:
    import asyncio

F = TypeVar("F", bound=Callable[..., Any])

# No one may be watching, so an outage of the service is sat out, however long.
RETRY_SECONDS = math.inf


@dataclass(frozen=True, slots=True)
class AgentOptions:
    folder: Path | None
    yes: bool
    model: str | None
    api_base: str | None
    budget: str | None

    @property
    def working_folder(self) -> Path:
        return (self.folder or Path.cwd()).resolve()

    def require_consent(self) -> None:
        if self.yes:
            return
        warning = plain(f"Agents will change files in {self.working_folder}, and run shell commands as you.")
        if not sys.stdin.isatty():
            raise click.UsageError(f"{warning} There is no terminal to ask on: give --yes to agree.")
        click.confirm(f"{warning} Go on?", abort=True, err=True)


_OPTIONS = [
    click.option(
        "--folder",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="Where workers read, write and run commands.  [default: the current folder]",
    ),
    click.option("--yes", "-y", is_flag=True, help="Agree to that beforehand."),
    click.option("--model", help="A litellm name.  [default: FANBOARD_SUMMARY_MODEL]"),
    click.option("--api-base", metavar="URL", help="Its endpoint. Put its key in FANBOARD_AGENT_API_KEY."),
    click.option("--budget", metavar="LIMIT", help="Stop at US dollars, as 2.50, or tokens, as 500k-tokens."),
]


def agent_options(command: F) -> F:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def stop_signals() -> list[signal.Signals]:
    """SIGHUP is left ignored under nohup."""
    hang_up = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    return [signal.SIGINT, signal.SIGTERM, *hang_up]


def interruption() -> "asyncio.Event":
    """Set by the first stop signal. A second ends the process at once, unless it is SIGHUP.

    A terminal that closes may send two of those.
    """
    import asyncio

    loop, interrupted = asyncio.get_running_loop(), asyncio.Event()

    def heed() -> None:
        interrupted.set()
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, signal.SIG_DFL)

    for number in stop_signals():
        loop.add_signal_handler(number, heed)
    return interrupted
