"""Cutting a job's work into branches that each stand by themselves, and that one person can review."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from fanboard.jobs.landed import Landed, Replay, Step, tasks_of
from fanboard.jobs.owners import owners_at
from fanboard.jobs.saved import saved_split
from fanboard.runner.audit import REVERTS
from fanboard.runner.workspace.change import listed
from fanboard.runner.workspace.git import GitError
from fanboard_domain.errors import Conflict


@dataclass(frozen=True, slots=True)
class Part:
    """`label` is what its steps have in common, such as their owners."""

    branch: str
    label: str
    tip: str
    steps: Sequence[Step]


class Splitter:
    """Steps that need each other are *tied*. When a part fails, it finds one more tie and starts again."""

    def __init__(self, landed: Landed, base: str, steps: list[Step], say: Callable[[str], None]) -> None:
        self._landed, self._base, self._steps, self._say = landed, base, steps, say
        self._tied = {step: [step] for step in steps}
        self._sound: dict[tuple[Step, ...], Replay] = {}
        of_task = {task.task_id: step for step in steps for task in step.tasks}
        for step in steps:
            for task in step.tasks:
                for each in of_task.keys() & {task.task_id, *task.parents}:
                    self._tie(step, of_task[each])
            # A person's commit is taken for a correction of the last task that changed one of its files.
            if _is_by_hand(step) and (task_step := self._last_to_touch(step, of_task.values())):
                self._tie(step, task_step)

    async def split(self, by: str | int) -> list[Part]:
        label_of = (
            await owners_at(self._landed.branch.git, self._base)
            if by == "owners"
            else _folder_of(self._steps)
        )
        while True:
            groups = self._by_size(by) if isinstance(by, int) else self._by_label(label_of)
            for label, steps in groups.items():
                if tuple(steps) not in self._sound and not await self._try(label, steps):
                    break
            else:
                self._say_what_is_left_out({step for steps in groups.values() for step in steps})
                names = _branch_names(self._landed.branch.name, groups)
                return [
                    Part(names[label], label, self._sound[tuple(steps)].tip, steps)
                    for label, steps in groups.items()
                ]

    def _say_what_is_left_out(self, taken: set[Step]) -> None:
        if others := [step.name for step in self._steps if step not in taken]:
            self._say(f"No done task of this job made these, so they are on no branch: {listed(others)}.")
        here = {task.task_id for task in tasks_of(self._steps)}
        if gone := [str(task.name) for task in self._landed.done if task.commit and task.task_id not in here]:
            self._say(f"These are in your checkout already, or have left the branch: {listed(gone)}.")

    def _tie(self, one: Step, other: Step) -> None:
        if self._tied[one] is not self._tied[other]:
            together = self._in_order([*self._tied[one], *self._tied[other]])
            self._tied |= dict.fromkeys(together, together)

    def _last_to_touch(self, step: Step, among: Iterable[Step], paths: Iterable[str] = ()) -> Step | None:
        """Of those before `step`, the last that changed one of these paths, or else of its own."""
        wanted, among = set(paths or step.original.change.paths), set(among)
        earlier = reversed(self._steps[: self._steps.index(step)])
        return next((e for e in earlier if e in among and wanted & set(e.original.change.paths)), None)

    def _in_order(self, steps: Iterable[Step]) -> list[Step]:
        wanted = set(steps)
        return [step for step in self._steps if step in wanted]

    def _bundles(self) -> list[list[Step]]:
        """A commit that is no task's comes along only where one needs it."""
        bundles = (self._tied[step] for step in self._steps if self._tied[step][0] is step)
        return [bundle for bundle in bundles if any(step.tasks for step in bundle)]

    def _by_label(self, label_of: Callable[[str], str]) -> dict[str, list[Step]]:
        groups = defaultdict[str, list[Step]](list)
        for bundle in self._bundles():
            labels = Counter(label_of(path) for step in bundle for path in step.original.change.paths)
            groups[max(sorted(labels), key=labels.__getitem__, default=label_of(""))] += bundle
        return {label: self._in_order(groups[label]) for label in sorted(groups)}

    def _by_size(self, size: int) -> dict[str, list[Step]]:
        groups: list[list[Step]] = []
        for bundle in self._bundles():
            if not groups or len(groups[-1]) + len(bundle) > size:
                groups.append([])
            groups[-1] += bundle
        return {str(number): self._in_order(group) for number, group in enumerate(groups, 1)}

    async def _try(self, label: str, steps: list[Step]) -> bool:
        self._say(f"Checking the part for {label}.")
        replay = await self._landed.replay(steps, self._base)
        others = set(self._steps) - set(steps)
        if replay.conflicts:
            step, paths = next(iter(replay.conflicts.items()))
            needed = self._last_to_touch(step, others, paths) or await self._needed(steps, None)
        elif undoing := await self._undoing(steps, others, replay):
            step, needed = undoing
        elif failing := await self._landed.failing_checks(tasks_of(steps), replay.tip):
            step = next(each for each in steps if failing[0] in each.tasks)
            needed = await self._needed(steps, step)
        elif await self._landed.failing_suite(replay.tip, self._base):
            needed = await self._needed(steps, None)
            step = await self._needing(steps)
        else:
            self._sound[tuple(steps)] = replay
            return True
        self._say(f"{step.name} needs {needed.name}, so they stay together.")
        self._tie(step, needed)
        return False

    async def _undoing(
        self, steps: list[Step], others: set[Step], replay: Replay
    ) -> tuple[Step, Step] | None:
        """A step that takes back another's lines, and that other. Git sees no conflict in its absence."""
        git, theirs = self._landed.branch.git, {path for e in others for path in e.original.change.paths}

        async def sizes(commit: str | None) -> set[str]:
            asked = ["-r", "--numstat", "--no-renames", f"{commit}^", f"{commit}"]
            return set(await git.names("diff-tree", *asked) if commit else ())

        for step in (step for step in steps if theirs.intersection(step.original.change.paths)):
            lost = await sizes(step.commit) - await sizes(replay.commits.get(step))
            if lost and (other := self._last_to_touch(step, others, [e.split("\t", 2)[2] for e in lost])):
                return step, other
        return None

    async def _passes(self, steps: Iterable[Step], checked: Step | None) -> bool:
        """By the check of one step, or else by the suite."""
        replay = await self._landed.replay(self._in_order(steps), self._base)
        if replay.conflicts:
            return False
        if checked:
            return not await self._landed.failing_checks(checked.tasks, replay.tip)
        return not await self._landed.failing_suite(replay.tip, self._base)

    async def _needed(self, steps: list[Step], checked: Step | None) -> Step:
        """By halving, the first of the other steps with which these pass."""
        others = [step for step in self._steps if step not in steps]
        if not (others and await self._passes(self._steps, checked)):
            if stuck := [
                step.name for step in (await self._landed.replay(self._steps, self._base)).conflicts
            ]:
                branch = self._landed.branch.name
                raise Conflict(
                    f"These conflict with what was merged in later: {listed(stuck)}. Rebase {branch}."
                )
            which = f"The check of {checked.name}" if checked else "The suite"
            raise Conflict(f"{which} fails on the whole of {self._landed.branch.name}. Resume the job first.")
        failing, passing = 0, len(others)
        while passing - failing > 1:
            middle = (failing + passing) // 2
            is_enough = await self._passes([*steps, *others[:middle]], checked)
            failing, passing = (failing, middle) if is_enough else (middle, passing)
        return others[passing - 1]

    async def _needing(self, steps: list[Step]) -> Step:
        """By halving, the first of these with which the suite fails."""
        passing, failing = 0, len(steps)
        while failing - passing > 1:
            middle = (passing + failing) // 2
            passing, failing = (
                (middle, failing) if await self._passes(steps[:middle], None) else (passing, middle)
            )
        return steps[failing - 1]


