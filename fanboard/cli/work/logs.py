"""`fanboard logs`."""

import sys
import time
from typing import TYPE_CHECKING
from uuid import UUID

import click

from fanboard.agent.history import MESSAGE_EVENT, as_log
from fanboard.cli.acting import open_client
from fanboard.cli.output import plain
from fanboard.cli.work.steering import group_option
from fanboard.jobs.task_lines import one_line, task_line
from fanboard_domain.work.attempts import CHECK_EVENT, LOG_EVENT
from fanboard_domain.work.subtasks import OVER
from fanboard_domain.work.watching import RunSummary, SubtaskHistory

if TYPE_CHECKING:
    from fanboard.client import Client

_PAUSE_SECONDS = 0.5
# A program may go on printing after it has ended its own attempt, and its runner sends that once a second.
_QUIET_SECONDS = 2


@click.command()
@click.argument("task")
@group_option
@click.option("--follow", "-f", is_flag=True, help="Go on, across attempts, until the task is over.")
@click.option("--diff", is_flag=True, help="Print instead the latest diff that an attempt left.")
def logs(task: str, group: UUID | None, follow: bool, diff: bool) -> None:
    """Print what a task's attempts and their checks printed.

    TASK is an id or a name.
    """
    if follow and diff:
        raise click.UsageError("Give --follow or --diff, not both.")
    with open_client() as client:
        history = client.find_task(task, group_id=group)
        if diff:
            _print_diff(client, history)
        else:
            _Transcript(client, history.group_id).print(history, follow=follow)


def _print_diff(client: "Client", history: SubtaskHistory) -> None:
    """Into a pipe it goes unchanged, for `git apply`."""
    if not (kept := [run for run in history.runs if run.has_diff]):
        landed = f" Its work is in commit {history.task.commit}." if history.task.commit else ""
        raise click.ClickException(f"No attempt at {history.task.shown_name} left a diff.{landed}")
    diff = client.session(kept[-1].session_id).attempt().diff or ""
    click.echo(plain(diff) if sys.stdout.isatty() else diff.encode(), nl=False)


class _Transcript:
    """Output goes to standard output, and the lines between attempts to standard error."""

    def __init__(self, client: "Client", group_id: UUID) -> None:
        self._client, self._group_id = client, group_id
        self._read: dict[UUID, dict[str, int]] = {}
        self._closed: set[UUID] = set()
        self._is_mid_line = False
        self._printed_at = time.monotonic()

    def print(self, history: SubtaskHistory, *, follow: bool) -> None:
        standing = None
        while True:
            task, is_over = history.task, history.task.status in OVER
            for number, run in enumerate(history.runs, task.runs - len(history.runs) + 1):
                if run.session_id not in self._closed:
                    self._catch_up(run, number, is_latest=number == task.runs)
            has_settled = not history.runs or history.runs[-1].ending or self._is_quiet
            if not follow or (is_over and has_settled):
                self._remark(task_line(task))
                return
            now = (task.status, task.held, task.delayed_until)
            if now != standing and not is_over and task.status != "running":
                self._remark(task_line(task))
            standing = now
            time.sleep(_PAUSE_SECONDS)
            history = self._client.find_task(task.task_id, group_id=self._group_id)

    @property
    def _is_quiet(self) -> bool:
        return time.monotonic() - self._printed_at > _QUIET_SECONDS

    def _catch_up(self, run: RunSummary, number: int, *, is_latest: bool) -> None:
        if run.session_id not in self._read:
            self._read[run.session_id] = dict.fromkeys((LOG_EVENT, MESSAGE_EVENT, CHECK_EVENT), 0)
            self._remark(f"Run {number}, session {run.session_id}")
        session, read = self._client.session(run.session_id), self._read[run.session_id]
        # A built-in agent that no runner started has only its history.
        has_no_log = run.status != "active" and not (read[LOG_EVENT] or session.events(type=LOG_EVENT))
        output = MESSAGE_EVENT if has_no_log else LOG_EVENT
        # Checks first, so that all the output from before one is in hand when it is printed.
        events = [
            event for kind in (CHECK_EVENT, output) for event in session.events(type=kind, after=read[kind])
        ]
        for event in sorted(events, key=lambda event: event.id):
            read[event.type] = event.id
            if event.type == CHECK_EVENT:
                self._write("\n" * self._is_mid_line + f"{event.data['content']}\n")
            elif event.type == LOG_EVENT:
                self._write(event.data["content"])
            else:
                self._write(as_log(event.data["message"]))
        if run.ending or not is_latest:
            self._closed.add(run.session_id)
            self._remark(f"Run {number}: {run.ending or run.status}. {one_line(run.outcome)}")

    def _write(self, text: str) -> None:
        if text:
            click.echo(plain(text.replace("\r\n", "\n")), nl=False)
            self._is_mid_line, self._printed_at = not text.endswith("\n"), time.monotonic()

    def _remark(self, line: str) -> None:
        self._write("\n" * self._is_mid_line)
        click.echo(plain(f"--- {line}"), err=True)
