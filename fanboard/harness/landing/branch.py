"""The branch that work lands on, in this repository or on a remote. It moves only by compare-and-swap.

An attempt that wants to land holds a *ticket*: a ref, beside the branch, at its candidate commit. That lets
other machines fetch the candidate. And since landing deletes the ticket in the same atomic push, whoever
deletes it first has made sure that the attempt will never land, however late its runner wakes.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from uuid import UUID, uuid4

from fanboard.harness.landing.git import Git, GitError
from fanboard.harness.runner.guard import Guard
from fanboard_domain.errors import Invalid

# How long a remote may be away, and how long a push may be refused, before an attempt fails for it.
_OUTAGE_SECONDS = 600
REFUSAL_SECONDS = 5
_THIS_REPOSITORY = "."
_HOLDER = "fanboard-is-landing-"
_PUSH = ["push", "--quiet", "--atomic", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"]
# Whatever the settings say, a push into this repository updates no checkout. `hold` must not refuse it.
_PUSH_HERE = "--receive-pack=git -c receive.denyCurrentBranch=ignore -c receive.autoGC=false receive-pack"
_FETCH = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"]
_NOBODY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in {"NAME": "Fanboard", "EMAIL": "fanboard@localhost"}.items()
}


@dataclass(frozen=True, slots=True)
class Branch:
    name: str
    remote: str
    git: Git
    git_folder: Path
    # Where the user stands below the repository's top, and so where programs start in a worktree.
    subfolder: str
    identity: dict[str, str]

    @classmethod
    async def open(cls, folder: Path, name: str, remote: str | None) -> Self:
        """Refuse what cannot work, and make the branch from HEAD if it is new."""
        try:
            found = await Git(folder)(
                "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--show-prefix"
            )
            top, git_folder, subfolder = found.split("\n")
            git = Git(Path(top))
            is_known = await git.succeeds("var", "GIT_AUTHOR_IDENT")
            branch = cls(
                name,
                remote or _THIS_REPOSITORY,
                git,
                Path(git_folder),
                subfolder,
                {} if is_known else _NOBODY,
            )
            await branch._require_usable()
            await branch._create_if_new()
        except GitError as error:
            raise Invalid(f"--merge-into {name} cannot be used in {folder}. {error}") from None
        return branch

    async def hold(self, guard: Guard) -> None:
        """Check it out in an empty worktree, for as long as `guard` stands.

        Git then lets no agent switch to it, where its commits would be on the branch unchecked.
        """
        if self.remote == _THIS_REPOSITORY:
            holder = guard.folder / f"{_HOLDER}{uuid4().hex[:12]}"
            guard.remove_at_end(self.records_of(holder))
            try:
                await self.add_worktree(holder, self._ref)
                await Git(holder)("symbolic-ref", "HEAD", self._ref)
            except GitError as error:
                raise Invalid(f"--merge-into {self.name} cannot be used. {error}") from None

    async def add_worktree(self, top: Path, commit: str) -> None:
        """It has no files yet."""
        adding = ["worktree", "add", "--quiet", "--detach", "--no-checkout", str(top), commit]
        await self.git.patiently(*adding, seconds=REFUSAL_SECONDS)

    def records_of(self, worktree: Path) -> Path:
        """`git worktree prune` only removes this folder, and would take the user's own stale ones too."""
        return self.git_folder / "worktrees" / worktree.name

    async def checkout_has_changes(self) -> bool:
        return bool(await self.git("status", "--porcelain", "--untracked-files=no"))

    async def tip(self) -> str:
        """Its commit now, fetched if need be."""
        commit = (await self._refs([self._ref], _OUTAGE_SECONDS)).get(self._ref)
        if commit is None:
            raise GitError(f"The branch {self.name} has been deleted.")
        if not await self._is_here(commit):
            await self.git.patiently(*_FETCH, self.remote, commit, seconds=_OUTAGE_SECONDS)
        return commit

    async def fetch(self, commit: str) -> bool:
        """Whether another attempt's candidate could be had."""
        return await self._is_here(commit) or await self.git.succeeds(*_FETCH, self.remote, commit)

    async def contains(self, commit: str) -> bool:
        tip = await self.tip()
        return await self._is_here(commit) and not await self.git("rev-list", "-1", commit, f"^{tip}")

    async def lacks(self, commits: Collection[str]) -> set[str]:
        return set(commits).difference((await self.git("rev-list", await self.tip())).split())

    async def offer(self, session_id: UUID, commit: str) -> None:
        """Give an attempt its ticket, or move it."""
        await self._push_through_outages(f"+{commit}:{_ticket(session_id)}")

    async def has_ticket(self, session_id: UUID) -> bool:
        return bool(await self._refs([_ticket(session_id)], _OUTAGE_SECONDS))

    async def withdraw(self, session_ids: Sequence[UUID]) -> None:
        """From here on, none of these attempts can land."""
        if tickets := await self._refs([_ticket(session_id) for session_id in session_ids], _OUTAGE_SECONDS):
            await self._push_through_outages(*(f":{ticket}" for ticket in tickets))

    async def advance(self, session_id: UUID, base: str, commit: str) -> None:
        """Move the branch from `base` to `commit`, if it is still there and the attempt has its ticket."""
        if checkout := await self._checkout():
            raise GitError(f"{self.name} has been checked out in {checkout}, so it cannot be moved.")
        ticket = _ticket(session_id)
        expected = [f"--force-with-lease={self._ref}:{base}", f"--force-with-lease={ticket}:{commit}"]
        await self.git(*self._push(f"{commit}:{self._ref}", f":{ticket}", expected=expected))

    @property
    def _ref(self) -> str:
        return f"refs/heads/{self.name}"

    def _push(self, *refspecs: str, expected: Sequence[str] = ()) -> list[str]:
        here = [_PUSH_HERE] if self.remote == _THIS_REPOSITORY else []
        return [*_PUSH, *here, *expected, self.remote, *refspecs]

    async def _push_through_outages(self, *refspecs: str) -> None:
        """Git's status does not tell an outage from a refusal. A remote that can be read is not away."""
        if not await self.git.succeeds(*self._push(*refspecs)):
            await self._refs([self._ref], _OUTAGE_SECONDS)
            await self.git.patiently(*self._push(*refspecs), seconds=REFUSAL_SECONDS)

    async def _refs(self, names: list[str], seconds: float) -> dict[str, str]:
        listed = await self.git.patiently("ls-remote", self.remote, *names, seconds=seconds) if names else ""
        return {name: commit for commit, name in map(str.split, listed.splitlines()) if name in names}

    async def _is_here(self, commit: str) -> bool:
        return await self.git.succeeds("cat-file", "-e", commit)

    async def _checkout(self) -> Path | None:
        """Where someone has it checked out, if it lives in this repository."""
        if self.remote != _THIS_REPOSITORY:
            return None
        listed = await self.git.patiently("worktree", "list", "--porcelain", seconds=1)
        for lines in map(str.splitlines, listed.split("\n\n")):
            folder = Path(lines[0].removeprefix("worktree "))
            if f"branch {self._ref}" in lines and not folder.name.startswith(_HOLDER):
                return folder
        return None

    async def _require_usable(self) -> None:
        if self.name == "HEAD" or not await self.git.succeeds("check-ref-format", self._ref):
            raise Invalid(f"--merge-into: {self.name!r} is not a name that git allows for a branch.")
        if self.remote != _THIS_REPOSITORY:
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
            await self.git(*self._push(f"{start}:{self._ref}", expected=[f"--force-with-lease={self._ref}:"]))
        except GitError:
            if not await self._refs([self._ref], seconds=1):  # Another runner may have been quicker.
                raise


def _ticket(session_id: UUID) -> str:
    return f"refs/fanboard/landing/{session_id}"
