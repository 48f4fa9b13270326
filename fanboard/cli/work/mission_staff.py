"""What a mission's `--agent` and `--model` come to: first a choice that may be refused, and then a team."""

import shutil
from dataclasses import dataclass
from functools import partial

import click

from fanboard.cli.work.agent_options import AgentOptions
from fanboard.client import AsyncClient, AsyncSession
from fanboard.harness.agent.budget import Budget, Meter
from fanboard.harness.agent.folder import Folder
from fanboard.harness.agent.merging import Merging
from fanboard.harness.agent.mission import SavedOptions
from fanboard.harness.agent.resources import Resources, User
from fanboard.harness.agent.team import BuiltinTeam, Team
from fanboard.harness.named_agents.choice import AgentChoice
from fanboard.harness.named_agents.team import NamedAgentTeam
from fanboard.harness.runner.guard import Guard
from fanboard.harness.runner.options import RunnerOptions
from fanboard.harness.runner.runner import Runner
from fanboard_domain.errors import Invalid


@dataclass(frozen=True, slots=True)
class Workplace:
    client: AsyncClient
    root: AsyncSession
    workers: int
    folder: Folder
    merging: Merging | None
    meter: Meter
    user: User
    guard: Guard


class BuiltinStaff:
    def __init__(self, options: AgentOptions, earlier: SavedOptions | None) -> None:
        from fanboard.cli.work import agent_model

        if earlier and earlier.model and options.model in (None, earlier.model):
            chosen = agent_model.choose_again(earlier.model, earlier.endpoint, options.api_base)
        else:
            chosen = agent_model.choose(options.model, options.api_base)
        self.name = self.model = chosen.name
        self.endpoint = agent_model.endpoint_digest(chosen.api_base)
        self._connect = partial(agent_model.connect, chosen)

    def prepare(self) -> None:
        """This may download a model."""
        self._ask = self._connect()

    def team(self, place: Workplace) -> Team:
        resources = Resources(self._ask, place.meter, place.folder, place.user)
        return BuiltinTeam(resources, place.client, place.root, place.workers, place.merging)


class NamedStaff:
    endpoint = None

    def __init__(
        self, agent: str, options: AgentOptions, earlier: SavedOptions | None, budget: Budget | None
    ) -> None:
        if options.api_base:
            raise click.UsageError(f"--api-base is for the built-in agent. {agent} uses its own settings.")
        if agent == "codex" and budget and budget.unit == "dollars":
            raise click.UsageError("Codex gives no cost. Give a budget in tokens, such as 500k-tokens.")
        self.model = options.model or (earlier.model if earlier else None)
        self.name = f"{agent} with {self.model}" if self.model else agent
        # Workers start only with the person's consent.
        self._agent = AgentChoice(agent, self.model, may_change=True)

    def prepare(self) -> None:
        if shutil.which(self._agent.program) is None:
            raise Invalid(f"There is no program {self._agent.program!r} to run, or it is not executable.")
        self._agent.require_able()

    def team(self, place: Workplace) -> Team:
        merging, folder = place.merging, place.folder.root
        options = RunnerOptions(
            agent=self._agent.name,
            model=self.model,
            yes=True,
            merge_into=merging.branch.name if merging else None,
            protect=tuple(merging.protect) if merging else (),
        )
        log = partial(place.user.tell, "Workers")
        runner = (
            Runner(place.client, options, (), log=log, slots=place.workers, folder=folder)
            if place.workers
            else None
        )
        return NamedAgentTeam(
            place.client.url, place.root, self._agent, runner, folder, place.meter, place.user, place.guard
        )
