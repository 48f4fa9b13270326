"""The branch that work lands on, in this repository or on a remote. It moves only by compare-and-swap.

An attempt in the queue holds a *ticket*: a ref at its commit, beside the branch. Landing deletes the tickets
of a whole batch in the same atomic push. So whoever deletes one first has made sure that its attempt will
never land, however late a lander wakes.
"""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from uuid import UUID, uuid4

from fanboard.concurrency import Together
from fanboard.runner.workspace.git import Git, GitError
from fanboard.runner.workspace.repository import Repository
from fanboard_domain.errors import Invalid

# How long a remote may be away, and how long a push may be refused, before an attempt fails for it.
_OUTAGE_SECONDS = 600
REFUSAL_SECONDS = 5
_THIS_REPOSITORY = "."
_PUSH = ["push", "--quiet", "--atomic", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"]
_FETCH = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"]
# What a shallow clone fetches more of, when it cannot tell whether a commit has landed.
_DEEPER_COMMITS = 25_000
# Git spreads loose objects over 256 folders. With this many in one, there are about 2,000.
_LOOSE_IN_A_FOLDER = 8
_CONNECTIONS = 8
# How git says that a hook or a rule of the remote's own refused one ref.
_DECLINED = re.compile(r"\[remote rejected\].*\((?!.*(atomic|transaction|lock|update ref|conflict|stale))")


class CheckedOut(Exception):
    """The branch cannot be moved under the person who has it. The message is for them."""


@dataclass(frozen=True, slots=True)
class Branch:
    name: str
    remote: str
    repository: Repository
    # What every runner that lands there calls the repository that it lives in.
    home: str
    _withdrawing: Together[UUID] = field(default_factory=Together)
    _connections: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_CONNECTIONS))

    @classmethod
    async def open(cls, repository: Repository, name: str, remote: str | None) -> Self:
        """Refuse what cannot work, and make the branch from HEAD if it is new."""
        home = (remote and await repository.shared_name(remote)) or repository.own_name()
        branch = cls(name, remote or _THIS_REPOSITORY, repository, home)
        await branch._require_usable()
        await branch._create_if_new()
        await branch._try_landing()
        return branch

    @property
    def git(self) -> Git:
        return self.repository.git

    async def checkout_has_changes(self) -> bool:
        return bool(await self.git("status", "--porcelain", "--untracked-files=no"))

    async def commits_behind(self) -> int:
        """Those of the user's checkout that it lacks."""
        return int(await self.git("rev-list", "--count", "--ignore-missing", "HEAD", f"^{await self.tip()}"))

    async def tip(self) -> str:
        """Its commit now, fetched if need be."""
        commit = (await self._refs([self._ref], _OUTAGE_SECONDS)).get(self._ref)
        if commit is None:
            raise GitError(f"The branch {self.name} has been deleted.")
        await self.fetch([commit])
        return commit

    async def fetch(self, commits: Sequence[str]) -> None:
        """Those of the remote's that this clone lacks."""
        if self._is_remote and commits:
            found = await self.repository.objects.find(commits)
            if missing := [commit for commit, here in zip(commits, found, strict=True) if not here]:
                await self.git.patiently(*_FETCH, self.remote, *missing, seconds=_OUTAGE_SECONDS)

    async def contains(self, commit: str, *, is_recent: bool = True) -> bool:
        """One that `is_recent` cannot lie beyond the end of a shallow clone."""
        tip = await self.tip()
        return await self._has_ancestor(tip, commit) or (
            not is_recent and await self.deepen(tip) and await self._has_ancestor(tip, commit)
        )

    async def deepen(self, tip: str) -> bool:
        """Fetch more of its history, if this clone is shallow. Says whether it is."""
        if is_shallow := self._is_remote and (self.repository.common_folder / "shallow").exists():
            deepening = [*_FETCH, f"--deepen={_DEEPER_COMMITS}", self.remote, tip]
            await self.git.patiently(*deepening, seconds=_OUTAGE_SECONDS)
        return is_shallow

    async def offer(self, session_id: UUID, commit: str) -> None:
        """Give an attempt its ticket. Nothing of an attempt's reaches a remote before this."""
        await self.upload_lfs_files(commit, self.remote)
        await self._move_through_outages({_ticket(session_id): commit})

    async def ticket_holders(self, session_ids: Collection[UUID]) -> set[UUID]:
        tickets = await self._refs([_ticket(session_id) for session_id in session_ids], _OUTAGE_SECONDS)
        return {session_id for session_id in session_ids if _ticket(session_id) in tickets}

    async def withdraw(self, session_ids: Collection[UUID]) -> None:
        """From here on, none of these attempts can land."""

        async def delete(all_due: Collection[UUID]) -> None:
            if holders := await self.ticket_holders(all_due):
                await self._move_through_outages({_ticket(session_id): "" for session_id in holders})

        await self._withdrawing.do(session_ids, delete)

    async def advance(self, base: str, commit: str, tickets: Mapping[UUID, str]) -> None:
        """Move the branch from `base` to `commit`, if it is still there and each attempt has its ticket."""
        if checkout := await self._checkout():
            raise CheckedOut(f"{self.name} has been checked out in {checkout}, so it cannot be moved.")
        held = {_ticket(session_id): offered for session_id, offered in tickets.items()}
        await self._move({self._ref: commit} | dict.fromkeys(held, ""), expected={self._ref: base} | held)

    @asynccontextmanager
    async def holding(self, holder: UUID, commit: str) -> AsyncIterator[None]:
        """So that `git gc` leaves it alone."""
        await self.git("update-ref", candidate_ref(holder), commit)
        try:
            yield
        finally:
            await self.repository.delete_refs([candidate_ref(holder)])

    async def pack_if_due(self) -> None:
        """Unlike `git gc`, this drops no object and rewrites no pack, so it is safe beside any other git."""
        if len([*(self.repository.common_folder / "objects" / "17").glob("*")]) >= _LOOSE_IN_A_FOLDER:
            await self.git.succeeds("maintenance", "run", "--quiet", "--task=loose-objects")
            await self.git.succeeds("prune-packed", "--quiet")

    @property
    def _ref(self) -> str:
        return f"refs/heads/{self.name}"

    @property
    def _is_remote(self) -> bool:
        return self.remote != _THIS_REPOSITORY

    async def _has_ancestor(self, tip: str, commit: str) -> bool:
        return await self.repository.has(commit) and not await self.git("rev-list", "-1", commit, f"^{tip}")

    async def upload_lfs_files(self, commit: str, remote: str) -> None:
        """A hook would, but we run none."""
        if remote != _THIS_REPOSITORY and any((self.repository.common_folder / "lfs" / "objects").glob("*")):
            await self._refs([self._ref], _OUTAGE_SECONDS)
            # Or it would write down what it learns of the server in the user's settings.
            quietly = self.git.with_settings({"lfs.locksverify": "false"})
            await quietly.patiently("lfs", "push", remote, commit, seconds=REFUSAL_SECONDS)

    async def _move(self, refs: Mapping[str, str], expected: Mapping[str, str] = {}) -> None:
        """All or none, and only if some are where they are `expected`. An empty commit means no such ref."""
        if self._is_remote:
            leases = [f"--force-with-lease={ref}:{commit}" for ref, commit in expected.items()]
            async with self._connections:
                await self.git(*_PUSH, *leases, self.remote, *(f"{to}:{ref}" for ref, to in refs.items()))
            return
        lines = []
        for ref, to in refs.items():
            verb = "delete" if not to else "create" if expected.get(ref) == "" else "update"
            lines.append(" ".join(filter(None, [verb, ref, to, expected.get(ref)])) + "\n")
        await self.git("update-ref", "-m", "fanboard", "--stdin", given="".join(lines))

    async def _move_through_outages(self, refs: Mapping[str, str]) -> None:
        """Git's status does not tell an outage from a refusal. A remote that can be read is not away."""
        give_up_at = None
        while True:
            try:
                return await self._move(refs)
            except GitError:
                await self._refs([self._ref], _OUTAGE_SECONDS)
                if time.monotonic() > (give_up_at := give_up_at or time.monotonic() + REFUSAL_SECONDS):
                    raise
            await asyncio.sleep(REFUSAL_SECONDS / 20)

    async def _refs(self, names: list[str], seconds: float) -> dict[str, str]:
        if not (self._is_remote and names):
            found = await self.repository.objects.find(names)
            return {name: commit.id for name, commit in zip(names, found, strict=True) if commit}
        async with self._connections:
            listed = await self.git.patiently("ls-remote", self.remote, *names, seconds=seconds)
        return {name: commit for commit, name in map(str.split, listed.splitlines()) if name in names}

    async def _checkout(self) -> Path | None:
        """Where someone has it checked out, if it lives in this repository."""
        if self._is_remote:
            return None
        listed = await self.git.patiently("worktree", "list", "--porcelain", seconds=1)
        for lines in map(str.splitlines, listed.split("\n\n")):
            folder = Path(lines[0].removeprefix("worktree "))
            if f"branch {self._ref}" in lines:
                return folder
        return None

    async def _require_usable(self) -> None:
        if self.name == "HEAD" or not await self.git.succeeds("check-ref-format", self._ref):
            raise Invalid(f"--merge-into: {self.name!r} is not a name that git allows for a branch.")
        if self._is_remote:
            if self.remote not in (remotes := (await self.git("remote")).split()):
                raise Invalid(
                    f"--remote: there is no remote {self.remote!r}. Known: {', '.join(remotes) or 'none'}."
                )
        elif await self._checkout():
            raise Invalid(
                f"--merge-into: {self.name} is checked out, and your checkout is never touched. "
                "Name another branch, or switch to one."
            )

    async def _create_if_new(self) -> None:
        if await self._exists():
            return
        start = self._ref if await self._is_here() else "HEAD"
        if not await self.git.succeeds("rev-parse", "--verify", start):
            raise Invalid(f"--merge-into: this repository has no commit yet to start {self.name} from.")
        try:
            await self.upload_lfs_files(commit := await self.git("rev-parse", start), self.remote)
            await self._move({self._ref: commit}, expected={self._ref: ""})
        except GitError:
            if not await self._exists():  # Another runner may have been quicker.
                raise

    async def _exists(self) -> bool:
        return bool(await self._refs([self._ref], seconds=1)) if self._is_remote else await self._is_here()

    async def _is_here(self) -> bool:
        """With no such ref, most of git takes a name that ends as those of `git describe` do for a commit."""
        return await self.git.succeeds("show-ref", "--verify", self._ref)

    async def _try_landing(self) -> None:
        """Sign and push an empty commit as a landing would, but so that the branch cannot move.

        The push also makes two refs that cannot both exist. So git refuses all of it, after the remote's own
        rules have had their say.
        """
        tip, trial = await self.tip(), uuid4()
        message = await self.git("log", "-1", "--no-show-signature", "--format=%B", tip)
        commit = await self.repository.commit(f"{tip}^{{tree}}", tip, message)
        if not self._is_remote:
            return
        await self._move_through_outages({_ticket(trial): tip})
        try:
            await self._move(
                {self._ref: commit, _ticket(other := uuid4()): tip, f"{_ticket(other)}/too": tip}
            )
        except GitError as error:
            if _DECLINED.search(str(error)):
                raise GitError(f"{self.remote} would refuse what lands. {error}") from None
        finally:
            await self.withdraw([trial])


def candidate_ref(holder: UUID) -> str:
    return f"refs/fanboard/candidates/{holder}"


def _ticket(session_id: UUID) -> str:
    return f"refs/fanboard/landing/{session_id}"
