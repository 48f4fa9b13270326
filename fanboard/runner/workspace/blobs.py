"""Reading files from a commit, and making a commit that differs in a few, with no checkout."""

import os
from collections.abc import Mapping, Sequence

from fanboard.runner.process.scratch import scratch_in
from fanboard.runner.workspace.change import Candidate
from fanboard.runner.workspace.clone import Clone
from fanboard.runner.workspace.git import nul_separated
from fanboard.runner.workspace.objects import Objects

# Stands for the text of a file that is binary or large. No text has a NUL.
UNREAD = "\0"
_FILE_BYTES = 2**20
_ALL_BYTES = 64 * 2**20


async def texts(
    objects: Objects, commit: str, paths: Sequence[str], most_bytes: int = _ALL_BYTES
) -> dict[str, str]:
    """Those of `paths` that are files there. The first have their texts, up to `most_bytes` in all."""
    plain = [path for path in paths if "\n" not in path and "\r" not in path]
    found, wanted = dict[str, str](), dict[str, str]()
    for path, blob in zip(plain, await objects.find([f"{commit}:{path}" for path in plain]), strict=True):
        if blob and blob.kind == "blob":
            found[path] = UNREAD
            if blob.size <= min(_FILE_BYTES, most_bytes):
                most_bytes -= blob.size
                wanted[path] = blob.id
    for path, (_, content) in zip(wanted, await objects.read(list(wanted.values())), strict=True):
        found[path] = UNREAD if b"\0" in content else os.fsdecode(content)
    return found


async def amended(
    clone: Clone, candidate: Candidate, as_before: Sequence[str], new: Mapping[str, str | None]
) -> str:
    """The candidate, with some files as they were in its base, and some with `new` texts or none."""
    repository = clone.repository
    changed = await repository.objects.differences(candidate.base, candidate.commit)
    entries = {path: f"{changed[path].old_mode} {changed[path].old_id}" for path in as_before}
    for path, text in new.items():
        blob = await repository.git("hash-object", "-w", "--stdin", given=text or "")
        entries[path] = f"{'0' if text is None else '100644'} {blob}"
    async with scratch_in(clone.own_folder) as scratch:
        git = repository.git.with_variables(GIT_INDEX_FILE=str(scratch / "index"))
        await git("read-tree", candidate.commit)
        lines = nul_separated(f"{entry}\t{path}" for path, entry in entries.items())
        await git.names("update-index", "--add", "--replace", "--index-info", given=lines)
        return await repository.objects.commit(await git("write-tree"), candidate.base, "A trial")
