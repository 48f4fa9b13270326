"""Showing a job as it runs. Failed writes are ignored: a closed terminal must not hold up the stopping."""

from contextlib import suppress
from typing import Self

import click
from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from fanboard.cli.output import plain
from fanboard.jobs.task_lines import tally, task_line
from fanboard_domain.work.subtasks import SubtaskStatus
from fanboard_domain.work.watching import FanoutDetails, SubtaskSummary


class JobLines:
    """A line for each thing that happens, for a log or a pipe."""

    room = 0

    def __init__(self, *, err: bool) -> None:
        self._err = err

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def say(self, line: str) -> None:
        with suppress(OSError):
            click.echo(plain(line), err=self._err)

    def show(self, job: FanoutDetails, running: list[SubtaskSummary], waiting: str | None) -> None:
        pass


class JobScreen(JobLines):
    """The running tasks and the tally, redrawn in place under those lines."""

    def __init__(self, *, err: bool) -> None:
        console = Console(stderr=err)
        self.room = min(max(console.height // 2, 1), 20)
        self._live = Live(
            console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
        )

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._live.stop()

    def say(self, line: str) -> None:
        with suppress(OSError):
            self._live.console.print(Text(plain(line)), soft_wrap=True)

    def show(self, job: FanoutDetails, running: list[SubtaskSummary], waiting: str | None) -> None:
        width = max((len(task.shown_name) for task in running), default=0)
        rows = [_row(task_line(task, width), "cyan") for task in running]
        rows += [_row(waiting, "yellow")] if waiting else []
        bar = ProgressBar(job.total, job.count(SubtaskStatus.DONE), width=40)
        with suppress(OSError):
            self._live.update(Group(Text(), *rows, _row(tally(job), "bold"), bar), refresh=True)


def _row(line: str, style: str) -> Text:
    return Text(plain(line), style, no_wrap=True, overflow="ellipsis")
