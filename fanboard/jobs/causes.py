"""A job's failed and blocked tasks, grouped by cause."""

from collections import defaultdict
from collections.abc import Iterable

from fanboard.jobs.task_lines import counted, one_line
from fanboard_domain.work.causes import cause_of, example_in
from fanboard_domain.work.watching import SubtaskSummary

_CAUSES_SHOWN = 6


def by_cause(tasks: Iterable[SubtaskSummary]) -> dict[str, list[SubtaskSummary]]:
    """By the cause's id, the commonest first."""
    groups: dict[str, list[SubtaskSummary]] = defaultdict(list)
    for task in tasks:
        if task.cause:
            groups[task.cause].append(task)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def cause_lines(tasks: Iterable[SubtaskSummary]) -> list[str]:
    """Two lines for each of the commonest causes, and one for all the rest."""
    groups, lines = list(by_cause(tasks).values()), []
    for group in groups[:_CAUSES_SHOWN]:
        task = group[0]
        lines.append(f"{task.cause}  {counted(len(group), 'task')}: {one_line(task.cause_text, 90)}")
        lines.append(f"          | such as {_example(task)}")
    if rest := groups[_CAUSES_SHOWN:]:
        others = f"{counted(sum(map(len, rest)), 'task')} with {counted(len(rest), 'other cause')}"
        lines.append(f"And {others}, which `fanboard report --json` lists.")
    return lines


def _example(task: SubtaskSummary) -> str:
    """Only the name, if the listing has cut the trouble out of its reason."""
    name, reason = one_line(task.shown_name, 40), task.reason or ""
    if cause_of(reason, [task.name or ""]).id != task.cause:
        return name
    return f"{name}: {one_line(example_in(reason), 80)}"
