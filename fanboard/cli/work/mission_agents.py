"""What a mission's `--agent` and `--model` come to."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import click

from fanboard.agent.budget import Meter
from fanboard.agent.resources import User
from fanboard.cli.work.agent_options import AgentOptions
from fanboard.client import AsyncClient
from fanboard.missions.mission import SavedOptions
from fanboard.runner.agents.builtin import Builtin
from fanboard.runner.agents.named import Named
from fanboard_domain.work.usage import Budget

if TYPE_CHECKING:
    from fanboard_domain.board.verdicts import SummaryModel


@dataclass(frozen=True, slots=True)
class Choice:
    """It is made before the user is asked for consent. `endpoint` is a digest."""

    agent: str
    model: str | None
    endpoint: str | None = None
    builtins_model: "SummaryModel | None" = None

    def __str__(self) -> str:
        if self.builtins_model:
            return self.builtins_model.name
        return f"{self.agent} with {self.model}" if self.model else self.agent

    def start(self, client: AsyncClient, options: AgentOptions, meter: Meter, user: User) -> Builtin | Named:
        if self.builtins_model is None:
            named = Named(self.agent, self.model, True, client.url, options.working_folder)
            named.require_able(None)
            return named
        from fanboard.cli.work import agent_model

        model = agent_model.connect(self.builtins_model)
        return Builtin(client, model, meter, user, may_change=True, is_strict=False)


def choose(agent: str, options: AgentOptions, earlier: SavedOptions | None, budget: Budget | None) -> Choice:
    if agent == "builtin":
        from fanboard.cli.work import agent_model

        if earlier and earlier.model and options.model in (None, earlier.model):
            chosen = agent_model.choose_again(earlier.model, earlier.endpoint, options.api_base)
        else:
            chosen = agent_model.choose(options.model, options.api_base)
        return Choice(agent, chosen.name, agent_model.endpoint_digest(chosen.api_base), chosen)
    if options.api_base:
        raise click.UsageError(f"--api-base is for the built-in agent. {agent} uses its own settings.")
    if agent == "codex" and budget and budget.unit == "dollars":
        raise click.UsageError("Codex gives no cost. Give a budget in tokens, such as 500k-tokens.")
    return Choice(agent, options.model or (earlier.model if earlier else None))
