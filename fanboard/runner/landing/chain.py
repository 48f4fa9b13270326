"""The changes that wait, stacked on the branch's tip as the commits that would land."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from uuid import UUID

from fanboard.runner.landing.branch import Branch
from fanboard.runner.workspace.change import listed
from fanboard.runner.workspace.checkout import MergeConflict
from fanboard.runner.workspace.clone import Clone, Clones
from fanboard.runner.workspace.replay import Original
from fanboard_domain.arguments import made_storable
from fanboard_domain.work.attempts import MAX_PATHS, CheckRun, Ending
from fanboard_domain.work.landing import Entry, Verdict

_CONFLICT_CHARS = 7000


@dataclass(slots=True)
class Link:
    """If there is nothing left to change, `commit` is `base`. It has the runs that were made on it."""

    entry: Entry
    base: str
    commit: str
    check: CheckRun | None = None
    suite_runs: list[CheckRun] = field(default_factory=list)

    @property
    def suite_passed(self) -> CheckRun | None:
        return next((run for run in self.suite_runs if run.passed), None)

    @property
    def suite_failures(self) -> list[CheckRun]:
        return [run for run in self.suite_runs if not run.passed]


def storable_paths(paths: Sequence[str]) -> list[str]:
    return [made_storable(path) for path in paths[:MAX_PATHS]]


def describe_conflict(branch: str, conflict: MergeConflict) -> str:
    return (
        f"Its changes conflict with what landed on {branch} meanwhile, in {listed(conflict.paths)}. "
        "Make them again on the new tip, and keep what has landed.\n"
    ) + conflict.shown[:_CONFLICT_CHARS].rpartition("\n")[0]


class Chain:
    """A link stays for as long as all before it do, so what was learnt of its commit still counts."""

    def __init__(self, branch: Branch, clones: Clones) -> None:
        self._branch, self._clones = branch, clones
        self.links: list[Link] = []
        self._offered: dict[str, Original] = {}
        # Entries that fit on the tip but not on the chain, with the link that was its last.
        self._passed_over: dict[UUID, Link] = {}

    async def update(self, tip: str, entries: Sequence[Entry], size: int) -> list[Verdict]:
        """Lengthen it to `size`. Gives verdicts on the entries that cannot land on the tip at all."""
        waiting = {entry.session_id for entry in entries}
        links = self.links if self.links and self.links[0].base == tip else []
        self.links = list(takewhile(lambda link: link.entry.session_id in waiting, links))
        kept, commits = {id(link) for link in self.links}, {entry.commit for entry in entries}
        self._passed_over = {each: last for each, last in self._passed_over.items() if id(last) in kept}
        self._offered = {commit: each for commit, each in self._offered.items() if commit in commits}
        settled = {link.entry.session_id for link in self.links} | self._passed_over.keys()
        new, verdicts = [entry for entry in entries if entry.session_id not in settled], []
        await self._branch.fetch([entry.commit for entry in new if entry.commit not in self._offered])
        async with self._clones.one() as clone:
            for entry in new:
                if len(self.links) >= size:
                    break
                if verdict := await self._add(clone, tip, entry):
                    verdicts.append(verdict)
        return verdicts

    async def _add(self, clone: Clone, tip: str, entry: Entry) -> Verdict | None:
        """What is ahead may never land, so a conflict with that sends nothing back to its agent."""
        made = await self._link(clone, self.links[-1].commit if self.links else tip, entry)
        if isinstance(made, Link):
            self.links.append(made)
        elif not self.links or isinstance(made := await self._link(clone, tip, entry), Verdict):
            return made
        else:
            self._passed_over[entry.session_id] = self.links[-1]
        return None

    async def _link(self, clone: Clone, base: str, entry: Entry) -> Link | Verdict:
        if entry.commit not in self._offered:
            self._offered[entry.commit] = await Original.read(clone.repository, entry.commit)
        made = await (offered := self._offered[entry.commit]).again_on(clone, base)
        if isinstance(made, MergeConflict):
            text = made_storable(
                self._clones.sandbox.secrets.mask(describe_conflict(self._branch.name, made))
            )
            paths = storable_paths(made.paths)
            return Verdict(session_id=entry.session_id, ending=Ending.CONFLICT, text=text, conflicts=paths)
        if not set(made.paths) <= set(offered.change.paths):
            text = "Files that it changes have been renamed, so it must be inspected again."
            return Verdict(session_id=entry.session_id, ending=Ending.POSTPONED, text=text)
        return Link(entry, base, made.commit)
