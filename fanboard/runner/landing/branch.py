"""The branch that work lands on, in this repository or on a remote. It moves only by compare-and-swap.

An attempt whose commit has passed holds a *ticket*: a ref at that commit, beside the branch. Landing deletes
the ticket in the same atomic push. So whoever deletes it first has made sure that the attempt will never
land, however late its runner wakes.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from uuid import UUID, uuid4

from fanboard.runner.workspace.git import Git, GitError
from fanboard.runner.workspace.repository import Repository
from fanboard_domain.errors import Invalid

# How long a remote may be away, and how long a push may be refused, before an attempt fails for it.
_OUTAGE_SECONDS = 600
REFUSAL_SECONDS = 5
_THIS_REPOSITORY = "."
_PUSH = ["push", "--quiet", "--atomic", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"]
# Whatever the settings say, a push into this repository updates no checkout.
_PUSH_HERE = "--receive-pack=git -c receive.denyCurrentBranch=ignore -c receive.autoGC=false receive-pack"
_FETCH = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"]
# What a shallow clone fetches more of, when it cannot tell whether a commit has landed.
_DEEPER_COMMITS = 25_000
# How git says that a hook or a rule of the remote's own refused one ref.
_DECLINED = re.compile(r"\[remote rejected\].*\((?!.*(atomic|transaction|lock|update ref|conflict|stale))")


class CheckedOut(Exception):
    """The branch cannot be moved under the person who has it. The message is for them."""


@dataclass(frozen=True, slots=True)
class Branch:
    name: str
    remote: str
    repository: Repository

    @classmethod
    async def open(cls, repository: Repository, name: str, remote: str | None) -> Self:
        """Refuse what cannot work, and make the branch from HEAD if it is new."""
        branch = cls(name, remote or _THIS_REPOSITORY, repository)
        await branch._require_usable()
        await branch._create_if_new()
        await branch._try_landing()
        return branch

    @property
    def git(self) -> Git:
        return self.repository.git

    async def checkout_has_changes(self) -> bool:
        return bool(await self.git("status", "--porcelain", "--untracked-files=no"))

    async def tip(self) -> str:
        """Its commit now, fetched if need be."""
        commit = (await self._refs([self._ref], _OUTAGE_SECONDS)).get(self._ref)
        if commit is None:
            raise GitError(f"The branch {self.name} has been deleted.")
        if not await self.repository.has(commit):
            await self.git.patiently(*_FETCH, self.remote, commit, seconds=_OUTAGE_SECONDS)
        return commit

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
        """Give an attempt its ticket, or move it. Nothing of an attempt's reaches a remote before this."""
        await self._upload_lfs_files(commit)
        await self._push_through_outages(f"+{commit}:{_ticket(session_id)}")

    async def withdraw(self, session_ids: Sequence[UUID]) -> None:
        """From here on, none of these attempts can land."""
        if tickets := await self._refs([_ticket(session_id) for session_id in session_ids], _OUTAGE_SECONDS):
            await self._push_through_outages(*(f":{ticket}" for ticket in tickets))

    async def advance(self, session_id: UUID, base: str, commit: str) -> None:
        """Move the branch from `base` to `commit`, if it is still there and the attempt has its ticket."""
        if checkout := await self._checkout():
            raise CheckedOut(f"{self.name} has been checked out in {checkout}, so it cannot be moved.")
        ticket = _ticket(session_id)
        expected = [f"--force-with-lease={self._ref}:{base}", f"--force-with-lease={ticket}:{commit}"]
        await self.git(*self._push(f"{commit}:{self._ref}", f":{ticket}", expected=expected))

    @property
    def _ref(self) -> str:
        return f"refs/heads/{self.name}"

    @property
    def _is_remote(self) -> bool:
        return self.remote != _THIS_REPOSITORY

    async def _has_ancestor(self, tip: str, commit: str) -> bool:
        return await self.repository.has(commit) and not await self.git("rev-list", "-1", commit, f"^{tip}")

    async def _upload_lfs_files(self, commit: str) -> None:
        """A hook would, but we run none."""
        if self._is_remote and any((self.repository.common_folder / "lfs" / "objects").glob("*")):
            await self._refs([self._ref], _OUTAGE_SECONDS)
            # Or it would write down what it learns of the server in the user's settings.
            quietly = self.git.with_settings({"lfs.locksverify": "false"})
            await quietly.patiently("lfs", "push", self.remote, commit, seconds=REFUSAL_SECONDS)

    def _push(self, *refspecs: str, expected: Sequence[str] = ()) -> list[str]:
        here = [] if self._is_remote else [_PUSH_HERE]
        return [*_PUSH, *here, *expected, self.remote, *refspecs]

    async def _push_through_outages(self, *refspecs: str) -> None:
        """Git's status does not tell an outage from a refusal. A remote that can be read is not away."""
        if not await self.git.succeeds(*self._push(*refspecs)):
            await self._refs([self._ref], _OUTAGE_SECONDS)
            await self.git.patiently(*self._push(*refspecs), seconds=REFUSAL_SECONDS)

    async def _refs(self, names: list[str], seconds: float) -> dict[str, str]:
        listed = await self.git.patiently("ls-remote", self.remote, *names, seconds=seconds) if names else ""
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
        if await self._refs([self._ref], seconds=1):
            return
        start = self._ref if await self.git.succeeds("rev-parse", "--verify", self._ref) else "HEAD"
        if not await self.git.succeeds("rev-parse", "--verify", start):
            raise Invalid(f"--merge-into: this repository has no commit yet to start {self.name} from.")
        try:
            await self._upload_lfs_files(await self.git("rev-parse", start))
            await self.git(*self._push(f"{start}:{self._ref}", expected=[f"--force-with-lease={self._ref}:"]))
        except GitError:
            if not await self._refs([self._ref], seconds=1):  # Another runner may have been quicker.
                raise

    async def _try_landing(self) -> None:
        """Sign and push an empty commit as a landing would, but so that the branch cannot move.

        The push also makes two refs that cannot both exist. So git refuses all of it, after the remote's own
        rules have had their say.
        """
        tip, trial = await self.tip(), uuid4()
        message = await self.git("log", "-1", "--no-show-signature", "--format=%B", tip)
        commit = await self.repository.commit(f"{tip}^{{tree}}", tip, message, as_the_user_would=True)
        if not self._is_remote:
            return
        await self._push_through_outages(f"{tip}:{_ticket(trial)}")
        try:
            impossible = [f"{tip}:{_ticket(other := uuid4())}", f"{tip}:{_ticket(other)}/too"]
            await self.git(*self._push(f"{commit}:{self._ref}", *impossible))
        except GitError as error:
            if _DECLINED.search(str(error)):
                raise GitError(f"{self.remote} would refuse what lands. {error}") from None
        finally:
            await self.withdraw([trial])


def _ticket(session_id: UUID) -> str:
    return f"refs/fanboard/landing/{session_id}"
