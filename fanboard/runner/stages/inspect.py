"""What may not land, whatever the check says."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from fanboard.runner.stages.protection import outside, protected
from fanboard.runner.stages.stage import Attempt, Outcome, failure
from fanboard.runner.workspace.change import Change, listed
from fanboard.runner.workspace.git import Git, GitError
from fanboard_secrets.tokens import Secrets

# A pattern holds Python's lock for as long as it searches, so a file is read in parts. They overlap.
_PART_BYTES = 2**20
_OVERLAP_BYTES = 2**15
_MOST_NAMED = 10


async def inspect(attempt: Attempt, change: Change) -> Change | Outcome:
    """The workspace holds the change's files."""
    if change.left_out:
        return failure(" ".join([*change.left_out, "So none of its work has landed."]))
    if refusal := await if_forbidden(attempt, change.paths):
        return refusal
    if links := await asyncio.to_thread(_stray_links, attempt.clone.top, change.paths):
        return failure(f"It left links that lead out of the repository: {listed(links)}.")
    if secrets := await _new_secrets(attempt, change):
        return failure(f"It added a secret, which must not land: {listed(secrets)}.")
    return change


async def if_forbidden(attempt: Attempt, paths: Sequence[str]) -> Outcome | None:
    subfolder, allowed = attempt.clone.repository.subfolder, attempt.assignment.paths
    if attempt.protect and (found := await asyncio.to_thread(protected, paths, attempt.protect, subfolder)):
        return failure(f"It changed protected paths: {listed(found)}.")
    if allowed is not None and (found := await asyncio.to_thread(outside, paths, allowed, subfolder)):
        return failure(f"It changed {listed(found)}, which its task's `paths` do not allow.")
    return None


def _stray_links(top: Path, paths: Sequence[str]) -> list[str]:
    def is_stray(link: Path) -> bool:
        end, written = Path(os.path.realpath(link)), link.readlink()
        climbs_out = os.path.normpath(link.parent.relative_to(top) / written).split("/")[0] == ".."
        return (
            written.is_absolute()
            or climbs_out
            or not end.is_relative_to(top)
            or ".git" in end.relative_to(top).parts
        )

    return [path for path in paths if (top / path).is_symlink() and is_stray(top / path)]


async def _new_secrets(attempt: Attempt, change: Change) -> list[str]:
    top, secrets = attempt.clone.top, attempt.site.sandbox.secrets
    found = await asyncio.to_thread(lambda: dict(_secrets_in(top, change.paths, secrets)))
    new = dict[str, None]()
    for (path, secret), kind in found.items():
        if len(new) < _MOST_NAMED and not await _was_there(
            attempt.clone.repository.git, change.base, path, secret
        ):
            new[f"{kind} in {path}"] = None
    return list(new)


async def _was_there(git: Git, base: str, path: str, secret: str) -> bool:
    """One that the project already had is not the agent's doing. Its file may be stored encrypted."""
    with suppress(GitError):  # The file is new.
        if secret in (await git("cat-file", "--filters", f"{base}:{path}")).replace("\0", ""):
            return True
    with suppress(GitError):  # Its status is 1 if it finds none.
        return bool(await git("grep", "-lF", "-f", "-", base, given=max(secret.splitlines(), key=len)))
    return False


def _secrets_in(top: Path, paths: Sequence[str], secrets: Secrets) -> Iterator[tuple[tuple[str, str], str]]:
    for path in paths:
        for text in _texts(top, path):
            yield from (((path, secret), kind) for secret, kind in secrets.find(text))


def _texts(top: Path, path: str) -> Iterator[str]:
    """A file's name, and its content or what it links to."""
    file = top / path
    if os.path.realpath(file.parent) != str(file.parent):  # It was deleted, and a link has its folder's name.
        return
    if file.is_symlink():
        yield f"{path}\n{file.readlink()}"
    elif file.is_file():
        yield path
        with file.open("rb") as content:
            overlap = b""
            while part := content.read(_PART_BYTES):
                yield os.fsdecode(overlap + part)
                if b"\0" in part:  # As in UTF-16.
                    yield os.fsdecode((overlap + part).replace(b"\0", b""))
                overlap = part[-_OVERLAP_BYTES:]
