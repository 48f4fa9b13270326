"""`fanboard mission` and `fanboard research`."""

import sys
from typing import Any

import click

from fanboard.cli.board.topics import topic_option
from fanboard.cli.output import json_option
from fanboard.cli.work.agent_options import AgentOptions, agent_options
from fanboard.cli.work.runner_options import require_branch, sandbox_options, workspace_options
from fanboard.runner.options import AGENT_NAMES, RunnerOptions

_OF_ITS_RUNNER = ("merge_into", "protect", "setup", "commit_message", "no_sandbox", "allow_write", "pass_env")
_HELP = """{}

One run of --agent coordinates it, and others do the work. Exits with 0 if the rubric was satisfied, with
1 if the mission ended in any other way, and with 3 if it stopped and can be resumed.

\b
From any terminal:
  fanboard {} status|pause|resume|cancel ID
"""


def _command(name: str, slash_command: str, purpose: str) -> click.Command:
    @click.command(name, help=_HELP.format(purpose, name))
    @click.argument("goal", required=False)
    @click.argument("mission_id", metavar="[ID]", required=False)
    @click.option("--rubric", help="How to judge it: checks that can be run, and what they must show.")
    @click.option(
        "--check",
        metavar="COMMAND",
        help="Run by sh in the folder for each round. The mission is not satisfied unless it exits with 0.",
    )
    @click.option(
        "--check-timeout",
        type=click.IntRange(1, 7 * 86_400),
        default=3600,
        show_default=True,
        metavar="SECONDS",
        help="For one run of the check.",
    )
    @topic_option
    @workspace_options
    @sandbox_options
    @click.option(
        "--agent",
        type=click.Choice(AGENT_NAMES),
        default="builtin",
        show_default=True,
        help="What coordinates and works. For claude and codex, --model is a name of their own.",
    )
    @agent_options
    @click.option(
        "--workers",
        type=click.IntRange(0, 64),
        default=4,
        show_default=True,
        help="Workers in this process. With 0, the work is left to runners.",
    )
    @click.option("--max-rounds", type=click.IntRange(1, 1000), default=20, show_default=True)
    @click.option("--resume", metavar="ID", help="Go on with a mission whose process stopped or was killed.")
    @json_option
    def command(
        goal: str | None,
        mission_id: str | None,
        rubric: str | None,
        check: str | None,
        check_timeout: int,
        topic: str | None,
        agent: str,
        workers: int,
        max_rounds: int,
        resume: str | None,
        as_json: bool,
        **given: Any,
    ) -> None:
        import asyncio

        from fanboard.cli.work import mission_runs
        from fanboard_domain.missions.missions import Control

        if goal in list(Control) and rubric is None:
            if mission_id is None:
                raise click.UsageError(f"Name the mission: fanboard {name} {goal} ID")
            asyncio.run(mission_runs.control(Control(goal), mission_id, as_json))
            return
        if mission_id is not None:
            raise click.UsageError("Put the goal in quotes, so that it is one argument.")
        if resume and (goal or rubric or topic):
            raise click.UsageError("A resumed mission keeps its goal, rubric and topic. Leave them out.")
        if check is not None and not check.strip():
            raise click.UsageError("--check is empty, so it could never fail. Give a command.")
        runner = RunnerOptions(agent=agent, yes=True, **{name: given.pop(name) for name in _OF_ITS_RUNNER})
        require_branch(runner)
        plan = mission_runs.MissionPlan(
            command=None if resume else _opening(slash_command, goal, rubric),
            resume=resume,
            agent=agent,
            workers=workers,
            max_rounds=max_rounds,
            check=check,
            check_seconds=check_timeout,
            runner=runner,
            topic=topic,
            as_json=as_json,
        )
        sys.exit(asyncio.run(mission_runs.run(plan, AgentOptions(**given))))

    return command


def _opening(slash_command: str, goal: str | None, rubric: str | None) -> str:
    """The goal may bring its own `Rubric:`, as it does in the slash command."""
    from fanboard_domain.missions.missions import Start, read_command

    if not (goal and goal.strip()):
        raise click.UsageError("Give a GOAL, or --resume ID.")
    if not (rubric.strip() if rubric else "rubric" in goal.lower()):
        raise click.UsageError("Give --rubric, which says how to judge that the goal is met.")
    text = f"{slash_command} {goal}" + (f"\nRubric: {rubric}" if rubric else "")
    read = read_command(text)
    if rubric and isinstance(read, Start) and read.rubric.split() != rubric.split():
        raise click.UsageError("The goal has a `Rubric:` line, and there is --rubric too. Give only one.")
    return text


mission = _command("mission", "/mission", "Have agents work on GOAL until an evaluator finds --rubric met.")
research = _command("research", "/auto-research", "Have agents seek a measured gain on GOAL, and report it.")
