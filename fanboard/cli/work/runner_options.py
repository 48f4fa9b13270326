"""The options of `fanboard run` and `fanboard runner`. Missions share some."""

from collections.abc import Callable
from dataclasses import fields
from functools import reduce, wraps
from typing import TYPE_CHECKING, Any

import click

from fanboard.runner.options import AGENT_NAMES, QUICK_SECONDS, RunnerOptions

if TYPE_CHECKING:
    from fanboard_domain.work.usage import Budget

EXIT_PAUSED = 3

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


def _all_of(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


workspace_options = _all_of(
    _text("--merge-into", "BRANCH", "Give each attempt a private clone, and land its work here."),
    _text("--protect", "GLOB", "Fail an attempt that changes such a path. Repeatable.", multiple=True),
    _text("--setup", "COMMAND", "Prepares a workspace, such as `npm ci`. What it makes never lands."),
    _text("--commit-message", "TEMPLATE", "With {name}, {goal}, {summary} and the task's vars."),
)
sandbox_options = _all_of(
    _text(
        "--allow-write", "PATH", "Open this file, folder or socket in the sandbox. Repeatable.", multiple=True
    ),
    _text(
        "--pass-env", "NAME", "Pass this variable on, although it is a credential. Repeatable.", multiple=True
    ),
    click.option(
        "--no-sandbox",
        is_flag=True,
        envvar="FANBOARD_NO_SANDBOX",
        help="For a machine where none can start, or that is a sandbox itself.",
    ),
)

new_checks_option = click.option(
    "--new-checks", is_flag=True, help="The job's checks become the ones that are given now."
)

budget_option = _text(
    "--budget", "AMOUNT", "Pause the job at US dollars, as 2.50, or tokens, as 500k-tokens."
)

_OPTIONS = [
    click.option("--agent", type=click.Choice(AGENT_NAMES), help="Run this agent, in place of a COMMAND."),
    _text("--model", "NAME", "That agent's model, for work whose definition names none."),
    _text("--escalate", "MODEL", "That agent's model for a task's last attempt."),
    click.option("--yes", "-y", is_flag=True, help="That agent may edit files and run commands."),
    _text("--check", "COMMAND", "Run by sh after the agent. Only its status 0 makes the task done."),
    _text("--suite", "COMMAND", "The slow check that all tasks share. It runs on batches, before they land."),
    click.option(
        "--skip-passing", is_flag=True, help="A task whose check already passes is done, with no agent."
    ),
    click.option(
        "--review", type=click.Choice(AGENT_NAMES), help="A second agent, which may send a change back."
    ),
    workspace_options,
    _text("--remote", "NAME", "The branch lives on this git remote, so that many machines share it."),
    click.option("--in-place", is_flag=True, help="Several editing agents may share the current folder."),
    sandbox_options,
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
        help=f"Exit after this many failures in a row, each within {QUICK_SECONDS} seconds. "
        "0 is never, and a job does not pause for a streak of failures either.",
    ),
]


def runner_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command gets them as one argument, `options`."""

    @wraps(command)
    def with_options(**given: Any) -> None:
        options = RunnerOptions(**{field.name: given.pop(field.name) for field in fields(RunnerOptions)})
        require_branch(options)
        if options.skip_passing and not options.check:
            raise click.UsageError("--skip-passing needs --check.")
        if options.in_place and options.merge_into:
            raise click.UsageError("Give --in-place or --merge-into, and not both.")
        if options.agent and given["command"]:
            raise click.UsageError("Give --agent or a program after --, and not both.")
        if not options.agent and (options.model or options.yes or options.escalate):
            raise click.UsageError(
                "--model, --escalate and --yes are for --agent. Give a program its own options after --."
            )
        command(options=options, **given)

    decorated: Callable[..., None] = _all_of(*_OPTIONS)(with_options)
    return decorated


def require_branch(options: RunnerOptions) -> None:
    for name in "protect", "remote", "commit_message", "review", "suite":
        if getattr(options, name) and not options.merge_into:
            flag = name.replace("_", "-")
            raise click.UsageError(f"--{flag} needs --merge-into BRANCH, which gives each attempt a clone.")


def budget_for(options: RunnerOptions, typed: str | None) -> "Budget | None":
    from fanboard_domain.work.usage import Budget

    budget = Budget.read(typed) if typed else None
    if budget and budget.unit == "dollars" and "codex" in (options.agent, options.review):
        raise click.UsageError("Codex gives no cost. Give a budget in tokens, such as 500k-tokens.")
    return budget


def crowding(options: RunnerOptions, slots: int) -> str | None:
    """What to say if several named agents would edit one folder, and the user has not asked for that."""
    if slots <= 1 or not options.yes or options.merge_into or options.in_place:
        return None
    return (
        f"{slots} agents would edit this folder at once, and undo each other's work. "
        "Give --merge-into BRANCH, so that each has a clone, or --in-place if their tasks cannot meet."
    )
