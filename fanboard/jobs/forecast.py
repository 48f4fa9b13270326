"""What the rest of a job will take, to judge by the tasks that have ended."""

import math
import statistics
from collections.abc import Callable, Sequence

from fanboard.jobs.task_lines import counted, span
from fanboard_domain.work.subtasks import SubtaskStatus
from fanboard_domain.work.watching import SubtaskSummary

_TO_COME = (SubtaskStatus.TODO, SubtaskStatus.READY)
# Student's t for a range that holds nine times in ten, from two tasks up. It ends near the normal 1.645.
_T = (6.31, 2.92, 2.35, 2.13, 2.02, 1.94, 1.89, 1.86, 1.83, 1.81, 1.75)


def forecast(tasks: Sequence[SubtaskSummary], slots: int) -> str | None:
    rest = sum(task.status in _TO_COME and not task.held for task in tasks)
    sample = [task for task in tasks if task.runs and task.status not in (*_TO_COME, SubtaskStatus.RUNNING)]
    if not (rest and sample):
        return None
    measures: list[tuple[list[float], Callable[[float], str]]] = [
        ([task.seconds / slots for task in sample], span),
    ]
    if any(task.cost is not None for task in sample):
        measures.append(([task.cost or 0 for task in sample], "${:,.2f}".format))
    elif any(task.tokens is not None for task in sample):
        measures.append(([task.tokens or 0 for task in sample], "{:,.0f} tokens".format))
    stretch = _room_for_retries(sample)
    said = " and ".join(_estimate(values, rest, stretch, shown) for values, shown in measures)
    return f"Going by {counted(len(sample), 'task')}, the other {rest:,} will take {said}, at -j {slots}."


def _room_for_retries(sample: Sequence[SubtaskSummary]) -> float:
    """Even if no task of the sample was retried, a share of the rest may use every attempt."""
    if any(task.runs > 1 for task in sample):
        return 1
    share = 1 - math.pow(0.05, 1 / len(sample))  # A larger one would have shown nineteen times in twenty.
    return 1 + share * (statistics.fmean(task.max_attempts for task in sample) - 1)


def _estimate(values: list[float], rest: int, stretch: float, shown: Callable[[float], str]) -> str:
    total, count = statistics.fmean(values) * rest, len(values)
    if count < 2:
        return f"about {shown(total)}"
    spread = _T[min(count - 2, len(_T) - 1)] * statistics.stdev(values) * math.sqrt(rest**2 / count + rest)
    low, high = max(total - spread, 0), max(total + spread, total * stretch)
    return f"about {shown(total)} ({shown(low)} to {shown(high)})"
