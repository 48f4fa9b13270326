"""The options that `fanboard run` and `fanboard runner` share."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from fanboard.harness.runner.options import AGENT_NAMES, RunnerOptions
from fanboard.harness.runner.streak import QUICK_SECONDS

_DEFAULTS = RunnerOptions()
_SECONDS = click.FloatRange(0, 30 * 86_400, min_open=True)


def _not_blank(_: click.Context, __: click.Parameter, given: str | tuple[str, ...] | None) -> Any:
    """An unset shell variable must not switch a safeguard off in silence."""
    if any(not text.strip() for text in ([given] if isinstance(given, str) else given or ())):
        raise click.BadParameter("It is empty.")
    return given


def _text(name: str, metavar: str, meaning: str, **more: Any) -> Callable[[Any], Any]:
    return click.option(name, metavar=metavar, help=meaning, callback=_not_blank, **more)


def _seconds(name: str, meaning: str, kind: click.FloatRange = _SECONDS) -> Callable[[Any], Any]:
    default = getattr(_DEFAULTS, name.removeprefix("--").replace("-", "_"))
    return click.option(name, type=kind, metavar="SECONDS", default=default, show_default=True, help=meaning)


merge_into_option = _text(
    "--merge-into", "BRANCH", "Give each attempt a git worktree, and land its work here."
)
protect_option = _text(
    "--protect", "GLOB", "Fail an attempt that changes such a path. Repeatable.", multiple=True
)

_OPTIONS = [
    click.option("--agent", type=click.Choice(AGENT_NAMES), help="Run this agent, in place of a COMMAND."),
    _text("--model", "NAME", "That agent's model, for work whose definition names none."),
    click.option("--yes", "-y", is_flag=True, help="That agent may edit files and run commands."),
    _text("--check", "COMMAND", "Run by sh after the agent. Only its status 0 makes the task done."),
    merge_into_option,
    protect_option,
    _text("--remote", "NAME", "The branch lives on this git remote, so that many machines share it."),
    _seconds("--timeout", "For one attempt, unless its task gives its own.  [default: an hour, in a job]"),
    _seconds("--check-timeout", "For one run of the check.  [default: as for the attempt, else an hour]"),
    _seconds(
        "--backoff", "The first wait before a retry. Each later one doubles.", click.FloatRange(0, 86_400)
    ),
    _seconds("--max-wait", "How long a task may keep being postponed before it fails."),
    _seconds(
        "--lease-seconds",
        "How long work stays with a runner that has fallen silent.",
        click.FloatRange(1, 3600),
    ),
    click.option(
        "--max-quick-failures",
        type=click.IntRange(0),
        default=_DEFAULTS.max_quick_failures,
        show_default=True,
        help=f"Exit after this many failures in a row, each within {QUICK_SECONDS} seconds. 0 is never.",
    ),
]


def runner_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command gets them as one argument, `options`."""

    @wraps(command)
    def with_options(**given: Any) -> None:
        options = RunnerOptions(**{field.name: given.pop(field.name) for field in fields(RunnerOptions)})
        require_branch(options.merge_into, protect=options.protect, remote=options.remote)
        if options.agent and given["command"]:
            raise click.UsageError("Give --agent or a program after --, and not both.")
        if not options.agent and (options.model or options.yes):
            raise click.UsageError(
                "--model and --yes are for --agent. Give a program its own options after --."
            )
        command(options=options, **given)

    decorated: Callable[..., None] = with_options
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def require_branch(merge_into: str | None, **needing_it: object) -> None:
    for name, given in needing_it.items():
        if given and not merge_into:
            raise click.UsageError(
                f"--{name} needs --merge-into BRANCH, which gives each attempt a worktree."
            )
