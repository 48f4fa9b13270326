"""The agent that the flags of `run` and `runner` ask for."""

from collections.abc import Callable, Sequence
from pathlib import Path

from fanboard.client import AsyncClient
from fanboard.distribution import require_whole
from fanboard.runner.agents.agent import Agent
from fanboard.runner.agents.command import Command
from fanboard.runner.agents.named import Named
from fanboard.runner.options import RunnerOptions

_DENIED_WITHOUT_YES = {
    "claude": "every edit, and every command that does more than read, unless your own settings allow it",
    "codex": "every change to a file, since its commands run in a read-only sandbox",
    "builtin": "every edit and every command",
}


class _Unattended:
    """What the built-in agent does is in each attempt's log."""

    def tell(self, label: str, text: str) -> None:
        pass

    async def ask(self, label: str, question: str) -> None:
        return None


def chosen_agent(
    client: AsyncClient, options: RunnerOptions, command: Sequence[str], say: Callable[[str], None]
) -> Agent:
    agent: Agent
    if options.agent is None:
        agent = Command(command, client.url, Path.cwd())
    elif options.agent == "builtin":
        require_whole("The built-in agent")
        from fanboard.agent.budget import Meter
        from fanboard.cli.work import agent_model
        from fanboard.runner.agents.builtin import Builtin

        model = agent_model.connect(agent_model.choose(options.model, None))
        agent = Builtin(client, model, Meter(None), _Unattended(), options.yes)
    else:
        agent = Named(options.agent, options.model, options.yes, client.url, Path.cwd())
    agent.require_able(None)
    if options.agent and not options.yes:
        say(f"Without --yes, {options.agent} is denied {_DENIED_WITHOUT_YES[options.agent]}.")
    return agent
