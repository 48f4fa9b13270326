"""Reading files from a commit, and making a commit that differs in a few, with no checkout."""

import os
from collections.abc import Mapping, Sequence

from fanboard.runner.process.scratch import scratch_in
from fanboard.runner.workspace.capture import differences
from fanboard.runner.workspace.change import Candidate
from fanboard.runner.workspace.clone import Clone
from fanboard.runner.workspace.git import Git, nul_separated

# Stands for the text of a file that is binary or large. No text has a NUL.
UNREAD = "\0"
_FILE_BYTES = 2**20
_ALL_BYTES = 64 * 2**20


async def texts(git: Git, commit: str, paths: Sequence[str], most_bytes: int = _ALL_BYTES) -> dict[str, str]:
    """Those of `paths` that are files there. The first have their texts, up to `most_bytes` in all."""
    plain = [path for path in paths if "\n" not in path and "\r" not in path]
    if not plain:
        return {}
    asked = "".join(f"{commit}:{path}\n" for path in plain)
    described = (
        await git("cat-file", "--batch-check=%(objecttype) %(objectsize) %(objectname)", given=asked)
    ).split("\n")
    found, wanted = dict[str, str](), list[tuple[str, int, str]]()
    for path, line in zip(plain, described, strict=True):
        if line.startswith("blob "):
            found[path], (_, size, blob) = UNREAD, line.split()
            if int(size) <= min(_FILE_BYTES, most_bytes):
                most_bytes -= int(size)
                wanted.append((path, int(size), blob))
    given = "".join(f"{blob}\n" for _, _, blob in wanted)
    contents, start = await git.raw("cat-file", "--batch=", given=given) if wanted else b"", 0
    for path, length, _ in wanted:
        content = contents[start + 1 : start + 1 + length]
        found[path], start = UNREAD if b"\0" in content else os.fsdecode(content), start + length + 2
    return found


async def amended(
    clone: Clone, candidate: Candidate, as_before: Sequence[str], new: Mapping[str, str | None]
) -> str:
    """The candidate, with some files as they were in its base, and some with `new` texts or none."""
    repository = clone.repository
    changed = await differences(repository.git, "diff-tree", "-r", candidate.base, candidate.commit)
    entries = {path: f"{changed[path].old_mode} {changed[path].old_id}" for path in as_before}
    for path, text in new.items():
        blob = await repository.git("hash-object", "-w", "--stdin", given=text or "")
        entries[path] = f"{'0' if text is None else '100644'} {blob}"
    async with scratch_in(clone.own_folder) as scratch:
        git = repository.git.with_variables(GIT_INDEX_FILE=str(scratch / "index"))
        await git("read-tree", candidate.commit)
        lines = nul_separated(f"{entry}\t{path}" for path, entry in entries.items())
        await git.names("update-index", "--add", "--replace", "--index-info", given=lines)
        return await repository.commit(await git("write-tree"), candidate.base, "A trial")
