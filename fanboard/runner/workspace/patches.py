"""A change as a patch, for the service to keep and for another clone to take up."""

import asyncio
import json
from uuid import UUID

from fanboard.runner.process.scratch import scratch_in
from fanboard.runner.workspace.change import Change
from fanboard.runner.workspace.clone import Clone
from fanboard.runner.workspace.git import GitError
from fanboard.runner.workspace.repository import Repository
from fanboard_domain.arguments import made_storable
from fanboard_domain.board.evidence import excerpt
from fanboard_domain.work.attempts import MAX_DIFF_CHARS
from fanboard_secrets.tokens import Secrets

_EXACT = "diff --git "
# `git apply` passes over these lines.
_MASKED = "Secrets in this patch are masked.\n\n"
_ONLY_POINTERS = "This patch has only pointers to its LFS files.\n\n"
_LFS_POINTER = b"\n+oid sha256:"
# Of more, the patch is not even made.
_MOST_BYTES = 20 * 2**20


def attempts_ref(session_id: UUID) -> str:
    return f"refs/fanboard/attempts/{session_id}"


async def patch_of(repository: Repository, change: Change, secrets: Secrets) -> str | None:
    """None if the service could not keep it."""
    asked = ["diff-tree", "--patch", "--full-index", change.base, change.commit]
    if await _bytes_in(repository, change) > _MOST_BYTES:
        return None
    patch = await repository.git.raw(*asked, "--binary")
    if len(patch) > MAX_DIFF_CHARS:
        return None
    if b"\nGIT binary patch\n" in patch:  # No one could mask, or even find, what is packed in there.
        unpacked = (await repository.git.raw(*asked, "--text")).decode(errors="replace")
        if await asyncio.to_thread(any, secrets.find(unpacked)):
            return None
    text = patch.decode(errors="replace").replace("\0", " ")
    if text.encode() != patch:
        return None
    masked = await asyncio.to_thread(secrets.mask, text)
    said = _MASKED * (masked != text) + _ONLY_POINTERS * (_LFS_POINTER in patch) + masked
    return said if len(json.dumps(said)) <= MAX_DIFF_CHARS else None


async def pointer_to(repository: Repository, change: Change, ref: str, secrets: Secrets) -> str:
    """What stands in for a patch that the service could not keep."""
    files = await repository.git("diff-tree", "--stat", change.base, change.commit)
    listed = made_storable(excerpt(await asyncio.to_thread(secrets.mask, files)))
    return f"The patch is too large, or not plain text. In its runner's repository: git show {ref}\n{listed}"


async def applied(clone: Clone, base: str, patch: str) -> Change | None:
    """None unless the patch is the whole of a change, and applies to `base`."""
    if not patch.startswith(_EXACT):
        return None
    async with scratch_in(clone.own_folder) as scratch:
        git = clone.repository.git.with_variables(GIT_INDEX_FILE=str(scratch / "index"))
        try:
            await git("read-tree", base)
            await git("apply", "--cached", "--whitespace=nowarn", given=patch)
            commit = await clone.repository.objects.commit(await git("write-tree"), base, "An agent's change")
        except GitError:
            return None
    return Change(base, commit, await clone.between(base, commit))


async def _bytes_in(repository: Repository, change: Change) -> int:
    """Those of the files that it changes, before and after."""
    changed = await repository.objects.differences(change.base, change.commit)
    ids = [each for entry in changed.values() for each in (entry.old_id, entry.new_id) if each.strip("0")]
    return sum(blob.size for blob in await repository.objects.find(ids) if blob)
