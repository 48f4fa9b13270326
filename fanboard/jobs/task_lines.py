"""Tasks and fan-outs in a line each. Whatever an agent wrote stays on that line."""

from datetime import datetime

from fanboard_domain.work.subtasks import SubtaskStatus
from fanboard_domain.work.usage import Usage
from fanboard_domain.work.watching import FanoutDetails, FanoutSummary, SubtaskSummary

COMMIT_CHARS = 12


def one_line(text: str | None, most: int = 200) -> str:
    """Of a long text, the start and the end."""
    flat = " ".join((text or "").split())
    return flat if len(flat) <= most else f"{flat[: most // 2]} … {flat[-(most // 2) :]}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def clock(moment: datetime) -> str:
    return f"{moment.astimezone():%H:%M:%S}"


def span(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def bill(spent: Usage) -> list[str]:
    tokens = [] if spent.tokens is None else [counted(spent.tokens, "token")]
    return tokens + ([] if spent.cost is None else [f"${spent.cost:,.{2 if spent.cost >= 1 else 4}f}"])


def state_of(task: SubtaskSummary) -> str:
    if task.doubts and task.status is SubtaskStatus.BLOCKED:
        return "doubted"
    return "held" if task.held else "delayed" if task.delayed_until else task.status


def effort(task: SubtaskSummary) -> str:
    if not task.runs:
        return ""
    runs = f" in {counted(task.runs, 'run')}" if task.runs != task.attempts else ""
    return ", ".join([counted(task.attempts, "attempt") + runs, span(task.seconds), *bill(task)])


def proof(checked: bool, commit: str | None, proven: bool = False) -> list[str]:
    return ["proven" if proven else "checked"] * checked + (
        [f"landed as {commit[:COMMIT_CHARS]}"] if commit else []
    )


def task_line(task: SubtaskSummary, name_width: int = 0) -> str:
    until = f"until {clock(task.delayed_until)}" if task.delayed_until else ""
    facts = ", ".join(filter(None, [*proof(task.checked, task.commit, task.proven), until, effort(task)]))
    parts = [f"{state_of(task):9}", f"{task.shown_name:{name_width}}", facts and f"({facts})"]
    return "  ".join(filter(None, [*parts, one_line(task.reason or task.goal)]))


def tally(fanout: FanoutSummary) -> str:
    """Such as "3 of 9 done, 2 running, 1 failed, 3 held"."""
    held, delayed = (fanout.held, fanout.delayed) if isinstance(fanout, FanoutDetails) else (0, 0)
    if not (fanout.can_move or fanout.count(SubtaskStatus.BLOCKED)):
        held = fanout.count(SubtaskStatus.TODO)
    counts = {
        "running": fanout.count(SubtaskStatus.RUNNING),
        "ready": fanout.count(SubtaskStatus.READY) - delayed,
        "delayed": delayed,
        "waiting for others": fanout.count(SubtaskStatus.TODO) - held,
        "blocked": fanout.count(SubtaskStatus.BLOCKED),
        "failed": fanout.count(SubtaskStatus.FAILED),
        "cancelled": fanout.count(SubtaskStatus.CANCELLED),
        "held": held,
    }
    rest = [f"{count:,} {state}" for state, count in counts.items() if count > 0]
    return ", ".join([f"{fanout.count(SubtaskStatus.DONE):,} of {fanout.total:,} done", *rest])
