"""Starting, resuming and controlling a mission from the command line."""

import shlex
from dataclasses import dataclass
from uuid import UUID

import click

from fanboard.agent.budget import Meter
from fanboard.cli.output import plain, show
from fanboard.cli.work import mission_agents
from fanboard.cli.work.agent_options import RETRY_SECONDS, AgentOptions, interruption
from fanboard.cli.work.mission_view import MissionScreen, conclusion, overview
from fanboard.cli.work.terminal import Terminal
from fanboard.client import AsyncClient, AsyncSession
from fanboard.distribution import require_whole
from fanboard.missions.hold import run_alone
from fanboard.missions.mission import MissionOutcome, MissionRun, SavedOptions, last_saved_options, start
from fanboard.missions.progress import ProgressReader
from fanboard.missions.round_checks import MissionCheck
from fanboard.runner.options import RunnerOptions
from fanboard.runner.site import open_site
from fanboard_domain.board.verdicts import SMALL_GATE
from fanboard_domain.missions.judges import require_judge
from fanboard_domain.missions.missions import Control, MissionStatus
from fanboard_domain.work.usage import Budget

EXIT_STOPPED = 3


@dataclass(frozen=True, slots=True)
class MissionPlan:
    """Either `command` starts a mission, or `resume` names one."""

    command: str | None
    resume: str | None
    agent: str
    workers: int
    max_rounds: int
    check: str | None
    check_seconds: float
    # For its workers, and for the place where they and its check run.
    runner: RunnerOptions
    topic: str | None
    as_json: bool


async def control(verb: Control, mission_id: str, as_json: bool) -> None:
    async with AsyncClient(retry_seconds=10) as client:
        root = client.session(mission_id)
        if verb is not Control.STATUS:
            await root.command(f"/mission {verb}")
        progress = await ProgressReader(client, root, Meter(None)).read()
    show(progress, overview(progress), as_json)


async def run(plan: MissionPlan, options: AgentOptions) -> int:
    """Gives the exit status."""
    if plan.agent == "builtin":
        require_whole("The built-in agent")
    budget = None if options.budget is None else Budget.read(options.budget)
    async with AsyncClient(retry_seconds=RETRY_SECONDS) as client:
        judge = (await client.whoami()).round_model  # Before any question or download.
        has_own_judge = judge in (None, SMALL_GATE)
        if not has_own_judge:
            require_judge(judge)
        earlier = None
        if plan.resume:
            root = client.session(plan.resume)
            earlier = await _check_saved_options(root, options)
            await _require_check_as_started(root, plan.check)
            _require_branch_as_started(earlier, plan)
            if earlier.agent != plan.agent:
                raise click.UsageError(
                    plain(f"This mission was started with --agent {earlier.agent}. Give that again.")
                )
            budget = budget or earlier.budget
        choice = mission_agents.choose(plan.agent, options, earlier, budget)
        if plan.command:
            by = f"a fresh run of {choice}" if has_own_judge else judge
            click.echo(plain(f"Rounds will be judged by {by}."), err=True)
        if plan.workers:
            options.require_consent()
        saved = SavedOptions(
            folder=str(options.working_folder),
            budget=budget,
            agent=plan.agent,
            model=choice.model,
            endpoint=choice.endpoint,
            merge_into=plan.runner.merge_into,
            protect=plan.runner.protect,
        )
        terminal = Terminal(err=plan.as_json, may_draw=not plan.as_json, keeps_picture=True)
        view = MissionScreen(terminal)
        async with open_site(plan.runner, options.working_folder, (), plan.check) as site:
            meter = Meter(budget)
            agent = choice.start(client, options, meter, view)
            if plan.command:
                needs_check = plan.check is not None
                root = await start(
                    client,
                    plan.command,
                    plan.max_rounds,
                    needs_check=needs_check,
                    has_own_judge=has_own_judge,
                    topic=plan.topic,
                )

            async def coordinate() -> MissionOutcome:
                with terminal:
                    view.tell("Mission", f"{root.id}, on {choice}" + (f", within {budget}" if budget else ""))
                    if not plan.workers:
                        view.tell("Runners do its work", _runner_line(root.id, plan))
                    return await running.run(saved, interruption())

            check = MissionCheck(plan.check, plan.check_seconds, site) if plan.check else None
            running = MissionRun(client, root, site, agent, plan.workers, meter, view, view.show, check)
            outcome = await run_alone(client, root.id, coordinate)
    show(outcome.progress, conclusion(outcome.progress), plan.as_json)
    if outcome.stopped:
        advice = (
            f"The mission is paused. To go on, run `fanboard mission --resume {root.id}` with your options."
        )
        click.echo(plain(f"{outcome.stopped} {advice}"), err=True)
        return EXIT_STOPPED
    return int(outcome.progress.mission.status is not MissionStatus.SATISFIED)


def _runner_line(mission_id: UUID, plan: MissionPlan) -> str:
    branch = _branch_options(plan.runner.merge_into, plan.runner.protect)
    return shlex.join(
        ["fanboard", "runner", "--group", str(mission_id), *branch, "--agent", plan.agent, "--yes"]
    )


async def _check_saved_options(root: AsyncSession, options: AgentOptions) -> SavedOptions:
    """The folder is never taken from the service: only the user says where commands may run."""
    saved = await last_saved_options(root)
    if options.folder is None and str(options.working_folder) != saved.folder:
        where = plain(shlex.quote(saved.folder))
        raise click.UsageError(f"This mission ran in another folder. Give --folder {where}, or a new one.")
    return saved


async def _require_check_as_started(root: AsyncSession, check: str | None) -> None:
    """A command is never taken from the service either."""
    mission = await root.mission()
    if mission.needs_check and mission.status.is_open and check is None:
        raise click.UsageError("This mission was started with a check. Give --check COMMAND again.")
    if check and not mission.needs_check:
        raise click.UsageError("This mission was started without a check, and cannot gain one.")


def _require_branch_as_started(saved: SavedOptions, plan: MissionPlan) -> None:
    """Otherwise its workers would go on in the user's own checkout, or be free to change its tests."""
    if saved.merge_into not in (None, plan.runner.merge_into) or not set(saved.protect) <= set(
        plan.runner.protect
    ):
        given = shlex.join(_branch_options(saved.merge_into, saved.protect))
        raise click.UsageError(f"This mission was started with {given}. Give that again.")


def _branch_options(merge_into: str | None, protect: tuple[str, ...]) -> list[str]:
    return ["--merge-into", merge_into, *(f"--protect={glob}" for glob in protect)] if merge_into else []