async def base_of(landed: Landed) -> str:
    """Where the branch left the user's own."""
    git = landed.branch.git
    if (current := await git("branch", "--show-current")) in saved_split(landed.group_id).tips:
        raise Conflict(f"You have {current} checked out, which is a part of this job. Switch to its base.")
    try:
        base = await git("merge-base", "HEAD", landed.tip)
    except GitError:
        raise Conflict(f"{landed.branch.name} shares no history with what you have checked out.") from None
    if base == landed.tip:
        raise Conflict(f"What you have checked out has all of {landed.branch.name}. Switch to its base.")
    return base


def _is_by_hand(step: Step) -> bool:
    """A revert belongs to what it undoes, and neither is any task's work."""
    return not (step.groups or REVERTS.search(step.original.change.message))


def _folder_of(steps: Sequence[Step]) -> Callable[[str], str]:
    """The first folder below the one that holds all the changes."""
    folders = [path.split("/")[:-1] for step in steps for path in step.original.change.paths]
    depth = 0
    while folders and all(len(each) > depth and each[depth] == folders[0][depth] for each in folders):
        depth += 1
    return lambda path: "/".join(path.split("/")[:-1][: depth + 1]) or "top"


def _branch_names(branch: str, labels: Iterable[str]) -> dict[str, str]:
    names, seen = {}, Counter[str]()
    for label in labels:
        seen[slug := "-".join(re.findall(r"[a-z0-9_]+", label.lower()))[:60] or "part"] += 1
        names[label] = f"{branch}-{slug}" + (f"--{seen[slug]}" if seen[slug] > 1 else "")
    return names
