"""The repository's `pre-commit` and `commit-msg` hooks, as they are in the user's checkout."""

import asyncio
import filecmp
import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

from fanboard.runner.landing.message import commit_message, has_trailers, with_trailers
from fanboard.runner.options import DEFAULT_TIMEOUT_SECONDS
from fanboard.runner.process.credentials import NOTHING
from fanboard.runner.process.program import Program, ProgramRun, tail
from fanboard.runner.process.scratch import remove, write_private
from fanboard.runner.site import Site
from fanboard.runner.stages.inspect import inspect
from fanboard.runner.stages.stage import Attempt, Outcome, failure
from fanboard.runner.stages.work import record
from fanboard.runner.workspace.change import Change, listed
from fanboard.runner.workspace.clone import Clone
from fanboard.runner.workspace.repository import Repository
from fanboard_domain.errors import Invalid
from fanboard_domain.work.causes import as_typed

_OUTPUT_CHARS = 8000
_MESSAGE_BYTES = 2**20
# What tells pre-commit, Lefthook, lint-staged and commitlint what to run.
_SETTINGS = (
    *(".pre-commit-config.y*ml", "lefthook*", ".lefthook*"),
    *(".lintstagedrc*", "lint-staged.config.*", ".commitlintrc*", "commitlint.config.*"),
)
_MESSAGE_FILE = ".git/COMMIT_EDITMSG"
# pre-commit refuses settings that are not staged.
_STAGE_AND_RUN = '[ -z "$LAID" ] || git add --force -- $LAID; exec "$@"'
_STAND_IN_SUMMARY = "Done."


@dataclass(frozen=True, slots=True)
class _Hooks:
    """`source` is copied to `place` in a workspace, where the hooks are in `folder`."""

    source: Path
    place: str
    folder: str
    settings: Sequence[Path]


async def run_hooks(attempt: Attempt, change: Change) -> Change | Outcome:
    if not change.paths:
        return change
    checked = await _pre_commit(attempt, change, may_edit=True)
    if isinstance(checked, Outcome):
        return checked
    task = attempt.assignment
    message = _message(attempt.site, task.name, task.goal, task.vars, checked.summary or "")
    message = with_trailers(message, task.task_id, task.group_id)
    try:
        message = await _commit_msg(attempt.site, attempt.clone, checked, message)
    except Invalid as refusal:
        return failure(refusal.detail)
    if not has_trailers(message, task.task_id, task.group_id):  # They are how its commit is known.
        message = with_trailers(message.rstrip(), task.task_id, task.group_id)
    return replace(checked, message=message)


def trial_message(site: Site, name: str | None, goal: str, variables: Mapping[str, str]) -> str | None:
    """As near as can be told before there is a summary. None if the message starts with that."""
    message = with_trailers(_message(site, name, goal, variables, _STAND_IN_SUMMARY), uuid4(), uuid4())
    return None if (site.options.commit_message or "").lstrip().startswith("{summary}") else message


async def try_message(site: Site, clone: Clone, tip: str, message: str | None) -> None:
    """It raises `Invalid` if the `commit-msg` hook refuses it."""
    if message:
        await _commit_msg(site, clone, Change(tip, tip), message)


def _message(site: Site, name: str | None, goal: str, variables: Mapping[str, str], summary: str) -> str:
    mask = site.sandbox.secrets.mask
    return mask(commit_message(site.options.commit_message, name, mask(goal), summary, variables))


async def _pre_commit(attempt: Attempt, change: Change, *, may_edit: bool) -> Change | Outcome:
    """A formatter's edits are taken once. The hook must then pass, and edit no more."""
    clone = attempt.clone
    if (hooks := _hooks_with(clone.repository, "pre-commit")) is None:
        return change
    ran = await _run(attempt.site, clone, change, hooks, "pre-commit")
    edits = await clone.change(
        apart=[hooks.place, *(file.name for file in hooks.settings)], takes_new_files=False
    )
    if not edits.paths:
        return change if ran.status == 0 else failure(_refusal("pre-commit", ran))
    if not may_edit:
        return failure(
            f"The pre-commit hook keeps changing {listed(edits.paths)}.\n{tail(ran.output, _OUTPUT_CHARS)}"
        )
    commit = await clone.repository.objects.commit(edits.commit, change.base, "An agent's change")
    edited = replace(
        change, commit=commit, paths=await clone.between(change.base, commit), left_out=edits.left_out
    )
    await record(attempt, edited)
    await clone.check_out(commit)
    inspected = await inspect(attempt, edited)
    return inspected if isinstance(inspected, Outcome) else await _pre_commit(attempt, edited, may_edit=False)


