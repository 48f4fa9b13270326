"""What came of a fan-out, as text, Markdown or JSON. An agent's text cannot pass for the report's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fanboard.jobs.causes import by_cause, cause_lines
from fanboard.jobs.markdown import code, fenced
from fanboard.jobs.task_lines import (
    COMMIT_CHARS,
    bill,
    counted,
    effort,
    one_line,
    proof,
    span,
    state_of,
    tally,
)
from fanboard_domain.missions.missions import Mission
from fanboard_domain.work.causes import trouble_lines
from fanboard_domain.work.subtasks import SubtaskStatus
from fanboard_domain.work.usage import Usage
from fanboard_domain.work.watching import FanoutDetails, SubtaskSummary

_KINDS = {"job": "Job", "mission": "Mission", "fanout": "Fan-out"}
# The text report of a job with more tasks sums them up.
_TASKS_LISTED = 20
_WAITING_NAMED = 3
_LESSONS_SUMMED_UP = 3


@dataclass(frozen=True, slots=True)
class Report:
    """A mission can fail with every task done, so its report has its verdict too."""

    fanout: FanoutDetails
    tasks: list[SubtaskSummary]
    mission: Mission | None = None

    @property
    def all_done(self) -> bool:
        return all(task.status is SubtaskStatus.DONE for task in self.tasks)

    def as_json(self) -> dict[str, Any]:
        about = self.fanout.model_dump(
            exclude={"now", "last_event_id", "delayed", "delayed_until", "testing"}
        )
        totals = {"seconds": self._seconds, **dict(self._cost)}
        causes = [
            {"id": cause, "text": tasks[0].cause_text, "tasks": [task.shown_name for task in tasks]}
            for cause, tasks in by_cause(self.tasks).items()
        ]
        return {**about, **totals, "mission": self.mission, "causes": causes, "tasks": self.tasks}

    def as_text(self) -> str:
        """What needs a person comes last, where a terminal leaves it in sight."""
        title = f": {one_line(self.fanout.title)}" if self.fanout.title else ""
        lines = [f"{_KINDS[self.fanout.kind]} {self.fanout.group_id}{title}", ""]
        if self.fanout.kind == "job" and len(self.tasks) > _TASKS_LISTED:
            return "\n".join([*lines, *self._summary()])
        for task in sorted(
            self.tasks, key=lambda task: (task.status is not SubtaskStatus.DONE, not task.held)
        ):
            facts = ", ".join(filter(None, [*proof(task.checked, task.commit, task.proven), effort(task)]))
            goal = "" if task.name else f" {one_line(task.goal, 80)}"
            lines.append(f"{state_of(task):9} {task.shown_name}{goal}" + (f" ({facts})" if facts else ""))
            lines += [f"          | {line}" for line in (task.reason or "").splitlines()]
        if self.fanout.kind == "job" and any(len(tasks) > 1 for tasks in by_cause(self.tasks).values()):
            lines += ["", *cause_lines(self.tasks)]
        for heading, text in filter(None, [self._flaky, self._last_round]):
            lines += ["", heading, *(f"          | {line}" for line in text.splitlines())]
        return "\n".join([*lines, "", *self._proof(one_line), *self._lessons(one_line), self._totals])

    def as_markdown(self) -> str:
        title = f": {code(self.fanout.title)}" if self.fanout.title else ""
        lines = [
            f"# {_KINDS[self.fanout.kind]} {self.fanout.group_id}{title}",
            "",
            *self._proof(code),
            *self._lessons(code),
            self._totals,
            "",
        ]
        lines += ["| Task | Status | Checked | Commit | Attempts, time and cost |", "| --- " * 5 + "|"]
        for task in self.tasks:
            name = code(task.name or task.goal).replace("|", "\\|")
            commit, checked = (
                (task.commit or "")[:COMMIT_CHARS],
                "proven" if task.proven else "yes" * task.checked,
            )
            lines.append(f"| {name} | {state_of(task)} | {checked} | {commit} | {effort(task)} |")
        for task in self.tasks:
            if task.reason:
                which = code(task.name) if task.name else f"{code(task.goal)} ({task.task_id})"
                lines += _section(f"{which}: {state_of(task)}", task.reason)
        for heading, text in filter(None, [self._flaky, self._last_round]):
            lines += _section(heading, text)
        return "\n".join(lines)

    def _summary(self) -> list[str]:
        """One screen, however many tasks there are."""
        group, lines = self.fanout.group_id, self._proof(lambda command: one_line(command, 80))
        added, removed = (
            sum(getattr(t, name) or 0 for t in self.tasks) for name in ("lines_added", "lines_removed")
        )
        lines += [f"What landed adds {counted(added, 'line')}, and removes {removed:,}."] * bool(
            added or removed
        )
        lines += self._lessons(lambda text: one_line(text, 60))[:_LESSONS_SUMMED_UP]
        if self._flaky:
            lines.append(f"{self._flaky[0]} {one_line(' '.join(trouble_lines(self._flaky[1])), 80)}")
        blocked = [task for task in self.tasks if task.status is SubtaskStatus.BLOCKED]
        for what, doubted in (("`fanboard accept`", True), ("an answer", False)):
            if names := [one_line(task.shown_name, 40) for task in blocked if bool(task.doubts) is doubted]:
                more = f" and {len(names) - _WAITING_NAMED:,} more" * (len(names) > _WAITING_NAMED)
                lines.append(f"Waiting for {what}: {', '.join(names[:_WAITING_NAMED])}{more}.")
        if causes := cause_lines(self.tasks):
            lines += ["", *causes, "", f"To try one cause again: fanboard retry --cause ID {group}"]
        return [*lines, f"To see every task: fanboard tasks {group}", self._totals]

    def _proof(self, quoted: Callable[[str], str]) -> list[str]:
        done = [task for task in self.tasks if task.status is SubtaskStatus.DONE]
        passing = [task for task in done if task.checked and not task.proven]
        unchanged = sum(task.commit is None for task in passing) if self.fanout.merge_into else 0
        counts = {
            "proven": sum(task.proven for task in done),
            "only kept the check passing": len(passing) - unchanged,
            "passed with no change": unchanged,
            "had no check": sum(not task.checked for task in done),
            "accepted with doubts": sum(bool(task.doubts) for task in done),
        }
        commands = {"check": self.fanout.check, "suite": self.fanout.suite}
        lines = [f"The {name}: {quoted(command)}" for name, command in commands.items() if command]
        said = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        return lines + [f"Of those done: {said}."] * bool(said and self.fanout.kind == "job")

    def _lessons(self, quoted: Callable[[str], str]) -> list[str]:
        return [
            f"Lesson given to {counted(each.given, 'attempt')} ({each.done:,} done, "
            f"{each.met_again:,} met it again): {quoted(each.text)}"
            for each in self.fanout.lessons
        ]

    @property
    def _flaky(self) -> tuple[str, str] | None:
        if (flaky := self.fanout.flaky) is None:
            return None
        heading = f"The suite is flaky: it both failed and passed on {counted(flaky.trees, 'tree')}"
        return f"{heading}. The latest such failure:", flaky.failures[-1].output

    @property
    def _last_round(self) -> tuple[str, str] | None:
        """A heading, and the evaluator's feedback."""
        if not (self.mission and self.mission.rounds):
            return None
        last = self.mission.rounds[-1]
        check = f", and its check {last.check.outcome}" if last.check else ""
        return f"Round {last.number} of {self.mission.max_rounds}: {last.verdict}{check}", last.feedback

    @property
    def _cost(self) -> Usage:
        return Usage.total([self.fanout.coordinator, *self.tasks])

    @property
    def _seconds(self) -> float:
        return round(((self.fanout.ended_at or self.fanout.now) - self.fanout.created_at).total_seconds(), 3)

    @property
    def _totals(self) -> str:
        landed = sum(task.commit is not None for task in self.tasks)
        runs, worked = sum(task.runs for task in self.tasks), sum(task.seconds for task in self.tasks)
        since = "in" if self.fanout.ended_at else "after"
        facts = [counted(runs, "run"), f"{span(worked)} of work", *bill(self._cost)]
        standing = f"Mission {self.mission.status}. " if self.mission else ""
        standing += f"Paused. {one_line(self.fanout.paused, 300).rstrip('.')}. " if self.fanout.paused else ""
        return f"{standing}{tally(self.fanout)}, {since} {span(self._seconds)}. " + (
            f"{landed:,} landed. " * (landed > 0) + f"{', '.join(facts)}."
        )


def _section(heading: str, text: str) -> list[str]:
    return ["", f"## {heading}", "", *fenced(text)]
