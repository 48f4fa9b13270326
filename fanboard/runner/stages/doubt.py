"""Doubting a change that passes its check, but perhaps by a shortcut."""

import asyncio
import posixpath
from collections.abc import Sequence
from dataclasses import replace

from fanboard.runner import doubts as rules
from fanboard.runner.stages import check
from fanboard.runner.stages.protection import names_it
from fanboard.runner.stages.stage import Attempt, Outcome
from fanboard.runner.workspace import blobs
from fanboard.runner.workspace.change import Candidate, Change, listed
from fanboard_domain.arguments import made_storable
from fanboard_domain.work.attempts import MAX_DOUBTS, Doubt, Ending

_TESTS_BYTES = 2 * 2**20
_OUTPUT_CHARS = 1500


async def doubt(attempt: Attempt, change: Change) -> Change | Outcome:
    assignment, candidate = attempt.assignment, change.candidate
    assert candidate is not None
    if change.is_trusted or not (assignment.is_of_a_job or candidate.run or attempt.site.options.suite):
        return change
    if not change.paths:
        is_wanted = assignment.paths == [] or assignment.verifier
        if not (candidate.run or attempt.site.options.suite) or is_wanted:
            return change
        passed = (
            "passes now" if change.baseline and not change.baseline.passed else "passes without any change"
        )
        return await doubted(attempt, change, [Doubt(text=f"It changed nothing, and the check {passed}.")])

    objects, task = attempt.clone.repository.objects, _task(attempt, change)
    before, after = [
        await blobs.texts(objects, commit, candidate.paths) for commit in (candidate.base, candidate.commit)
    ]
    files = [rules.FileChange(path, before.get(path), after.get(path)) for path in candidate.paths]
    found = await _by_the_rules(attempt, candidate, task, files)
    if not found and (candidate.run or attempt.site.options.suite):
        found = await _by_putting_back(attempt, candidate, task, files)
    return await doubted(attempt, change, found) if found else change


async def doubted(attempt: Attempt, change: Change, found: Sequence[Doubt]) -> Outcome:
    """The change stays, in case a person accepts it. The run of its check is the evidence that they see."""
    if change.candidate and change.candidate.run:
        await check.record(attempt, change.candidate.run)
    await attempt.workspace.keep(attempt.assignment.task_id, change, doubted_in=attempt.lease.session.id)
    mask = attempt.site.sandbox.secrets.mask_output
    kept = [each.model_copy(update={"text": mask(each.text)}) for each in found[:MAX_DOUBTS]]
    text = "\n".join(["Its change is doubted.", *(f"- {each.text}" for each in kept)])
    return Outcome(Ending.DOUBTED, text, doubts=kept, keeps_change=True)


def _task(attempt: Attempt, change: Change) -> rules.Task:
    assignment, subfolder = attempt.assignment, attempt.clone.repository.subfolder
    globs = assignment.paths or []

    def spellings(texts: Sequence[str]) -> list[str]:
        return [posixpath.normpath(start + text) for text in texts if text for start in {"", subfolder}]

    its_file = spellings([assignment.vars.get("FILE", "")])
    return rules.Task(
        goal=assignment.goal,
        named=tuple(spellings([*assignment.vars.values(), *(glob for glob in globs if "*" not in glob)])),
        allowed=lambda path: path in its_file or names_it(globs, path, subfolder),
        failure=change.baseline.output if change.baseline and not change.baseline.passed else "",
        check=attempt.site.options.check or "",
    )


async def _by_the_rules(
    attempt: Attempt, candidate: Candidate, task: rules.Task, files: list[rules.FileChange]
) -> list[Doubt]:
    repository = attempt.clone.repository
    listing = await repository.git.names("ls-tree", "-r", "--name-only", candidate.base)
    nearest_first = await asyncio.to_thread(_tests_among, listing, candidate.paths, task)
    tests = await blobs.texts(repository.objects, candidate.base, nearest_first, most_bytes=_TESTS_BYTES)
    readable = [replace(file, before="") if file.before == blobs.UNREAD else file for file in files]
    readable = [file for file in readable if file.after != blobs.UNREAD]
    found = await asyncio.to_thread(rules.doubts_in, readable, task, tests)
    return [
        Doubt(text=made_storable(each.text), path=made_storable(each.path), lines=list(each.lines))
        for each in found
    ]


def _tests_among(paths: list[str], changed: Sequence[str], task: rules.Task) -> list[str]:
    stems = {posixpath.basename(path).partition(".")[0] for path in changed[:100]}

    def distance(path: str) -> tuple[bool, bool]:
        return path not in task.failure and path not in task.check, not any(stem in path for stem in stems)

    return sorted(filter(rules.is_test, paths), key=distance)[:2000]


async def _by_putting_back(
    attempt: Attempt, candidate: Candidate, task: rules.Task, files: list[rules.FileChange]
) -> list[Doubt]:
    """Check it without the agent's edits to the tests that were there, and to the tools' settings."""
    wanted = await asyncio.to_thread(lambda: {f.path: back for f in files if (back := _put_back(f, task))})
    if not wanted:
        return []
    clone = attempt.clone
    whole = [path for path, back in wanted.items() if back.after == back.before]
    parts = {path: back.after for path, back in wanted.items() if path not in whole}
    commit = await blobs.amended(clone, candidate, whole, parts)
    which, run = "check", await check.run_for(attempt, commit, candidate.base) if candidate.run else None
    # The suite is slow, so it is spared the changes that only add to tests.
    if (run is None or run.passed) and any(_alters(file) for file in files if file.path in wanted):
        assert attempt.lander is not None
        which, run = "suite", await attempt.lander.failure_of_suite(commit, candidate.base)
    if run is None or run.passed:
        return []
    text = (
        f"The {which} passes only with its edits to {listed(sorted(wanted))}. Without them it {run.outcome}:"
    )
    said = made_storable(f"{text[:2000]}\n{run.output[-_OUTPUT_CHARS:]}")
    return [Doubt(text=said, path=made_storable(min(wanted)))]


def _alters(file: rules.FileChange) -> bool:
    if not rules.is_test(file.path) or "conftest" in file.path or blobs.UNREAD in (file.before, file.after):
        return True
    new_lines = iter((file.after or "").splitlines())
    return not all(line in new_lines for line in (file.before or "").splitlines())


def _put_back(file: rules.FileChange, task: rules.Task) -> rules.FileChange | None:
    if blobs.UNREAD not in (file.before, file.after):
        return rules.put_back(file, task)
    is_a_tests = file.before is not None and rules.is_test(file.path) and not task.allowed(file.path)
    return replace(file, after=file.before) if is_a_tests else None