async def _commit_msg(site: Site, clone: Clone, change: Change, message: str) -> str:
    """The hook may add to the message, as Gerrit's does."""
    if (hooks := _hooks_with(clone.repository, "commit-msg")) is None:
        return message
    if (ran := await _run(site, clone, change, hooks, "commit-msg", message)).status != 0:
        subject = message.partition("\n")[0]
        raise Invalid(
            f"{_refusal('commit-msg', ran)}\nThe message was {subject!r}. --commit-message sets another."
        )
    file = clone.top / _MESSAGE_FILE
    is_plain = file.is_file() and file.resolve() == file and file.stat().st_size < _MESSAGE_BYTES
    return site.sandbox.secrets.mask(os.fsdecode(file.read_bytes())) if is_plain else message


async def _run(
    site: Site, clone: Clone, change: Change, hooks: _Hooks, name: str, message: str | None = None
) -> ProgramRun:
    """As `git commit` would, with the change staged."""
    await clone.check_out(change.commit)
    view = replace(await clone.view(head=change.base), subfolder="")
    await asyncio.to_thread(_copy, hooks, clone.place_for(hooks.place))
    laid = [file.name for file in hooks.settings if _lay(file, clone.top / file.name)]
    if message is not None:
        write_private(clone.top / _MESSAGE_FILE, message)
    program = Program(
        [
            "sh",
            "-c",
            _STAGE_AND_RUN,
            "sh",
            f"./{hooks.folder}/{name}",
            *[_MESSAGE_FILE] * (message is not None),
        ],
        site.options.check_timeout or DEFAULT_TIMEOUT_SECONDS,
        {"GIT_EDITOR": ":", "LAID": " ".join(laid)},
        one_stream=True,
    )
    async with site.sandbox.scratch() as scratch:
        return await site.sandbox.run(program, view, NOTHING, scratch)


def _lay(source: Path, place: Path) -> bool:
    """Says whether the workspace had it otherwise."""
    if is_different := not (place.is_file() and filecmp.cmp(source, place, shallow=False)):
        remove(place)
        shutil.copy(source, place)
    return is_different


def _hooks_with(repository: Repository, name: str) -> _Hooks | None:
    chosen = repository.settings.get("core.hookspath")
    folder = repository.top / Path(chosen).expanduser() if chosen else repository.common_folder / "hooks"
    if not os.access(folder / name, os.X_OK):
        return None
    settings = [file for pattern in _SETTINGS for file in repository.top.glob(pattern) if file.is_file()]
    if (
        folder == repository.top
        or not folder.is_relative_to(repository.top)
        or ".git" in folder.parts
        or ".." in folder.parts
    ):
        return _Hooks(folder, ".git/hooks", ".git/hooks", settings)
    # Husky's own hooks are in `.husky/_`, and call the user's in the folder above.
    source = folder.parent if folder.name == "_" and folder.parent != repository.top else folder
    return _Hooks(
        source, str(source.relative_to(repository.top)), str(folder.relative_to(repository.top)), settings
    )


def _copy(hooks: _Hooks, place: Path | None) -> None:
    if place is None:
        raise Invalid(f"The change leaves no place for the hooks in {hooks.place}.")
    remove(place)
    shutil.copytree(
        hooks.source, place, ignore_dangling_symlinks=True, ignore=shutil.ignore_patterns("*.sample")
    )


def _refusal(name: str, ran: ProgramRun) -> str:
    return f"The {name} hook {ran.how}.\n{as_typed(name)}\n{tail(ran.output.strip(), _OUTPUT_CHARS)}"
