"""The agent that the flags of `run` and `runner` ask for."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fanboard.client import AsyncClient
from fanboard.distribution import require_whole
from fanboard.runner.agents.agent import Agent, Escalating, Judge
from fanboard.runner.agents.command import Command
from fanboard.runner.agents.named import Named
from fanboard.runner.options import RunnerOptions

if TYPE_CHECKING:
    from fanboard.runner.agents.builtin import Builtin

_DENIED_WITHOUT_YES = {
    "claude": "every edit, and every command that does more than read, unless your own settings allow it",
    "codex": "every change to a file, since its commands run in a read-only sandbox",
    "builtin": "every edit and every command",
}
_NAMING_A_REVIEWERS_MODEL = "Set FANBOARD_SUMMARY_MODEL to a litellm name, which --review builtin then uses."


class _Unattended:
    """What the built-in agent does is in each attempt's log."""

    def tell(self, label: str, text: str) -> None:
        pass

    async def ask(self, label: str, question: str) -> None:
        return None


def chosen_agent(
    client: AsyncClient, options: RunnerOptions, command: Sequence[str], say: Callable[[str], None]
) -> Agent:
    agent: Agent = (
        _by_name(client, options.agent, options.model, options.yes)
        if options.agent
        else Command(command, client.url, Path.cwd())
    )
    if options.agent and options.escalate:
        agent = Escalating(agent, _by_name(client, options.agent, options.escalate, options.yes))
    agent.require_able(None)
    if options.agent and not options.yes:
        say(f"Without --yes, {options.agent} is denied {_DENIED_WITHOUT_YES[options.agent]}.")
    return agent


def chosen_reviewer(client: AsyncClient, options: RunnerOptions) -> Judge | None:
    """`--model` is its model too, if it is the same agent as the author."""
    if options.review is None:
        return None
    model = options.model if options.review == options.agent else None
    remedy = None if options.review == options.agent else _NAMING_A_REVIEWERS_MODEL
    (reviewer := _by_name(client, options.review, model, may_change=False, remedy=remedy)).require_able(None)
    return reviewer


def _by_name(
    client: AsyncClient, name: str, model: str | None, may_change: bool, remedy: str | None = None
) -> "Builtin | Named":
    """`remedy` is what to do if the built-in agent has no model, where `--model` would not help."""
    if name != "builtin":
        return Named(name, model, may_change, client.url, Path.cwd())
    require_whole("The built-in agent")
    from fanboard.agent.budget import Meter
    from fanboard.cli.work import agent_model
    from fanboard.runner.agents.builtin import Builtin

    chosen = agent_model.choose(model, None, remedy)
    return Builtin(client, agent_model.connect(chosen), Meter(None), _Unattended(), may_change)
