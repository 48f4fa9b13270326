"""Showing a job as it runs."""

from dataclasses import dataclass

from rich.progress_bar import ProgressBar

from fanboard.cli.work.terminal import Terminal, row
from fanboard.jobs.task_lines import tally, task_line
from fanboard_domain.work.subtasks import SubtaskStatus
from fanboard_domain.work.watching import FanoutDetails, SubtaskSummary


@dataclass(frozen=True, slots=True)
class JobScreen:
    """A line for each thing that happens, over the running tasks and the tally."""

    terminal: Terminal

    @property
    def room(self) -> int:
        return min((self.terminal.height + 1) // 2, 20)

    def say(self, line: str) -> None:
        self.terminal.say(line)

    def show(self, job: FanoutDetails, running: list[SubtaskSummary], notices: list[str]) -> None:
        width = max((len(task.shown_name) for task in running), default=0)
        rows = [row(task_line(task, width), "cyan") for task in running]
        rows += [row(notice, "yellow") for notice in notices]
        bar = ProgressBar(job.total, job.count(SubtaskStatus.DONE), width=40)
        self.terminal.draw(row(""), *rows, row(tally(job), "bold"), bar)
