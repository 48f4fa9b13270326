"""`--dry-run`: what a job would do. It asks nothing of the service, and changes nothing."""

from collections.abc import Sequence
from uuid import UUID

from fanboard.jobs.task_lines import counted, one_line
from fanboard.runner.options import RunnerOptions
from fanboard.runner.prompt import Circumstances, prompt_for
from fanboard_domain.work.jobs import JobTask
from fanboard_domain.work.subtasks import SubtaskStatus, WorkerContext

_TASKS_SHOWN = 50


def preview(tasks: Sequence[JobTask], options: RunnerOptions) -> str:
    lines = [f"{counted(len(tasks), 'task')}:"]
    for task in tasks[:_TASKS_SHOWN]:
        after = f" (after {one_line(', '.join(task.after), 60)})" if task.after else ""
        lines.append(f"  {task.name}{after}: {one_line(task.goal, 100)}")
    lines += [f"  … and {len(tasks) - _TASKS_SHOWN:,} more. --json lists all."] * (len(tasks) > _TASKS_SHOWN)
    lines += ["", "The first prompt, to which the board and the check's output will be added:", ""]
    lines += [f"  | {line}" for line in first_prompt(tasks, options).splitlines()]
    return "\n".join([*lines, "", *sandbox_terms(options), "", "Nothing was run."])


def first_prompt(tasks: Sequence[JobTask], options: RunnerOptions) -> str:
    first, nothing = (
        max((task for task in tasks if not task.after), key=lambda task: task.priority),
        UUID(int=0),
    )
    work = WorkerContext(
        **dict.fromkeys(["session_id", "group_id", "task_id"], nothing),
        **first.model_dump(include={"goal", "context", "agent_type"}),
        label="w1",
        status=SubtaskStatus.RUNNING,
        verifier=False,
        agent=None,
        parents=[],
        earlier_attempts=[],
        claims=[],
        board="",
    )
    return prompt_for(work, Circumstances(options, first.paths), is_builtin=options.agent == "builtin")


def sandbox_terms(options: RunnerOptions) -> list[str]:
    workspace = "a private clone" if options.merge_into else "this folder"
    if options.no_sandbox:
        files = [f"There is no sandbox. Agents work in {workspace}, and can write whatever you can."]
    else:
        writable = ", ".join([workspace, "the temporary folder", *options.allow_write])
        files = [
            f"The sandbox lets agents write: {writable}. The network is open.",
            "Writes to your home are thrown away, and your stores of credentials are hidden.",
        ]
    given = ", ".join(["the agent's own login", *options.pass_env])
    return [*files, f"Of the credentials in your environment, agents get: {given}."]
