"""Finding out what would fail every task, before the first is taken."""

from collections.abc import Callable, Collection, Sequence
from uuid import UUID

from fanboard.client import AsyncClient
from fanboard.runner.agents.agent import Agent
from fanboard.runner.lease import perform
from fanboard.runner.site import Site
from fanboard.runner.stages.hooks import trial_message, try_message
from fanboard_domain.errors import Invalid
from fanboard_domain.operations import REPLACE_CHECKS
from fanboard_domain.work.jobs import JobTask
from fanboard_domain.work.rules import NewChecks


async def require_able(
    client: AsyncClient, site: Site, agent: Agent, agent_types: Collection[str], say: Callable[[str], None]
) -> None:
    """The agent must be able to apply each of these definitions."""
    for definition in await client.agents() if agent_types else ():
        if definition.name in agent_types:
            agent.require_able(definition)
    if site.branch and any(name.endswith(".promisor") for name in site.branch.repository.settings):
        say("This is a partial clone, so agents and checks cannot read the old files that it lacks.")
    if site.branch and (behind := await site.branch.commits_behind()):
        say(f"{site.branch.name} is behind your checkout, by {behind:,} commit{'s' * (behind > 1)}.")
    if site.branch and await site.branch.checkout_has_changes():
        say(f"Attempts start from {site.branch.name}, without your uncommitted changes.")


async def require_fit(client: AsyncClient, site: Site, group_id: UUID, *, new_checks: bool) -> None:
    """A job takes only runners with its own checks, unless its owner now replaces those."""
    abilities, rules = await site.abilities(), (await client.session(group_id).fanout()).rules
    checks = NewChecks(
        **abilities.model_dump(include={"check", "suite", "folder"}), needs_review=abilities.has_review
    )
    if new_checks:
        rules = rules.model_copy(update={**dict(checks), "needs_check": abilities.has_check})
    if objection := rules.objection_to(abilities):
        raise Invalid(objection)
    if new_checks:
        await perform(client, REPLACE_CHECKS, group_id, checks)


async def require_messages(site: Site, tasks: Sequence[JobTask]) -> None:
    """Each must have all that `--commit-message` names, and the hook must take the first one's message."""
    if site.branch and tasks:
        messages = [trial_message(site, task.name, task.goal, task.vars) for task in tasks]
        async with site.clones.one() as clone:
            await try_message(site, clone, await site.branch.tip(), messages[0])
