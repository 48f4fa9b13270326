"""Finding out what would fail every task, before the first is taken."""

from collections.abc import Callable, Collection, Sequence

from fanboard.client import AsyncClient
from fanboard.runner.agents.agent import Agent
from fanboard.runner.site import Site
from fanboard.runner.stages.hooks import trial_message, try_message
from fanboard.runner.workspace.clone import Clones
from fanboard_domain.work.jobs import JobTask


async def require_able(
    client: AsyncClient, site: Site, agent: Agent, agent_types: Collection[str], say: Callable[[str], None]
) -> None:
    """The agent must be able to apply each of these definitions."""
    for definition in await client.agents() if agent_types else ():
        if definition.name in agent_types:
            agent.require_able(definition)
    if site.branch and await site.branch.checkout_has_changes():
        say(f"Attempts start from {site.branch.name}, without your uncommitted changes.")


async def require_messages(site: Site, tasks: Sequence[JobTask]) -> None:
    """Each must have all that `--commit-message` names, and the hook must take the first one's message."""
    if site.branch and isinstance(site.workspaces, Clones) and tasks:
        messages = [trial_message(site, task.name, task.goal, task.vars) for task in tasks]
        async with site.workspaces.one() as clone:
            await try_message(site, clone, await site.branch.tip(), messages[0])
