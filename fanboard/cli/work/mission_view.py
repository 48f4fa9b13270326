"""Showing a mission as it runs. Whatever an agent wrote stays on its own line."""

import asyncio
import sys
from collections.abc import Hashable

import click
from rich.rule import Rule
from rich.text import Text

from fanboard.cli.output import plain
from fanboard.cli.work.terminal import Terminal, row
from fanboard.missions.progress import MissionProgress, TreeNode
from fanboard_domain.missions.missions import Round
from fanboard_domain.work.subtasks import OVER, SubtaskStatus

ANSWER_SECONDS = 600
_GOAL_CHARS = 80
_STYLES = {
    SubtaskStatus.RUNNING: "cyan",
    SubtaskStatus.BLOCKED: "yellow",
    SubtaskStatus.DONE: "green",
    SubtaskStatus.FAILED: "red",
}


def overview(progress: MissionProgress) -> str:
    lines = [f"Goal: {_flat(progress.mission.goal)}", *map(_task_line, progress.branches)]
    lines += [note.line for note in progress.notes]
    return "\n".join([*lines, *map(_round_line, progress.mission.rounds), _headline(progress)])


def conclusion(progress: MissionProgress) -> str:
    """The evidence that the last verdict rests on, and then how things stand."""
    judged = [each.task_id for each in progress.mission.rounds[-1:]]
    verifiers = [branch.task for branch in progress.branches if branch.task.task_id in judged]
    parts = [
        part for task in verifiers for part in (task.result, (task.metadata or {}).get("report")) if part
    ]
    return "\n".join(
        [*(f"  {line}" for part in parts for line in str(part).splitlines()), _headline(progress)]
    )


class MissionScreen:
    """What the agents do, over the tasks and the board. With no picture, each change is a line too."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._shown: set[Hashable] = set()
        self._status = "active"
        self._one_question = asyncio.Lock()

    def tell(self, label: str, text: str) -> None:
        self._terminal.say(f"{label}: {_flat(text)}")

    def show(self, progress: MissionProgress) -> None:
        if self._terminal.height:
            self._draw(progress)
        else:
            for branch in progress.branches:
                self._once((branch.task.task_id, branch.task.status, branch.label), _task_line(branch))
            for note in progress.notes:
                self._once(note.note.id, note.line)
        for judged in progress.mission.rounds:
            self._once(("round", judged.number), _round_line(judged))
        if progress.mission.status.is_open and progress.mission.status != self._status:
            self._status = progress.mission.status
            self._terminal.say(_headline(progress))

    async def ask(self, label: str, question: str) -> str | None:
        if not sys.stdin.isatty():
            return None
        async with self._one_question:
            with self._terminal.making_room():
                click.echo(plain(f"{label} asks: {question}\n> "), nl=False, err=True)
                return await _typed_line()

    def _once(self, key: Hashable, line: str) -> None:
        if key not in self._shown:
            self._shown.add(key)
            self._terminal.say(line)

    def _draw(self, progress: MissionProgress) -> None:
        room = max((self._terminal.height - 6) // 2, 1)
        self._terminal.draw(
            Rule(Text(f"Tasks ({len(progress.branches)})"), align="left"),
            *(row(_task_line(b), _STYLES.get(b.task.status, "dim")) for b in _foremost(progress, room)),
            Rule(Text(f"Board ({len(progress.notes)})"), align="left"),
            *(row(note.line) for note in sorted(progress.notes, key=lambda note: note.note.id)[-room:]),
            row(_headline(progress), "bold") if progress.mission.status.is_open else Rule(),
        )


async def _typed_line() -> str | None:
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, typed.set)
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            await typed.wait()
    except TimeoutError:
        return None
    finally:
        loop.remove_reader(sys.stdin)
    return sys.stdin.readline().strip() or None


def _foremost(progress: MissionProgress, room: int) -> list[TreeNode]:
    """If they do not all fit: the running tasks, the other open ones, and then the newest."""

    def rank(position: int) -> tuple[bool, bool, int]:
        status = progress.branches[position].task.status
        return status is not SubtaskStatus.RUNNING, status in OVER, -position

    return [progress.branches[i] for i in sorted(sorted(range(len(progress.branches)), key=rank)[:room])]


def _flat(text: str) -> str:
    return " ".join(text.split())


def _task_line(branch: TreeNode) -> str:
    task = branch.task
    remarks = [
        "verifier" if task.verifier else None,
        f"attempt {task.attempts}" if task.attempts > 1 else None,
        _flat(task.reason or "")[: 2 * _GOAL_CHARS],
    ]
    said = "; ".join(filter(None, remarks))
    line = f"{task.status:9} {branch.label or '':5} {'  ' * branch.depth}{_flat(task.goal)[:_GOAL_CHARS]}"
    return f"{line} ({said})" if said else line


def _round_line(judged: Round) -> str:
    check = judged.check
    passed = f"The check passed: {_flat(check.command)[:_GOAL_CHARS]}. " if check and check.passed else ""
    return f"Round {judged.number}: {judged.verdict}. {passed}{_flat(judged.feedback)}"


def _headline(progress: MissionProgress) -> str:
    mission, measured = progress.mission, progress.mission.research
    parts = [f"Mission {mission.status}", f"Rounds judged: {len(mission.rounds)} of {mission.max_rounds}"]
    if mission.awaiting_check:
        parts.append("Awaiting its check")
    elif mission.awaiting_verdict:
        parts.append("Awaiting a verdict")
    if measured and measured.baseline is not None:
        best = "" if measured.best is None else f", best {measured.best:g}"
        parts.append(f"Baseline {measured.baseline:g}{best}")
    return ". ".join([*parts, f"{progress.spent}."])
